"""Plays a log into an empty install, with the worker's rules running on the log's own clock."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.prequential import Forecast
from app.evaluation.refit import refit
from app.evaluation.refit_due import CHECK_SECONDS, LastFit, refit_is_due
from app.evaluation.trial import without_unused_items
from app.model.first_answers import PUBLISH_SECONDS, first_answers, live_effects, opening_reviews
from app.model.kernels.compiled import Floats, Records
from app.model.kernels.forward import Outputs
from app.model.live_effects import LIVE_EFFECT, shift_curves
from app.model.log import Kind, Log
from app.model.model import Model, default_model
from app.model.predict import CURVE_SIZE, recall_at
from app.model.records import CURVE
from app.model.replay import as_records, predict_log, replay
from app.progress import Progress, silent

_CHECK_US, _PUBLISH_US = CHECK_SECONDS * 1_000_000, PUBLISH_SECONDS * 1_000_000
_ALWAYS_US = np.iinfo(np.int64).min
_PART_EVENTS = 200_000


class Attempt(NamedTuple):
    time_us: int  # it saw the events before this
    events: int
    model: Model
    objection: str | None


class Played(NamedTuple):
    forecast: Forecast
    fits: int
    objections: list[str]


def play(log: Log, fewest_events: int, progress: Progress = silent) -> Played:
    """Each review's prediction, from the model and the live effects published before it."""
    forecast, time_us = Forecast(*np.full((2, len(log)), np.nan)), log.events.time_us
    model, since_us, fits, objections = default_model(), _ALWAYS_US, 0, []
    for attempt in attempts(log, fewest_events):
        fits += 1
        progress("Playing the log", attempt.events / len(log))
        if attempt.objection:
            objections.append(attempt.objection)
        else:
            _serve(model, log, time_us < attempt.time_us, since_us, forecast)
            model, since_us = attempt.model, attempt.time_us
    _serve(model, log, np.ones(len(log), np.bool_), since_us, forecast)
    progress("Playing the log", 1)
    return Played(forecast, fits, objections)


def _serve(
    model: Model, whole: Log, happened: NDArray[np.bool_], since_us: int, forecast: Forecast
) -> None:
    """Fill in the predictions of one model, for the events from `since_us` on."""
    log, places = whole.take(happened), np.flatnonzero(happened)
    served = (log.events.time_us >= since_us) & (log.events.kind == Kind.REVIEW)
    recall, recall_ahead = predict_log(model, log)
    opening = np.flatnonzero(opening_reviews(log) & served)
    effects = _published_effects(log, *first_answers(model, log, recall, opening))
    moved = served & (effects["variance"] > 0)
    for start, stop in log.runs(_PART_EVENTS):
        if len(rows := np.flatnonzero(moved[start:stop])):
            part = log.part(start, stop)
            recall[start + rows] = _shifted(model, part, rows, effects[start + rows])
    forecast.recall[places[served]] = recall[served]
    forecast.recall_ahead[places[served]] = recall_ahead[served]


def _shifted(model: Model, log: Log, rows: NDArray[np.intp], effects: Records) -> Floats:
    """These rows' recall, from their curves as the service would read them."""
    curves, events = np.empty((len(log), CURVE_SIZE)), log.events
    replay(model, log, outputs=Outputs(curves=as_records(curves, CURVE)))
    curves, recall = curves[rows], np.empty(len(rows))
    shift_curves(as_records(curves, CURVE), effects)
    quiz, choices, time_us = events.quiz[rows], events.choices[rows], events.time_us[rows]
    for position, count in set(zip(quiz.tolist(), choices.tolist(), strict=True)):
        alike = (quiz == position) & (choices == count)
        quiz_type = log.quiz_types[position]
        recall[alike] = recall_at(model, curves[alike], time_us[alike], quiz_type, count)
    return recall


def _published_effects(log: Log, rows: NDArray[np.intp], answers: Records) -> Records:
    """By row, its item's live effect from the answers before the latest round of publishing."""
    item, time_us = log.events.item.astype(np.int64), log.events.time_us
    _, publishing_round = np.unique(time_us // _PUBLISH_US, return_inverse=True)
    keys, order = item * len(log) + publishing_round, np.lexsort((time_us[rows], item[rows]))
    starts, stops = np.searchsorted(keys[rows[order]], [item * len(log), keys])
    # Many rows follow the same answers, which are worked through only once.
    some = np.flatnonzero(stops > starts)
    _, first, again = np.unique(stops[some], return_index=True, return_inverse=True)
    effects = np.zeros(len(log), LIVE_EFFECT)
    effects[some] = live_effects(answers[order], starts[some[first]], stops[some[first]])[again]
    return effects


def attempts(log: Log, fewest_events: int) -> Iterator[Attempt]:
    """The worker's fits, each taken to end at once."""
    time_us = log.events.time_us
    last, active, seen_until_us = LastFit(), default_model(), _ALWAYS_US
    checks_us, counts = np.unique((time_us // _CHECK_US + 1) * _CHECK_US, return_counts=True)
    totals = np.cumsum(counts).tolist()
    for (now_us, next_us), events in zip(pairwise(checks_us.tolist()), totals, strict=False):
        # Between events only the clock changes, so the last check before the next one decides.
        if not refit_is_due(last, events, next_us - _CHECK_US, fewest_events):
            continue
        while not refit_is_due(last, events, now_us, fewest_events):
            now_us += _CHECK_US
        past = without_unused_items(log.take(time_us < now_us))
        done = refit(past, past.events.time_us >= seen_until_us, active)
        last = LastFit(events, ended_us=now_us)
        if not done.objection:
            active, seen_until_us = done.model, now_us
        yield Attempt(now_us, events, done.model, done.objection)
