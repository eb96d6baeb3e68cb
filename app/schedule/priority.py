"""Which work comes first, and how long each piece should take."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import recall_at, scheduled_curves
from app.model.records import MEMORY
from app.model.replay import as_records, new_memories
from app.schedule.allocate import CANDIDATE, Candidates
from app.schedule.calendar import Calendar
from app.schedule.memory_table import MemoryTable
from app.schedule.policy import Policy
from app.schedule.review_stats import NEVER_US, ReviewStats
from app.schedule.rules import Rows
from app.schedule.run_up import NEAR_DAYS, new_items_needed
from app.schedule.worth.outcomes import PLAIN_QUIZ
from app.schedule.worth.reading import Reviews, new_item_worth, recall_after_review, review_worth
from app.schedule.worth.tables import tables_of

# A new item's worth rests on the model's furthest guesses, and too many cost more than too few.
NEW_ITEM_SHARE = 0.75
# A learner's due reviews all go before new items until they have made this many spaced ones. The
# share then falls quickly. Without reviews on time, the model cannot learn how fast they forget.
TRUSTED_REVIEWS = 100
_FIRST = 100.0  # above any score


def by_priority(
    table: MemoryTable, calendar: Calendar, reviews: Rows, offered_us: NDArray[np.int64], new: Rows
) -> Candidates:
    """Of what is on offer now, today's misses, then work for each deadline in turn, then the rest.

    Within each, what is worth the most for a minute comes first. New items are all worth the same,
    and keep the order of the course. Reviews that are offered later follow by time.
    """
    now_us, count = calendar.now_us, len(reviews)
    rows = np.concatenate([reviews, new[table.items.id[new].argsort()]]) if len(new) else reviews
    at_us = np.full(len(rows), now_us)
    at_us[:count] = np.maximum(offered_us, now_us)
    candidates, score = np.zeros(len(rows), CANDIDATE), np.empty(len(rows))
    seconds, deadline_us = candidates["seconds"], np.empty(len(rows), np.int64)

    for policy, own in _by_nearest_deadline(table, rows, now_us):
        deadline_us[own] = policy.deadline_after(now_us) or NEVER_US
        old, fresh = np.split(own, [own.searchsorted(count)]) if len(new) else (own, own[:0])
        asked = Reviews(table.states, rows[old], at_us[old])
        score[old], seconds[old] = _review_scores(table, calendar, policy, asked)
        if len(fresh):
            seconds[fresh] = sum(calendar.pace.costs(policy.costs))
            score[fresh] = floor = _new_score(table, calendar, policy, rows[fresh[:1]])
            if not _is_near(policy, now_us):
                raised = old[_is_kept_on_time(table, asked.rows, now_us) & (score[old] <= floor)]
                score[raised] = floor + 1e-3 / (1 + floor - score[raised])  # in the same order
            needed = fresh[: new_items_needed(table, calendar, policy, len(fresh))]
            score[needed], candidates["is_needed"][needed] = _FIRST, True

    day_start_us = calendar.bounds_us[0]
    _fill(candidates, table.stats, table.items.group, rows, count, at_us, deadline_us, day_start_us)
    return candidates.take(np.lexsort((-score, deadline_us, at_us)))


def _by_nearest_deadline(table: MemoryTable, rows: Rows, now_us: int) -> list[tuple[Policy, Rows]]:
    """Each policy, with the positions in `rows` for which none has a nearer deadline."""
    policies, covers = table.rules
    if len(policies) == 1:
        return [(policies[0], np.arange(len(rows)))]
    order = np.argsort(
        [each.deadline_after(now_us) or NEVER_US for each in policies], kind="stable"
    )
    ruling = order[covers[:, rows][order].argmax(axis=0)]
    return [(policies[n], np.flatnonzero(ruling == n)) for n in np.unique(ruling)]


def _is_near(policy: Policy, now_us: int) -> bool:
    left_us = (policy.deadline_after(now_us) or NEVER_US) - now_us
    return left_us <= NEAR_DAYS * MICROSECONDS_PER_DAY


def _review_scores(
    table: MemoryTable, calendar: Calendar, policy: Policy, reviews: Reviews
) -> tuple[Floats, Floats]:
    """With the expected seconds. Near a deadline, a score is the recall then for a second."""
    model, costs = table.model, calendar.pace.costs(policy.costs)
    log_worth, seconds = review_worth(model, reviews, policy.quiz_type, costs)
    if policy.deadline is None or not _is_near(policy, calendar.now_us):
        return log_worth, seconds
    left_days = (policy.deadline - calendar.now_us) / MICROSECONDS_PER_DAY
    curves = scheduled_curves(table.states.take(reviews.rows, axis=0))
    without = recall_at(model, curves, np.full(len(curves), policy.deadline), PLAIN_QUIZ)
    without *= table.stats["seen"][reviews.rows]
    return (recall_after_review(model, reviews, left_days) - without) / seconds, seconds


def _new_score(table: MemoryTable, calendar: Calendar, policy: Policy, row: Rows) -> float:
    """On the same scale, for an item like this one, but of no known difficulty."""
    model, costs, alike = (
        table.model,
        calendar.pace.costs(policy.costs),
        table.items.take(row.repeat(3)),
    )
    states = np.concatenate([tables_of(model).first_memories, new_memories(1)])
    firsts = replace(
        table, owner=np.zeros(3, np.intp), items=alike._replace(id=np.full(3, -1)), states=states
    )
    curves = firsts.present_curves()
    if policy.deadline is None or not _is_near(policy, calendar.now_us):
        states[:, -curves.shape[1] :] = curves
        return new_item_worth(model, states, costs) + math.log(NEW_ITEM_SHARE)
    left_us = policy.deadline - calendar.now_us
    times_us = np.array([left_us, left_us, policy.deadline])
    passed, missed, unseen = recall_at(model, curves, times_us, PLAIN_QUIZ)
    return float((unseen * passed + (1 - unseen) * missed - unseen) / sum(costs))


def _is_kept_on_time(table: MemoryTable, rows: Rows, now_us: int) -> NDArray[np.bool_]:
    """Due reviews that go before new items whatever their worth. So do those an app has set."""
    stats, spaced = table.stats.take(rows), as_records(table.states, MEMORY)["reviews"].sum()
    share = (TRUSTED_REVIEWS / (1 + spaced)) ** 2
    kept: NDArray[np.bool_] = (np.abs(stats["nudge"]) < share) | stats["pinned"]
    return kept & (stats["due_us"] <= now_us)


@kernel
def _fill(
    candidates: Candidates,
    stats: ReviewStats,
    group: NDArray[np.int64],
    rows: Rows,
    review_count: int,
    at_us: NDArray[np.int64],
    deadline_us: NDArray[np.int64],
    day_start_us: int,
) -> None:
    """Today's misses are given a deadline before any other."""
    for n, row in enumerate(rows):
        candidate = candidates[n]
        candidate["row"], candidate["group"] = row, group[row]
        candidate["due_us"] = stats[row]["due_us"]
        candidate["offered_us"], candidate["is_new"] = at_us[n], n >= review_count
        if stats[row]["missed"] and stats[row]["last_event_us"] >= day_start_us:
            deadline_us[n] = 0
