"""When members completed assignments. It is found from the log, and then kept, so that neither a
new model nor a new item takes it back.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np

from app.errors import UnavailableError
from app.events.times import now_us
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.course.skills import skill_table
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import SITTING_US
from app.schedule.plans.usual_pace import is_covered
from app.schedule.queue.pace import RECENT_ANSWERS
from app.service.configuration import Configuration
from app.service.core import Service
from app.service.state.context import Context
from app.service.state.learner import LoadedLearner
from app.service.state.syllabuses import Enrolment
from app.store.users import accounts, assignments
from app.store.users.assignments import Assignment

_LATELY_US = 7 * MICROSECONDS_PER_DAY


def current(among: Iterable[Assignment]) -> list[Assignment]:
    """Those that are still to come, or were due lately."""
    return [work for work in among if work.due_us > now_us() - _LATELY_US]


def items_of(service: Service, configuration: Configuration, work: Assignment) -> ItemColumns:
    """Its cards, and its skills, each of which stands for a fresh question."""
    tags = tuple(work.tags)
    own = service.shared.syllabuses.syllabus(configuration, Enrolment(tags, (), tags), quick=False)
    return own.units.take(np.flatnonzero(own.wanted))


def memories_of(learner: LoadedLearner, items: ItemColumns) -> MemoryTable:
    """A row for each, seen or not. A skill's has its counts, and a fresh question's curve."""
    table = learner.table.of_items(items)
    if len(skills := np.flatnonzero(items.id < 0)):
        table.stats.put(skills, skill_table(learner.table, items.take(skills)).stats)
    return table


def recall_when_due(table: MemoryTable, work: Assignment, at_us: int) -> Floats:
    """With no more study. Once the date has passed, it is recall now."""
    return table.recall(table.present_curves(), max(work.due_us, at_us))


def completions(
    service: Service, learners: Sequence[LoadedLearner], wanted: Collection[Assignment]
) -> dict[tuple[str, int], int]:
    """By user and assignment id, for those of these assignments that each learner has."""
    if not wanted:
        return {}
    with service.database.read() as connection:
        kept = assignments.completions_of(connection, [each.user.name for each in learners])
    found, ids = dict[tuple[str, int], int](), {work.id for work in wanted}
    for learner in learners:
        times_us = learner.pace.answers["time_us"]
        for work in (each for each in learner.assignments if each.id in ids):
            time_us = kept.get(key := (learner.user.name, work.id))
            is_old = time_us and len(times_us) == RECENT_ANSWERS and time_us < times_us[0]
            if not (time_us and (is_old or time_us in times_us)):  # or its answer was undone
                time_us = _completed_us(Context.now(service, learner), work)
            found |= {} if time_us is None else {key: time_us}
    if new := [(*key, time_us) for key, time_us in found.items() if kept.get(key) != time_us]:
        with suppress(UnavailableError), service.database.write() as connection:
            present = {user.name for user in accounts.keep_users(connection, {n for n, *_ in new})}
            assignments.save_completions(connection, sorted(r for r in new if r[0] in present))
    return found


def _completed_us(context: Context, work: Assignment) -> int | None:
    """The end of the first sitting after which all had been tested, and the goal was reached.

    Of the sittings before it was set only the last counts, since the others are out of date.
    """
    learner, met = context.learner, context.learner.table.items
    stats = memories_of(
        learner, items := items_of(context.service, learner.configuration, work)
    ).stats
    if not len(stats) or not is_covered(stats).all():
        return None
    answers = learner.pace.answers
    times_us = answers["time_us"][np.isin(answers["item_id"], met.id[met.having(work.tags)])]
    times_us = np.union1d(times_us, stats["last_event_us"].max())
    ends_us = times_us[np.append(np.diff(times_us) >= SITTING_US, True)]
    stale = max(int(ends_us.searchsorted(min(work.set_us, work.due_us), "right")) - 1, 0)
    ends_us = ends_us[stale:][ends_us[stale:] >= stats["first_event_us"].max()].tolist()

    pending = context.history(ends_us[0]) if learner.is_after(ends_us[0]) else None
    for end_us in ends_us:
        if pending:
            is_before = pending.columns.events.time_us <= end_us
            [learner] = pending.take(is_before).applied([0])
            pending = pending.take(~is_before)._replace(learners=[learner])
        table = memories_of(learner, items)
        if (
            is_covered(table.stats).all()
            and recall_when_due(table, work, end_us).mean() >= work.goal
        ):
            return int(end_us)
    return None
