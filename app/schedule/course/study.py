"""All that a learner could study at one moment: their cards and skills, and the next new ones."""

from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import kernel
from app.model.predict import scheduled_curves
from app.schedule.course.locks import Locks, locks_of
from app.schedule.course.placed import in_any_order, skipped_units, with_checks
from app.schedule.course.skills import with_skills
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import STRENGTH_RECALL, MemoryTable
from app.schedule.memories.review_stats import Reason, ReviewStats
from app.schedule.policies.rules import Mask, Rows

_NO_ROWS, _NO_TAGS = np.empty(0, np.intp), np.empty(0, bool)


class Study(NamedTuple):
    """The rest are of the table's rows."""

    table: MemoryTable
    wanted: Mask
    new: Rows  # in the order in which they are to be met
    locked: Rows = _NO_ROWS  # new ones that are held back, but set the pace for a deadline
    checks: Rows = _NO_ROWS  # those of the new that a placement test skipped
    in_the_way: Rows = _NO_ROWS  # of something new, so they are practised daily, due or not
    locks: Locks = Locks(_NO_TAGS, _NO_TAGS)
    is_locked: bool = False  # some course has nothing new to give until a lock opens
    is_spare: bool = False  # the new ones are only checks, which no deadline calls for
    skipped: Mask = _NO_TAGS  # by the syllabus's units


def to_study(table: MemoryTable, syllabus: Syllabus, day_start_us: int, now_us: int) -> Study:
    """For a table of one learner's memories."""
    table = with_skills(table, syllabus.skills, day_start_us)  # budgets count the questions' time
    if not (count := len(syllabus.track)):
        return Study(table, syllabus.wants(table.items), _NO_ROWS)

    rows, units = syllabus.find(table.items.id)
    skipped, track = np.zeros(count, bool), syllabus.track
    if is_placed := table.stats["placed"].any():
        skipped, track = skipped_units(syllabus, units, table.stats.take(rows))
    row, unmet, met_today = _places(table.stats, rows, units, track, day_start_us)
    unmet &= syllabus.wanted
    study = Study(table, _NO_TAGS, _NO_ROWS)
    is_open, locked = unmet & ~skipped, np.zeros(count, bool)
    if is_placed and (assigned := table.learners[0].assigned):  # all of which is to be asked
        was_asked = (row >= 0) & table.stats["placed"][row]
        is_open |= unmet & ~was_asked & syllabus.having(frozenset(assigned))
    if syllabus.tags:
        locks = locks_of(syllabus, table, row, skipped, now_us)
        locked = is_open & syllabus.opens_with.any_by_start(locks.locked, count)
        is_open &= ~locked
        has_locked, has_open = (np.bincount(track, each) > 0 for each in (locked, is_open))
        is_stuck = (has_locked & ~has_open).any()
        study = study._replace(locks=locks, is_locked=bool(is_stuck))
    if study.is_locked:
        held = row[syllabus.has.any_by_start(locks.in_the_way, count) & (row >= 0)]
        study = study._replace(in_the_way=held[_needs_practice(table.take(held), now_us)])

    is_needed = syllabus.having(table.policies.needed_by_deadlines(table.learners[0], now_us))
    new = _next_units(table, syllabus, track, is_open, is_needed, met_today)
    if is_placed:
        stats, spare = table.stats.take(rows), np.flatnonzero(unmet & ~is_open & ~locked)
        since = stats["first_event_us"] >= stats["created_us"][stats["placed"]].min(initial=now_us)
        checked, met = np.bincount(~skipped[units[stats["seen"] & since]], minlength=2).tolist()
        new = with_checks(new, spare, syllabus.units.id, met, checked)
        if study.is_locked:  # the trouble may lie in a skill that the one in the way builds on
            below = syllabus.requires.count_by_end(locks.in_the_way, len(syllabus.tags)) > 0
            spare = spare[
                (syllabus.has.any_by_start(below, count) & (syllabus.units.id < 0))[spare]
            ]
        if not len(new):
            new = in_any_order(spare, syllabus.units.id)[: _largest_cap(table)]
            study = study._replace(is_spare=True)
    held_back = (locked & is_needed).nonzero()[0]
    missing = np.concatenate([new, held_back])
    if len(missing := missing[row[missing] < 0]):
        row[missing] = len(table) + np.arange(len(missing))
        items = syllabus.units.take(missing)
        unseen = MemoryTable.unseen(table.model, table.policies, table.learners, items)
        unseen.stats["is_skill"] = items.id < 0
        table = table.joined(unseen)
    wanted = syllabus.wants(table.items)
    return study._replace(
        table=table,
        wanted=wanted,
        new=row[new],
        locked=row[held_back],
        checks=row[new[skipped[new]]],
        skipped=skipped,
    )


def _needs_practice(table: MemoryTable, now_us: int) -> Mask:
    """A lesson can go on while a card rests, but there is no way round a skill."""
    stats, recall = table.stats, table.recall(scheduled_curves(table.states), now_us)
    rests = (stats["reason"] == Reason.RESTING) & ~stats["is_skill"]
    needs: Mask = stats["seen"] & ~stats["suspended"] & ~rests & (recall < STRENGTH_RECALL)
    return needs


def _largest_cap(table: MemoryTable) -> int:
    learner, policies = table.learners[0], table.policies
    tags = None, *policies.tags_setting("new_per_day", learner)
    return max(policies.policy(learner, tag).new_per_day for tag in tags)


def _next_units(
    table: MemoryTable,
    syllabus: Syllabus,
    track: Rows,
    is_open: Mask,
    is_needed: Mask,
    met_today: Rows,
) -> Rows:
    """Enough to fill every cap, from each track in turn, and all that set a deadline's pace."""
    # A sibling that is being reviewed may keep a group out, so there are some to spare.
    most = _largest_cap(table) * (2 if syllabus.units.group.any() else 1)
    limits = is_needed, syllabus.leads_group, syllabus.cap, most
    units = _first_under_caps(is_open.nonzero()[0], track, *limits)
    if not track[-1]:
        return units
    own = track[units]
    turn = met_today[own] + np.arange(len(units)) - own.searchsorted(own)
    in_turn = units[np.lexsort((syllabus.places[units], turn))]
    return _first_under_caps(in_turn, np.zeros_like(track), *limits)


@kernel
def _places(
    stats: ReviewStats, rows: Rows, units: Rows, track: Rows, day_start_us: int
) -> tuple[Rows, Mask, Rows]:
    """Each unit's row or -1, whether it is still to be met, and how many each track had today."""
    row, unmet = np.full(len(track), -1), np.ones(len(track), np.bool_)
    met_today = np.zeros(track[-1] + 1, np.intp)
    for n, unit in enumerate(units):
        own, row[unit] = stats[rows[n]], rows[n]
        unmet[unit] = not (own.seen or own.pinned or own.suspended)
        met_today[track[unit]] += own.seen and own.first_event_us >= day_start_us
    return row, unmet, met_today


@kernel
def _first_under_caps(
    units: Rows, track: Rows, is_needed: Mask, counts: Mask, cap: Rows, most: int
) -> Rows:
    """Of each track."""
    taken, kept, count = np.zeros(cap.max() + 1, np.intp), np.empty_like(units), 0
    for n, unit in enumerate(units):
        if n and track[unit] != track[units[n - 1]]:
            taken[:] = 0
        if taken[cap[unit]] < most or is_needed[unit]:
            kept[count], count = unit, count + 1
            taken[cap[unit]] += counts[unit]
    return kept[:count]
