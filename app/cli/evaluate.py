"""`evaluate`."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import Json, open_service, progress_bars, show, table
from app.cli.reading import read_trial, reads_files
from app.errors import InvalidInputError
from app.logs.options import ReadOptions
from app.progress import Progress

if TYPE_CHECKING:
    from app.evaluation.trial import Trial
    from app.evaluation.walk import Walk
    from app.model.parameters import Model


class ModelName(StrEnum):
    RECALL = "recall"
    DEFAULTS = "defaults"


@reads_files
def evaluate(
    options: ReadOptions,
    train: Annotated[Path | None, typer.Argument(help="Default: the database.")] = None,
    test: Annotated[Path | None, typer.Argument(help="Default: each user's last fifth.")] = None,
    items: Annotated[Path | None, typer.Option(help="A table of items' tags.")] = None,
    model: Annotated[
        ModelName, typer.Option(help="`recall` is fitted on TRAIN; `defaults` is left as shipped.")
    ] = ModelName.RECALL,
    version: Annotated[int | None, typer.Option(help="Use a stored version; fit nothing.")] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Write a CSV row for each test row.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write one HTML page with plots.")] = None,
    as_json: Json = False,
) -> None:
    """Fit on TRAIN, then walk TEST in time order, predicting each review before seeing it."""
    from app.evaluation.walk import walk
    from app.logs.write import replacing, write_csv

    if version is not None and model is not ModelName.RECALL:
        raise InvalidInputError("give --model or --version, not both")
    inputs = {path.resolve() for path in (train, test, items) if path}
    if any(output and output.resolve() in inputs for output in (predictions, report)):
        raise InvalidInputError("--predictions and --report must not overwrite TRAIN or TEST")

    with progress_bars() as progress:
        read = partial(read_trial, train, test, items, options, progress) if train else None
        trial, stored = _load(read, version, progress)
        walked = walk(stored or _fitted(model, trial, progress), trial.log, trial.is_test)
    label = model.value if version is None else f"version {version}"
    if predictions:
        write_csv(predictions, [trial.predictions(walked)])
    if report:
        from app.evaluation.report import render_report

        source = " and ".join(path.name for path in (train, test) if path) or "the database"
        with replacing(report) as file:
            file.write(
                render_report(walked, f"Model: {label}. Data: {source}").encode(errors="replace")
            )
    _show(walked, label, as_json)


def _load(
    read: "Callable[..., Trial] | None", version: int | None, progress: Progress
) -> "tuple[Trial, Model | None]":
    if read and version is None:  # files alone need no database
        return read(), None

    from app.service.trials import stored_items, stored_model, stored_trial

    with open_service() as service:
        stored = None if version is None else stored_model(service, version)
        return read(partial(stored_items, service)) if read else stored_trial(
            service, progress
        ), stored


def _fitted(name: ModelName, trial: "Trial", progress: Progress) -> "Model":
    from app.model.fit import fit
    from app.model.parameters import default_model

    if name is ModelName.DEFAULTS:
        return default_model()
    return fit(trial.training_log(), partial(progress, "Fitting"))


def _show(walk: "Walk", label: str, as_json: bool) -> None:
    from app.evaluation.scores import SCORE_TITLES

    scores, calibration = walk.scores(), walk.calibration()
    result = {
        "model": label,
        "scores": {
            view: {name: row._asdict() for name, row in rows.items()}
            for view, rows in scores.items()
        },
        "calibration": {by: [b._asdict() for b in bands] for by, bands in calibration.items()},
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
    show(as_json, result, f"{overall}\n\n{by_group}")
