"""The options of every command that reads log files."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from app.cli.common import checked_name, printable
from app.errors import InvalidInputError
from app.files.options import DecimalMark, Format, ReadOptions, RepeatedHour, Repeats, TimeFormat
from app.progress import Progress

if TYPE_CHECKING:
    from app.evaluation.trial import FindItems, Trial

ItemsFile = Annotated[Path | None, typer.Option("--items", help="A table of items' tags.")]
CohortsFile = Annotated[
    Path | None, typer.Option("--cohorts", help="A table with the columns user and cohorts.")
]


def _option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading the file", **more)


def _read_options(
    format: Annotated[
        Format | None, _option("Default: recognised from the file.", metavar="NAME")
    ] = None,
    user: Annotated[
        str | None, _option("For a file with no user column.", callback=checked_name)
    ] = None,
    column: Annotated[
        list[str] | None, _option("Name one of our columns.", metavar="OURS=THEIRS")
    ] = None,
    ignore: Annotated[list[str] | None, _option("Leave a column out.", metavar="NAME")] = None,
    timezone: Annotated[str, _option("For times with no zone.")] = "UTC",
    time_format: Annotated[
        TimeFormat | None,
        _option(f"For ambiguous times: {', '.join(get_args(TimeFormat))}.", metavar="NAME"),
    ] = None,
    repeated_hour: Annotated[RepeatedHour | None, _option("When the clocks went back.")] = None,
    date: Annotated[str | None, _option("For a file with no times, all from one day.")] = None,
    out_of: Annotated[
        float | None, _option("The maximum, where results are marks.", min=1e-9)
    ] = None,
    pass_from: Annotated[
        float | None, _option("The lowest rating that is a pass, where results are ratings.")
    ] = None,
    result: Annotated[
        list[str] | None,
        _option("What a word means: 0 to 1, a rating, study or skip.", metavar="WORD=VALUE"),
    ] = None,
    repeats: Annotated[
        Repeats | None, _option("How rows count that differ only in unused columns.")
    ] = None,
    questions: Annotated[
        list[str] | None,
        _option("A gradebook's columns of marks, such as 'Q*'.", metavar="PATTERN"),
    ] = None,
    quiz: Annotated[
        str | None,
        _option("The quiz's name, to put before each question's.", callback=checked_name),
    ] = None,
    decimal: Annotated[DecimalMark | None, _option("For numbers such as 1,234.")] = None,
    encoding: Annotated[
        str, _option("For text that is not UTF-8.", show_default=False)
    ] = "utf-8-sig",
    sheet: Annotated[str | None, _option("For a workbook with several.")] = None,
) -> ReadOptions:
    given = {name: value for name, value in locals().items() if value is not None}
    columns = dict(mapping.partition("=")[::2] for mapping in given.pop("column", ()))
    results = dict(mapping.rpartition("=")[::2] for mapping in given.pop("result", ()))
    if not all(columns.values()):
        raise InvalidInputError("--column: write it as OURS=THEIRS, such as item=qid")
    if not all([*results, *results.values()]):
        raise InvalidInputError("--result: write it as WORD=VALUE, such as shaky=0.5")
    return ReadOptions(**given, columns=columns, results=results)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. Its first parameter receives them as `ReadOptions`."""
    shared = inspect.signature(_read_options).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def with_options(**values: Any) -> None:
        command(_read_options(**{name: values.pop(name) for name in shared}), **values)

    with_options.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    with_options.__annotations__ = command.__annotations__ | _read_options.__annotations__
    return with_options


def read_trial(
    train: Path,
    test: Path | None,
    items: Path | None,
    options: ReadOptions,
    progress: Progress,
    find_items: "FindItems" = lambda names: {},
) -> "Trial":
    """Files for measuring rather than storing, so they need no times."""
    from app.evaluation.trial import from_tables
    from app.files.lists import read_items
    from app.files.read import LogFile

    tables = []
    for number, path in enumerate(filter(None, (train, test)), 1):
        file = LogFile(path, replace(options, for_storing=False))
        tables.append(file.whole(partial(progress, f"Reading file {number}")))
        for note in file.notes:
            typer.echo(printable(f"{file.name}: {note}"), err=True)
    tags = _setting(read_items(items, options), "tags") if items else {}
    return from_tables(tables[0], tables[1] if test else None, find_items, tags)


def with_cohorts(trial: "Trial", path: Path | None, options: ReadOptions) -> "Trial":
    from app.files.lists import read_users

    if path is None:
        return trial
    trial = trial.with_cohorts(_setting(read_users(path, options), "cohorts"))
    if not trial.cohorts:
        raise InvalidInputError(f"{path.name} gives a cohort to none of the log's users")
    return trial


def _setting(settings: dict[str, dict[str, Any]], field: str) -> dict[str, tuple[str, ...]]:
    return {name: tuple(own[field]) for name, own in settings.items() if own.get(field)}
