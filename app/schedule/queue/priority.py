"""Which work comes first, and how long each piece should take."""

import math

import numpy as np

from app.model.kernels.compiled import Records, kernel
from app.model.log import MICROSECONDS_PER_DAY, Catalog
from app.model.predict import CURVE_SIZE, present_curves, recall_at, scheduled_curves
from app.model.records import MEMORY
from app.model.replay import as_records
from app.schedule.intervals.deadline import LEAST_GAIN, is_eve, last_review_gain
from app.schedule.intervals.policy_curves import PolicyCurves
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import (
    LEECH_SCORE,
    NEVER_US,
    OVERNIGHT_US,
    ReviewStats,
    scatter,
)
from app.schedule.policies.policy import Costs, Policy
from app.schedule.policies.rules import Rows, Rules
from app.schedule.queue.allocate import Candidates, Tier
from app.schedule.queue.budgets import RANKING_US, DailyBudgets
from app.schedule.queue.run_up import can_wait, new_items_needed, rules_with_prerequisites
from app.schedule.worth.reading import Reviews, new_item_worth, review_worth
from app.schedule.worth.tables import tables_of

# A learner's due reviews all go before new items until they have made this many spaced ones. The
# share then falls quickly. Without reviews on time the model cannot learn how fast they forget,
# and a simulated student who forgets fast ends up knowing a third less.
TRUSTED_REVIEWS = 400


def by_priority(
    table: MemoryTable, budgets: DailyBudgets, candidates: Candidates, waiting: Rows
) -> Candidates:
    """By when they are offered; then retries, each deadline's work in turn, and the rest.

    Within each, by tier and then by worth. New items keep the order in which they are given, and
    those `waiting` for a sibling or a lock only set the pace.
    """
    now_us, rows = budgets.now_us, candidates["row"]
    rules = rules_with_prerequisites(table, budgets)
    by_policy = _by_nearest_deadline(rules, rows, now_us)
    nearest_us = min((each.deadline_after(now_us) or NEVER_US for each, _ in by_policy), default=0)
    is_new, deadline_us = candidates["is_new"], candidates["deadline_us"]
    is_skill = table.stats["is_skill"][rows]
    for policy, own in by_policy:
        deadline_us[own] = policy.deadline_after(now_us) or NEVER_US
        costs, old, new = budgets.pace.costs(policy.costs), own[~is_new[own]], own[is_new[own]]
        skill_costs = budgets.pace.costs(policy.costs, of_skills=True)
        new_worth, spaced = -math.inf, math.inf
        if len(new):
            [tags] = table.items.take(rows[new[:1]]).catalog().tags
            new_worth, known = _new_worth(table, policy, costs, tags, now_us)
            seconds = budgets.pace.first_sight_seconds(costs, known)
            candidates["seconds"][new] = np.where(is_skill[new], sum(skill_costs), seconds)
            if not _is_eve(policy, now_us):
                spaced = _spaced_reviews(as_records(table.states, MEMORY))
        for of_kind, own_costs in (old[~is_skill[old]], costs), (old[is_skill[old]], skill_costs):
            if len(of_kind):
                _weigh_reviews(table, policy, own_costs, candidates, of_kind, now_us)
        _place_reviews(candidates, old, table.stats, new_worth, spaced, budgets.bounds_us[0])
        if policy.deadline_after(now_us) and len(new := new[candidates["tier"][new] == Tier.NEW]):
            cover = rules.covers[rules.policies.index(policy)]
            needed = new[new_items_needed(table, budgets, policy, cover, rows[new], waiting)]
            candidates["tier"][needed] = Tier.NEEDED
            if not can_wait(budgets, policy, len(new), nearest_us):
                deadline_us[needed] = nearest_us
    tier = candidates["tier"]
    deadline_us[tier == Tier.SPARE] = NEVER_US
    keys = -candidates["worth"], tier, deadline_us, tier != Tier.RETRY, candidates["offered_us"]
    return candidates.take(np.lexsort(keys))


def _by_nearest_deadline(rules: Rules, rows: Rows, now_us: int) -> list[tuple[Policy, Rows]]:
    """Each policy, with the positions in `rows` for which none has a nearer deadline."""
    policies, covers = rules
    if len(policies) == 1:
        return [(policies[0], np.arange(len(rows)))]
    order = np.argsort(
        [each.deadline_after(now_us) or NEVER_US for each in policies], kind="stable"
    )
    ruling = order[covers[:, rows][order].argmax(axis=0)]
    return [(policies[n], np.flatnonzero(ruling == n)) for n in np.unique(ruling)]


def _is_eve(policy: Policy, now_us: int) -> bool:
    return is_eve(policy.deadline_after(now_us) or NEVER_US, now_us)


def _weigh_reviews(
    table: MemoryTable, policy: Policy, costs: Costs, candidates: Candidates, own: Rows, now_us: int
) -> None:
    """On a deadline's eve, worth is the recall on the date that a second adds."""
    rows, at_us = candidates["row"][own], candidates["offered_us"][own]
    reviews = Reviews(table.states, rows, at_us // RANKING_US * RANKING_US)
    worth, seconds = review_worth(table.model, reviews, policy.quiz_type, costs)
    if deadline_us := policy.deadline_after(now_us):
        stats, curves = table.stats.take(rows), scheduled_curves(table.states.take(rows, axis=0))
        memories = PolicyCurves(table.model, policy, curves, stats)
        lead_days = (deadline_us - now_us) / MICROSECONDS_PER_DAY
        gain = last_review_gain(memories, memories.days_to(deadline_us), lead_days)
        is_early = (stats["due_us"] > at_us) & (candidates["tier"][own] == Tier.REVIEW)
        candidates["tier"][own[is_early & (gain < LEAST_GAIN)]] = Tier.SPARE
        worth = gain / seconds if is_eve(deadline_us, now_us) else worth
    candidates["worth"][own], candidates["seconds"][own] = worth, seconds


def _new_worth(
    table: MemoryTable, policy: Policy, costs: Costs, tags: tuple[str, ...], now_us: int
) -> tuple[float, float]:
    """For an item with these tags and of no known difficulty, with its chance on first sight."""
    model, firsts = table.model, tables_of(table.model).first_memories.copy()
    catalog = Catalog(np.full(len(firsts), -1), [tags] * len(firsts), table.policies.skills)
    curves = firsts[:, -CURVE_SIZE:] = present_curves(
        model, table.learners[0].state, catalog, firsts
    )
    if policy.deadline is None or not _is_eve(policy, now_us):
        return new_item_worth(model, firsts, costs)
    left_us = policy.deadline - now_us  # the two that are seen were answered at time 0
    times_us = np.array([left_us, left_us, policy.deadline])
    passed, missed, known = recall_at(model, curves, times_us, policy.quiz_type).tolist()
    return (known * passed + (1 - known) * missed - known) / sum(costs), known


@kernel
def _spaced_reviews(memories: Records) -> float:
    spaced = 1.0
    for memory in memories:
        spaced += memory.reviews
    return spaced


@kernel
def _place_reviews(
    candidates: Candidates,
    own: Rows,
    all_stats: ReviewStats,
    new_worth: float,
    spaced: float,
    day_start_us: int,
) -> None:
    for n in own:
        review, stats = candidates[n], all_stats[candidates[n].row]
        luck = stats.fuzz or scatter(stats.last_event_us, stats.reviews)  # alone, it has no fuzz
        # A new item's worth counts on its first review, so that must not wait for other new ones.
        is_first = stats.last_event_us - stats.first_event_us < OVERNIGHT_US
        is_drawn = abs(luck) < (TRUSTED_REVIEWS / spaced) ** 2
        is_on_time = stats.pinned or stats.is_skill or is_first or is_drawn
        if stats.missed and stats.last_event_us >= day_start_us:
            review.tier = Tier.RETRY
        elif stats.missed and stats.leech_score < LEECH_SCORE:
            review.tier = Tier.UNFINISHED
        elif review.tier == Tier.REVIEW and review.worth <= new_worth:
            review.tier = Tier.REVIEW if is_on_time and review.is_due else Tier.CAN_WAIT
