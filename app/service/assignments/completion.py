"""When members completed assignments. It is found from the log, and then kept, so that neither a
new model nor a new item takes it back.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from app.errors import UnavailableError
from app.events.times import now_us
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.summaries import MUST_LAST_US
from app.schedule.course.skills import skill_table
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import SITTING_US
from app.schedule.plans.usual_pace import is_covered
from app.schedule.queue.pace import RECENT_ANSWERS
from app.service.core import Service
from app.service.state.context import Context
from app.service.state.learner import LoadedLearner
from app.store.users import accounts, assignments
from app.store.users.assignments import Assignment, Completion

_LATELY_US = 7 * MICROSECONDS_PER_DAY


def current(among: Iterable[Assignment]) -> list[Assignment]:
    """Those that are still to come, or were due lately."""
    return [work for work in among if work.due_us > now_us() - _LATELY_US]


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
    if not (ids := {work.id for work in wanted}):
        return {}
    with service.database.read() as connection:
        kept = assignments.completions_of(connection, [each.user.name for each in learners])
    found = dict[tuple[str, int], Completion]()
    for learner in learners:
        for work in (each for each in learner.assignments if each.id in ids):
            key = learner.user.name, work.id
            if own := _judged(Context.now(service, learner), work, kept.get(key)):
                found[key] = own
    if new := [(*key, *own) for key, own in found.items() if kept.get(key) != own]:
        with suppress(UnavailableError), service.database.write() as connection:
            generations = {each.user.name: each.user.generation for each in learners}
            present = accounts.keep_unchanged(connection, {n: generations[n] for n, *_ in new})
            assignments.save_completions(connection, sorted(r for r in new if r[0] in present))
    return {key: own.time_us for key, own in found.items() if own.is_done}


def _judged(context: Context, work: Assignment, kept: Completion | None) -> Completion | None:
    """It is done at the end of the first sitting after which it was covered, and the goal reached.

    Of the sittings before it was set only the last counts, since the others are out of date.
    """
    learner, answers = context.learner, context.learner.pace.answers
    placed_us = learner.table.stats["created_us"][learner.table.stats["placed"]]
    if kept and kept.is_done:
        is_old = len(answers) == RECENT_ANSWERS and kept.time_us < answers["time_us"][0]
        if is_old or kept.time_us in np.append(answers["time_us"], placed_us):  # so not undone
            return kept
    items, met = context.units(work.tags), learner.table.items
    table = memories_of(learner, items)
    if not len(stats := table.stats) or not is_covered(stats).all():
        return None
    times_us = answers["time_us"][np.isin(answers["item_id"], met.id[met.having(work.tags)])]
    times_us = np.union1d(times_us, placed_us.max(initial=stats["last_event_us"].max()))
    ends_us = times_us[np.append(np.diff(times_us) >= SITTING_US, True)]
    first = ends_us.searchsorted(min(work.set_us, work.due_us), "right") - 1
    first = max(first, ends_us.searchsorted(stats["first_event_us"].max()))
    if kept and kept.answers == times_us.searchsorted(kept.time_us, "right"):  # none came late
        first = max(first, ends_us.searchsorted(kept.time_us, "right"))
    for end_us, then in _states_at(context, ends_us[first:].tolist()):
        own = memories_of(then, items)
        score = recall_when_due(own, work, end_us + MUST_LAST_US).mean()
        if is_covered(own.stats).all() and score >= work.goal:
            return Completion(True, end_us, 0)
    # A new model, a new date or other answers may have raised the score since.
    score = recall_when_due(table, work, max(context.at_us, times_us[-1] + MUST_LAST_US)).mean()
    return Completion(bool(score >= work.goal), int(times_us[-1]), len(times_us))


def _states_at(context: Context, times_us: Sequence[int]) -> Iterator[tuple[int, LoadedLearner]]:
    learner = context.learner
    pending = context.history(times_us[0]) if times_us and learner.is_after(times_us[0]) else None
    for time_us in times_us:
        if pending:
            is_before = pending.columns.events.time_us <= time_us
            [learner] = pending.take(is_before).applied([0])
            pending = pending.take(~is_before)._replace(learners=[learner])
        yield time_us, learner
