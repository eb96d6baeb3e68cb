"""`audit`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import Json, open_service, printable, progress_bars, show
from app.cli.reading import CohortsFile, ItemsFile, read_trial, reads_files, with_cohorts
from app.cli.writing import Report, check_outputs, source_of, write_page
from app.files.options import ReadOptions

if TYPE_CHECKING:
    from app.research.audit.run import Audit

_WIDTH = 100


@reads_files
def audit(
    options: ReadOptions,
    file: Annotated[Path | None, typer.Argument(help="Default: the database.")] = None,
    items: ItemsFile = None,
    cohorts: CohortsFile = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Check whether the model, and the data, can be trusted."""
    check_outputs([report], inputs=[file, items, cohorts])

    from app.research.audit import run

    with progress_bars() as progress:
        if file:
            trial = read_trial(file, None, items, options, progress)
        else:
            from app.service.training.trials import stored_trial

            with open_service() as service:
                trial = stored_trial(service, progress)
        result = run.audit(with_cohorts(trial, cohorts, options), progress)
    if report:
        write_page(report, result.as_page(source_of(file)))
    show(as_json, result.as_data(), _as_text(result))


def _as_text(result: "Audit") -> str:
    # An item's name is not broken, so that it can be copied or searched for.
    wrap = textwrap.TextWrapper(
        _WIDTH, " " * 3, " " * 5, break_long_words=False, break_on_hyphens=False
    ).wrap
    lines = []
    for number, check in enumerate(result.checks, 1):
        lines.append(f"{number}. {check.question}")
        for finding in check.findings:
            advice = f" {finding.advice}" if finding.is_faulty else ""
            text = f"[{finding.status}] {finding.name}. {finding.verdict}{advice}"
            lines += wrap(printable(text))
    return "\n".join(lines)
