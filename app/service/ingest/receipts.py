"""What a caller is told of the events that it has just stored."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from app.events.event import Event
from app.model.predict import scheduled_curves
from app.schedule.course.skills import put_skills_tested
from app.schedule.intervals.due import Due, due_columns, dues_of
from app.schedule.memories.memory_table import STRENGTH_RECALL
from app.service.core import Service
from app.service.ingest.dedupe import OnConflict, Outcome
from app.service.ingest.record import record, record_without_waiting
from app.service.state.groups import grouped
from app.service.state.learner import table_of
from app.service.state.reader import NOTHING, Appended

_ROWS_IN_A_USER = 200  # taken for granted, to load about 100 at a time

logger = logging.getLogger(__name__)


class Receipt(NamedTuple):
    outcome: Outcome
    due: Due
    strength_days: float  # as its due time rests on it
    model_version: int
    skill: str | None


def record_each(
    service: Service, events: Sequence[Event], quick: bool
) -> list[Receipt | Outcome | None]:
    """With `quick`, None for each that would wait for a lock, and so is not stored.

    One that is stored, but whose learner would take long to load, gets its outcome alone.
    """
    outcomes: Sequence[Outcome | None]
    if quick:
        outcomes, appended = record_without_waiting(service, events)
    else:
        outcomes, appended = record(service, events, OnConflict.SKIP)
    stored = {n: (events[n], outcome) for n, outcome in enumerate(outcomes) if outcome}
    try:
        found = receipts(service, [*stored.values()], appended, quick)
        told = dict(zip(stored, found, strict=True))
    except Exception:  # the events are stored, so a failure must not have them sent again
        logger.debug("Each will be loaded alone", exc_info=True)
        told = {}
    return [told.get(n) or outcome for n, outcome in enumerate(outcomes)]


def receipts(
    service: Service,
    stored: Sequence[tuple[Event, Outcome]],
    appended: Appended = NOTHING,
    quick: bool = False,
) -> list[Receipt | None]:
    learners = service.learners.load({event.user for event, _ in stored}, appended, quick=quick)
    if not (loaded := {n: event for n, (event, _) in enumerate(stored) if event.user in learners}):
        return [None] * len(stored)
    items = service.shared.catalog.named(event.item or "" for event in loaded.values())
    table = table_of([(learners[e.user], [items[e.item or ""]]) for e in loaded.values()])
    configuration = next(iter(learners.values())).configuration
    skills = put_skills_tested(table, partial(service.shared.syllabuses.bank, configuration, quick))
    strengths = table.days_until(scheduled_curves(table.states), STRENGTH_RECALL).tolist()
    found: list[Receipt | None] = [None] * len(stored)
    for n, due, days, skill in zip(loaded, dues_of(table.stats), strengths, skills, strict=True):
        found[n] = Receipt(stored[n][1], due, days, configuration.version, skill)
    return found


def due_times(
    service: Service, events: Iterable[Event], appended: Appended
) -> Iterator[tuple[str, str, int | None]]:
    """Once for each user and item of these events, in their order."""
    pairs, by_user = dict.fromkeys((e.user, e.item or "") for e in events), defaultdict(list)
    for user, item in pairs:
        by_user[user].append(item)
    for names in grouped((user, _ROWS_IN_A_USER) for user in by_user):
        learners = service.learners.load(names, appended)
        keys = [(user, item) for user in names for item in by_user[user]]
        items = service.shared.catalog.named(item for _, item in keys)
        table = table_of([(learners[u], [items[item] for item in by_user[u]]) for u in names])
        pairs.update(zip(keys, due_columns(table.stats)[0], strict=True))
    return ((*pair, due_us) for pair, due_us in pairs.items())
