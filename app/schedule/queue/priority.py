"""Which work comes first, and how long each piece should take."""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, Records, kernel
from app.model.log import MICROSECONDS_PER_DAY, Catalog
from app.model.predict import CURVE_SIZE, present_curves, recall_at, scheduled_curves
from app.model.records import MEMORY
from app.model.replay import as_records
from app.schedule.intervals.deadline import LEAST_GAIN, is_eve, last_review_gain
from app.schedule.intervals.policy_curves import PolicyCurves
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import NEVER_US, ReviewStats, is_leech, scatter
from app.schedule.policies.policy import Costs, Policy
from app.schedule.policies.rules import Mask, Rows
from app.schedule.queue.allocate import CANDIDATE, Candidates
from app.schedule.queue.budgets import RANKING_US, DailyBudgets
from app.schedule.queue.run_up import can_wait, new_items_needed
from app.schedule.worth.reading import Reviews, new_item_worth, review_worth
from app.schedule.worth.tables import tables_of

# A new item's worth rests on the model's furthest guesses, and too many cost more than too few.
NEW_ITEM_SHARE = 0.75
# A learner's due reviews all go before new items until they have made this many spaced ones. The
# share then falls quickly. Without reviews on time, the model cannot learn how fast they forget.
TRUSTED_REVIEWS = 100
_FIRST = 100.0  # above any score
_UNFINISHED = _FIRST / 2  # added for a miss whose sitting ended before its retry


def by_priority(
    table: MemoryTable,
    budgets: DailyBudgets,
    reviews: Rows,
    offered_us: NDArray[np.int64],
    new: Rows,
    waiting: Rows,
) -> Candidates:
    """Of what is on offer now, today's misses, then work for each deadline in turn, then the rest.

    Within each, what is worth the most for a minute comes first. New items are all worth the same,
    and keep the order of the course; those `waiting` for a sibling only set the pace. Reviews that
    are offered later follow by time.
    """
    now_us, count = budgets.now_us, len(reviews)
    rows = np.concatenate([reviews, new[table.items.id[new].argsort()]]) if len(new) else reviews
    candidates = _candidates(table.stats, table.items.group, rows, offered_us, now_us)
    score, deadline_us = np.empty(len(rows)), np.empty(len(rows), np.int64)
    seconds, at_us = candidates["seconds"], candidates["offered_us"]

    by_policy = _by_nearest_deadline(table, rows, now_us)
    nearest_us = min((each.deadline_after(now_us) or NEVER_US for each, _ in by_policy), default=0)
    for policy, own in by_policy:
        deadline_us[own] = policy.deadline_after(now_us) or NEVER_US
        costs, split = budgets.pace.costs(policy.costs), own.searchsorted(count)
        old, fresh = own[:split], own[split:]
        asked = Reviews(table.states, rows[old], at_us[old] // RANKING_US * RANKING_US)
        score[old], seconds[old], is_spare = _review_scores(table, policy, costs, asked, now_us)
        deadline_us[old[is_spare]] = NEVER_US
        if len(fresh):
            first_tags = table.items.first_tags[rows[fresh[0]]]
            floor, known = _new_score(table, policy, costs, first_tags, now_us)
            score[fresh], seconds[fresh] = floor, budgets.pace.first_sight_seconds(costs, known)
            if not _is_eve(policy, now_us):
                memories = as_records(table.states, MEMORY)
                _keep_on_time(score, old, floor, candidates, table.stats, memories)
            needed = fresh[new_items_needed(table, budgets, policy, rows[fresh], waiting)]
            if len(needed):
                score[needed], candidates["is_needed"][needed] = _FIRST, True
                if not can_wait(budgets, policy, len(fresh), nearest_us):
                    deadline_us[needed] = nearest_us

    _put_retries_first(deadline_us, table.stats, rows, budgets.bounds_us[0])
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


def _is_eve(policy: Policy, now_us: int) -> bool:
    return is_eve(policy.deadline_after(now_us) or NEVER_US, now_us)


def _review_scores(
    table: MemoryTable, policy: Policy, costs: Costs, reviews: Reviews, now_us: int
) -> tuple[Floats, Floats, Mask]:
    """With the expected seconds, and which are early for a deadline but add next to nothing.

    On a deadline's eve, a score is the recall on the date for a second.
    """
    score, seconds = review_worth(table.model, reviews, policy.quiz_type, costs)
    score += _UNFINISHED * (table.stats["missed"] & ~is_leech(table.stats))[reviews.rows]
    is_spare = np.zeros(len(score), bool)
    if deadline_us := policy.deadline_after(now_us):
        stats = table.stats.take(reviews.rows)
        curves = scheduled_curves(table.states.take(reviews.rows, axis=0))
        memories = PolicyCurves(table.model, policy, curves, stats)
        lead_days = (deadline_us - now_us) / MICROSECONDS_PER_DAY
        gain = last_review_gain(memories, memories.days_to(deadline_us), lead_days)
        is_spare = (gain < LEAST_GAIN) & (stats["due_us"] > reviews.at_us + RANKING_US)
        score = gain / seconds if is_eve(deadline_us, now_us) else score
    return score - _FIRST * is_spare, seconds, is_spare


def _new_score(
    table: MemoryTable, policy: Policy, costs: Costs, tags: tuple[str, ...], now_us: int
) -> tuple[float, float]:
    """For an item with these tags and of no known difficulty, with its chance on first sight."""
    model, firsts = table.model, tables_of(table.model).first_memories.copy()
    catalog = Catalog(np.full(len(firsts), -1), [tags] * len(firsts))
    curves = firsts[:, -CURVE_SIZE:] = present_curves(
        model, table.learners[0].state, catalog, firsts
    )
    if policy.deadline is None or not _is_eve(policy, now_us):
        log_worth, known = new_item_worth(model, firsts, costs)
        return log_worth + math.log(NEW_ITEM_SHARE), known
    left_us = policy.deadline - now_us  # the two that are seen were answered at time 0
    times_us = np.array([left_us, left_us, policy.deadline])
    passed, missed, known = recall_at(model, curves, times_us, policy.quiz_type).tolist()
    return (known * passed + (1 - known) * missed - known) / sum(costs), known


@kernel
def _candidates(
    stats: ReviewStats,
    group: NDArray[np.int64],
    rows: Rows,
    offered_us: NDArray[np.int64],
    now_us: int,
) -> Candidates:
    """The rows that have no time of offer are new."""
    candidates = np.zeros(len(rows), CANDIDATE)
    for n, row in enumerate(rows):
        candidate, is_new = candidates[n], n >= len(offered_us)
        candidate.row, candidate.group, candidate.due_us = row, group[row], stats[row].due_us
        candidate.is_new = is_new
        candidate.offered_us = now_us if is_new else max(offered_us[n], now_us)
    return candidates


@kernel
def _keep_on_time(
    score: Floats,
    positions: Rows,
    floor: float,
    candidates: Candidates,
    stats: ReviewStats,
    memories: Records,
) -> None:
    """Lift some due reviews just above new items, in their order: a share, and pinned ones."""
    spaced = 1.0
    for memory in memories:
        spaced += memory.reviews
    for n in positions:
        own = stats[candidates[n].row]
        luck = own.fuzz or scatter(own.last_event_us, own.reviews)  # one answered alone has none
        is_kept = own.pinned or abs(luck) < (TRUSTED_REVIEWS / spaced) ** 2
        if is_kept and own.due_us <= candidates[n].offered_us and score[n] <= floor:
            score[n] = floor + 1e-3 / (1 + floor - score[n])


@kernel
def _put_retries_first(
    deadline_us: NDArray[np.int64], stats: ReviewStats, rows: Rows, day_start_us: int
) -> None:
    for n, row in enumerate(rows):
        if stats[row].missed and stats[row].last_event_us >= day_start_us:
            deadline_us[n] = 0
