"""`simulate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import Json, open_service, progress_bars, show, table
from app.cli.mastery import simulate_mastery
from app.cli.reading import ItemsFile, read_trial, reads_files
from app.cli.writing import check_outputs, source_of, write_page
from app.errors import InvalidInputError
from app.files.options import ReadOptions
from app.progress import Progress

if TYPE_CHECKING:
    from app.model.log import Log

_MOST_ITEM_DAYS = 40_000_000


@reads_files
def simulate(
    options: ReadOptions,
    file: Annotated[Path | None, typer.Argument(help="Default: the database.")] = None,
    items: ItemsFile = None,
    report: Annotated[Path | None, typer.Option(help="Write one HTML page with plots.")] = None,
    deck_size: Annotated[int, typer.Option(min=20, max=10_000, help="Items to learn.")] = 1000,
    days: Annotated[int, typer.Option(min=30, max=1825, help="The horizon.")] = 365,
    seeds: Annotated[int, typer.Option(min=1, max=30, help="Runs of every setting.")] = 3,
    quick: Annotated[
        bool, typer.Option("--quick", help="One seed and setting: no frontiers, and no exam.")
    ] = False,
    mastery: Annotated[
        bool, typer.Option("--mastery", help="Try rules for declaring a tag mastered instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fit five student models to a log, and try every scheduling policy on each."""
    check_outputs([report], inputs=[file, items])
    load = partial(_load, file, items, options)
    if mastery:
        simulate_mastery(load, source_of(file), report, quick=quick, as_json=as_json)
        return

    from app.research.simulation import matrix, summary
    from app.research.simulation.trials import Size

    size = Size(deck_size, days, 1 if quick else seeds, one_setting=quick)
    if size.items * size.days * size.seeds > _MOST_ITEM_DAYS:
        raise InvalidInputError(
            f"--deck-size times --days times --seeds is over {_MOST_ITEM_DAYS:,}"
        )

    with progress_bars() as progress:
        found = matrix.simulate(load(progress), size, progress)
    if report:
        write_page(report, summary.render_report(found, source_of(file)))
    for note in found.notes:
        typer.echo(note, err=True)
    data = summary.as_data(found)
    show(as_json, data, _as_text(data["students"]))


def _load(file: Path | None, items: Path | None, options: ReadOptions, progress: Progress) -> "Log":
    if file:
        return read_trial(file, None, items, options, progress).log
    from app.service.training.stored_log import read_stored_log

    with open_service() as service:
        return read_stored_log(service, progress).log


def _as_text(students: dict[str, Any]) -> str:
    sections: dict[str, dict[str, dict[str, str]]] = {}
    for student, row in students.items():
        cells, label = row["learners"]["typical"], student + "*" * (not row["forgets"])
        texts = {
            "Knowledge kept, minutes spent": {
                policy: f"{cell['knowledge']['mean']:.1%}, {cell['minutes']['mean']:,.0f}"
                for policy, cell in cells.items()
            },
            "Time saved against FSRS at equal knowledge, %": {
                policy: _hundredths(cell["time_saved"])
                for policy, cell in cells.items()
                if cell["time_saved"]
            },
            "The deadline policy's lead at an exam, points": {
                rival: _hundredths(lead) for rival, lead in row["exam_lead"].items()
            },
        }
        for title, by_policy in texts.items():
            if by_policy:
                sections.setdefault(title, {})[label] = by_policy
    parts = [
        f"{title}\n"
        + table(
            ["Student", *next(iter(rows.values()))], ([k, *v.values()] for k, v in rows.items())
        )
        for title, rows in sections.items()
    ]
    if not all(row["forgets"] for row in students.values()):
        parts.append("* More study hardly helps this student.")
    return "\n\n".join(parts)


def _hundredths(interval: dict[str, float | None]) -> str:
    mean, margin = interval["mean"], interval["margin"]
    if mean is None:
        return "-"
    return f"{100 * mean:+.1f}" + ("" if margin is None else f" ± {100 * margin:.1f}")
