"""`simulate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import Json, open_service, progress_bars, show, table
from app.cli.reading import ItemsFile, read_trial, reads_files
from app.cli.writing import Report, check_outputs, source_of, write_page
from app.errors import InvalidInputError
from app.files.options import ReadOptions
from app.progress import Progress

if TYPE_CHECKING:
    from app.model.log import Log

_MOST_ITEM_DAYS = 40_000_000
_CLASSES, _QUICK_CLASSES = 10, 2


@reads_files
def simulate(
    options: ReadOptions,
    file: Annotated[Path | None, typer.Argument(help="Default: the database.")] = None,
    items: ItemsFile = None,
    report: Report = None,
    deck_size: Annotated[int, typer.Option(min=20, max=10_000, help="Items to learn.")] = 1000,
    skills: Annotated[
        int | None,
        typer.Option(min=2, max=1000, help="Teach this many skills, by fresh questions, instead."),
    ] = None,
    days: Annotated[int, typer.Option(min=30, max=1825, help="The horizon.")] = 365,
    minutes: Annotated[float, typer.Option(min=0.5, max=240, help="Of study a day.")] = 3,
    seeds: Annotated[int, typer.Option(min=1, max=30, help="Runs of every policy.")] = 3,
    quick: Annotated[bool, typer.Option("--quick", help="One seed.")] = False,
    mastery: Annotated[
        bool, typer.Option("--mastery", help="Try rules for declaring a tag mastered instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fit five student models to a log, and see what each policy teaches them in a fixed time."""
    check_outputs([report], inputs=[file, items])
    if mastery:
        from app.research.mastery.summary import try_rules

        with progress_bars() as progress:
            log = _load(file, items, options, progress)
            rules = try_rules(log, _QUICK_CLASSES if quick else _CLASSES, progress)
        if report:
            write_page(report, rules.as_page(source_of(file)))
        title = (
            "True accuracy when mastery is declared, questions taken, and the share who get there"
        )
        show(as_json, rules.as_data(), f"{title}\n{table(rules.header, rules.rows())}", rules.notes)
        return

    from app.research.simulation import matrix, summary
    from app.research.simulation.skills import simulate_skills
    from app.research.simulation.trials import Size

    size = Size(skills or deck_size, days, minutes, 1 if quick else seeds)
    if math.isnan(minutes):
        raise InvalidInputError("--minutes must be a number")
    if size.items * size.days * size.seeds > _MOST_ITEM_DAYS:
        raise InvalidInputError(
            f"--deck-size times --days times --seeds is over {_MOST_ITEM_DAYS:,}"
        )

    with progress_bars() as progress:
        log = _load(file, items, options, progress)
        found = (simulate_skills if skills else matrix.simulate)(log, size, progress)
    if report:
        write_page(report, summary.render_report(found, source_of(file)))
    data = summary.as_data(found)
    show(as_json, data, _as_text(data, summary.ratio_key(found.rival)), found.notes)


def _load(file: Path | None, items: Path | None, options: ReadOptions, progress: Progress) -> "Log":
    if file:
        return read_trial(file, None, items, options, progress).log
    from app.service.training.stored_log import read_stored_log

    with open_service() as service:
        return read_stored_log(service, progress).log


def _as_text(data: dict[str, Any], ratio_key: str) -> str:
    rows = {}
    for student, row in data["students"].items():
        rows[student] = {name: _figure(cell["known"]) for name, cell in row["policies"].items()}
        if ratio := row[ratio_key]:
            rows[student][f"queue / {data['rival']}, %"] = _figure(ratio, scale=100)
    title = "Known, of {items:,} {unit}, after {days} days at {daily_minutes:g} minutes a day\n"
    titles = ["Student", *next(iter(rows.values()))]
    return title.format(**data) + table(titles, ([k, *v.values()] for k, v in rows.items()))


def _figure(interval: dict[str, Any], scale: int = 1) -> str:
    mean, margin = interval["mean"], interval["margin"]
    return f"{scale * mean:,.0f}" + ("" if margin is None else f" ± {scale * margin:.0f}")
