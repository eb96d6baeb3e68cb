"""Which tags are still held back by what they require."""

from typing import NamedTuple

import numpy as np

from app.model.doubt import Doubt, Groups
from app.model.predict import scheduled_curves
from app.model.summaries import MUST_LAST_US, is_mastered, mean_recalls
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.rules import Mask, Rows

_PLACED_OUT_SHARE = 0.8
# A skill that was learnt by a run of right answers must also be this likely to be answered now.
# Simulated students learnt a fifth less if it had to be `mastered`, since few then got far.
LEAST_SKILL_RECALL = 0.6


class Locks(NamedTuple):
    """By a course's tags."""

    locked: Mask
    in_the_way: Mask  # required by one that is locked, and itself open


def locks_of(
    syllabus: Syllabus, table: MemoryTable, row: Rows, skipped: Mask, now_us: int
) -> Locks:
    """`row` is each unit's in the table, or -1. A tag that was begun stays open."""
    count, has, requires = len(syllabus.tags), syllabus.has, syllabus.requires
    held, is_skill = row >= 0, syllabus.units.id < 0
    begun, done = np.zeros(len(row), bool), skipped.copy()
    begun[held] = table.stats["seen"][row[held]] | table.stats["pinned"][row[held]]
    done[held] |= table.stats["suspended"][row[held]]
    closed = syllabus.opens_with.count_by_end(begun, count) == 0
    matters = requires.count_by_end(closed, count) > 0

    if len(asked := np.flatnonzero(begun & is_skill & has.any_by_start(matters, len(row)))):
        skills = table.take(row[asked])
        is_learnt = skills.stats["longest_passed_gap_us"] > 0
        recall = skills.recall(scheduled_curves(skills.states), now_us)
        done[asked] = is_learnt & (recall >= LEAST_SKILL_RECALL)
    unmet = has.count_by_end(is_skill & ~done, count) > 0
    cards, left = (has.count_by_end(mask, count) for mask in (~is_skill, ~is_skill & ~done))
    is_lesson = left > (1 - _PLACED_OUT_SHARE) * cards
    for tag in np.flatnonzero(matters & is_lesson & ~unmet & (has.count_by_end(held, count) > 0)):
        units = has.start[has.end == tag]
        units = units[~(done | is_skill)[units]]
        is_lesson[tag] = not _is_mastered(syllabus, table, units, now_us)
    unmet |= is_lesson
    locked = closed & requires.any_by_start(unmet, count)
    return Locks(locked, unmet & ~locked & (requires.count_by_end(locked, count) > 0))


def _is_mastered(syllabus: Syllabus, table: MemoryTable, units: Rows, now_us: int) -> bool:
    """As the learner's mastery of a lesson is reported, unseen cards included."""
    cards = table.of_items(syllabus.units.take(units))
    curves = cards.present_curves()
    recall, lasting = (cards.recall(curves, at_us) for at_us in (now_us, now_us + MUST_LAST_US))
    doubt = Doubt.of(table.model, table.learners[0].state, cards.catalog, cards.states, now_us)
    [mastery] = mean_recalls(doubt, recall, Groups.whole(len(units)))
    return bool(is_mastered(mastery, float(lasting.mean())))
