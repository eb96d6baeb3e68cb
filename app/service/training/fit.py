"""Fit a new model version, after checking the recipe against the active one on unseen events."""

from typing import Any, NamedTuple

import numpy as np

from app.errors import ConflictError
from app.evaluation.promotion import Comparison, compare
from app.evaluation.split import latest_part
from app.events.times import now_us
from app.model.fit.fitter import fit
from app.model.log import MICROSECONDS_PER_DAY, Log
from app.model.model import Model
from app.model.replay import new_memories
from app.progress import Progress
from app.schedule.apply import TableEvents, apply_events
from app.schedule.memory_table import ItemColumns, MemoryTable
from app.schedule.policy import Policy
from app.schedule.review_stats import new_review_stats
from app.schedule.rules import Learner, SharedPolicies
from app.service.core import Service
from app.service.training.stored_log import read_stored_log
from app.store import models

_SHIFT_SAMPLE_EVENTS = 200_000


class Fitted(NamedTuple):
    model: Model
    version: models.Version  # numbered when it is stored
    clearly_worse: bool


def fit_new_model(service: Service, progress: Progress) -> Fitted:
    log, _, received_us, event_count = read_stored_log(service, progress)
    if not len(log):
        raise ConflictError("there are no events to fit; import or post some first")
    with service.database.read() as connection:
        edition = models.current_edition(connection)
        active = service.model(connection, edition.model_version)
        seen_until_us = models.read_version(connection, edition.model_version).received_until_us

    held_out = latest_part(log) & (received_us > seen_until_us)
    received_until_us = int(received_us.max())
    del received_us
    contest: Comparison | None = None
    if held_out.any():
        model = fit(log.take(~held_out), lambda share: progress("Fitting a candidate", share))
        contest = compare(model, active, log, held_out)
    clearly_worse = contest is not None and contest.clearly_worse
    if not clearly_worse:
        model = fit(log, lambda share: progress("Fitting on all events", share))

    scores = {
        "compared_with": edition.model_version,
        "held_out": contest._asdict() if contest else None,
        "due_shift": _due_shift(log, active, model, edition.policy),
    }
    version = models.Version(0, now_us(), event_count, received_until_us, scores)
    return Fitted(model, version, clearly_worse)


def _due_shift(
    log: Log, old: Model, new: Model, settings: dict[str, Any]
) -> dict[str, float] | None:
    """How far intervals move under the service's policy, on an even sample of learners."""
    sample = log.take(log.events.learner % -(-len(log) // _SHIFT_SAMPLE_EVENTS) == 0)
    catalog, memories = sample.catalog, sample.memories
    rows = [
        (n, str(n), (), tags, None, None, False)
        for n, tags in zip(catalog.ids, catalog.tags, strict=True)
    ]
    items, count = ItemColumns.of(rows).take(memories.item.astype(np.intp)), len(memories.item)
    events = TableEvents(sample.events._replace(item=memories.of_event), [*sample.quiz_types])

    def interval_days(model: Model) -> np.ndarray:
        policies = SharedPolicies(Policy(model.quiz_type).overridden(settings), {})
        learners, owner = [Learner()] * sample.learner_count, memories.learner.astype(np.intp)
        blank = new_memories(count), new_review_stats(count)
        stats = apply_events(
            MemoryTable(model, policies, learners, owner, items, *blank), events
        ).stats
        stats = stats[stats["seen"] & ~stats["pinned"] & ~stats["suspended"]]
        days: np.ndarray = (stats["due_us"] - stats["last_event_us"]) / MICROSECONDS_PER_DAY
        return days

    before, after = interval_days(old), interval_days(new)
    if not len(before):
        return None
    low, median, high = np.quantile(after / before, [0.1, 0.5, 0.9]).tolist()
    return {
        "median_days": float(np.median(np.abs(after - before))),
        "ratio_p10": low,
        "ratio_median": median,
        "ratio_p90": high,
    }
