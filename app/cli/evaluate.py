"""`evaluate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import Json, open_service, printable, progress_bars, show, table
from app.cli.reading import CohortsFile, ItemsFile, read_trial, reads_files, with_cohorts
from app.cli.writing import Report, check_outputs, source_of, write_page
from app.errors import InvalidInputError
from app.files.options import ReadOptions
from app.progress import Progress
from app.research.models.names import MODELS, chosen_models

if TYPE_CHECKING:
    from app.evaluation.prequential import Evaluation, Forecast
    from app.evaluation.ranking import Place
    from app.evaluation.trial import Trial
    from app.model.model import Model

_MODEL_HELP = f"Several, repeated or with commas, give a ranked table. Any of: {', '.join(MODELS)}."


@reads_files
def evaluate(
    options: ReadOptions,
    train: Annotated[Path | None, typer.Argument(help="Default: the database.")] = None,
    test: Annotated[Path | None, typer.Argument(help="Default: each user's last fifth.")] = None,
    items: ItemsFile = None,
    cohorts: CohortsFile = None,
    model: Annotated[
        list[str] | None, typer.Option(help=_MODEL_HELP, metavar="NAME", show_default="recall")
    ] = None,
    version: Annotated[int | None, typer.Option(help="Use a stored version; fit nothing.")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Play TRAIN into an empty install, refits and all.")
    ] = False,
    predictions: Annotated[
        Path | None, typer.Option(help="Write a CSV row for each test row.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Fit on TRAIN, then walk TEST in time order, predicting each review before seeing it."""
    names = chosen_models(model or ["recall"])
    if version is not None and names != ["recall"]:
        raise InvalidInputError("give --model or --version, not both")
    if predictions and len(names) > 1:
        raise InvalidInputError("--predictions holds one model's; give a single --model")
    if live and (train is None or test or version is not None or names != ["recall"]):
        raise InvalidInputError("--live takes one file, and neither --model nor --version")
    check_outputs([predictions, report], inputs=[train, test, items, cohorts])

    from app.evaluation.prequential import Served, require_test_reviews, walk
    from app.evaluation.ranking import RANKING_TITLES, rank
    from app.files.write import writable_suffix, write_table

    if predictions:
        writable_suffix(predictions)
    with progress_bars() as progress:
        read = partial(read_trial, train, test, items, options, progress) if train else None
        trial, stored = _load(read, version, progress)
        if live:
            trial = trial.all_tested()
        require_test_reviews(trial.log, trial.is_test)
        if stored:
            forecasts = {f"version {version}": Served(stored).predict(trial.log)}
        elif live:
            forecasts = {"live": _play(trial, progress)}
        else:
            forecasts = _fit_and_predict(names, with_cohorts(trial, cohorts, options), progress)

    walks = {name: walk(each, trial.log, trial.is_test) for name, each in forecasts.items()}
    ranking = rank(walks)
    best = walks[ranking[0].model]
    if predictions:
        write_table(predictions, [trial.predictions(best)])
    if report:
        from app.evaluation.report import render_report

        subject = f"Model: {', '.join(walks)}. Data: {source_of(train, test)}"
        write_page(report, render_report(best, subject, ranking))
    if len(ranking) > 1:
        places = [place._asdict() | _as_data(place) for place in ranking]
        show(as_json, {"ranking": places}, table(RANKING_TITLES, (p.cells for p in ranking)))
    else:
        _show(best, ranking[0], as_json)


def _load(
    read: "Callable[..., Trial] | None", version: int | None, progress: Progress
) -> "tuple[Trial, Model | None]":
    if read and version is None:  # files alone need no database
        return read(), None

    from app.service.training.trials import stored_items, stored_model, stored_trial

    with open_service() as service:
        stored = None if version is None else stored_model(service, version)
        trial = read(partial(stored_items, service)) if read else stored_trial(service, progress)
        return trial, stored


def _fit_and_predict(names: list[str], trial: "Trial", progress: Progress) -> dict[str, "Forecast"]:
    from app.research.models.registry import fit_model, require_installed

    require_installed(names)
    training, forecasts = trial.training_log(), {}
    for name in names:
        report = partial(progress, f"Fitting {name}")
        report(0)
        forecasts[name] = fit_model(name, training, trial.cohorts, report).predict(trial.log)
        report(1)
    return forecasts


def _play(trial: "Trial", progress: Progress) -> "Forecast":
    from app.evaluation.live import play
    from app.settings import load_settings

    played = play(trial.log, load_settings().refit_events, progress)
    for objection in played.objections:
        typer.echo(printable(f"A fit was not activated: {objection}."), err=True)
    activated = played.fits - len(played.objections)
    typer.echo(f"Fits: {played.fits}, of which {activated} were activated.", err=True)
    return played.forecast


def _as_data(place: "Place") -> dict[str, object]:
    scores = {
        view: {name: row._asdict() for name, row in rows.items()}
        for view, rows in place.scores.items()
    }
    return {"model": place.model, "scores": scores}


def _show(walk: "Evaluation", place: "Place", as_json: bool) -> None:
    from app.evaluation.prequential import EARLY_TITLES
    from app.evaluation.scores import SCORE_TITLES

    scores, calibration, early = place.scores, walk.calibration(), walk.early()
    result = _as_data(place) | {
        "calibration": {by: [b._asdict() for b in bands] for by, bands in calibration.items()},
        "early": [row._asdict() for row in early],
    }
    columns = [(view, name) for view, rows in scores.items() for name in rows]
    overall = table(
        ["", *(f"{view}: {name}" for view, name in columns)],
        (
            [title, *(getattr(scores[view][name], key) for view, name in columns)]
            for key, title in {"reviews": "Reviews", **SCORE_TITLES}.items()
        ),
    )
    by_group = table(
        ["Calibration by", "", "Reviews", "Predicted", "Observed", "Error"],
        (
            ["" if n else by.replace("_", " "), *band]
            for by, bands in calibration.items()
            for n, band in enumerate(bands)
        ),
    )
    by_lead = [table(EARLY_TITLES, early)] if early else []
    show(as_json, result, "\n\n".join([overall, *by_lead, by_group]))
