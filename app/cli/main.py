"""The command tree."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli import audit, data, demo, evaluate, export, keys, models, serve, simulate
from app.cli.common import printable
from app.errors import RecallError

# No pretty tracebacks: they can show local values, and those include keys and passwords.
cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("recall"))
        raise typer.Exit


@cli.callback()
def settings(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
    database_url: Annotated[
        str | None, typer.Option(help="Default: DATABASE_URL, or a SQLite file in the data folder.")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Default: RECALL_DATA_DIR, or your user data folder.")
    ] = None,
) -> None:
    """Predict what learners will remember, and when they should review it."""
    # Through the environment, so that child processes get them too.
    if database_url:
        os.environ["DATABASE_URL"] = database_url
    if data_dir:
        os.environ["RECALL_DATA_DIR"] = str(data_dir)


cli.command()(serve.serve)
cli.command()(demo.demo)
cli.command()(serve.worker)
cli.command("import")(data.import_file)
cli.command()(export.export)
cli.command()(models.fit)
cli.command()(evaluate.evaluate)
cli.command()(audit.audit)
cli.command()(simulate.simulate)
cli.command()(data.verify)
cli.command()(data.copy)
cli.command()(data.distribute)
cli.add_typer(models.commands, name="models")
cli.add_typer(keys.commands, name="keys")


def main() -> None:
    # Batches make millions of short-lived tuples with no cycles; at the default threshold, looking
    # for cycles takes a third of an import's time.
    gc.set_threshold(200_000)
    try:
        cli(prog_name="recall")
    except RecallError as error:
        lines = [f"error: {error}", *getattr(error, "__notes__", ())]
        sys.exit("\n".join(map(printable, lines)))
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {printable(subject)}{error.strerror or error}")
