"""A learner's skills as rows of a table, so that they are queued and planned like any memory."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

import numpy as np

from app.model.kernels.compiled import Records, kernel
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import CURVE_SIZE
from app.model.records import MEMORY
from app.model.replay import as_records
from app.model.tags import tag_curves
from app.schedule.course.questions import Ids, QuestionBank
from app.schedule.intervals.due import set_due_times
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import LEECH_SCORE, ReviewStats, scatter
from app.schedule.memories.skill_stats import MOST_MISSES_A_DAY, SKILL_STATS
from app.schedule.policies.rules import Learner, Rows


def skill_stats(learner: Learner) -> Records:
    return np.frombuffer(learner.skill_stats, SKILL_STATS)


def with_skills(table: MemoryTable, skills: ItemColumns, since_us: int) -> MemoryTable:
    """One learner's cards and then their skills. Of questions, only those answered since then."""
    if not table.policies.skills:
        return table
    kept = np.flatnonzero(~table.stats["is_question"] | (table.stats["last_event_us"] >= since_us))
    begun = skills.rows_of(skill_stats(table.learners[0])["id"])
    return table.take(kept).joined(skill_table(table, skills.take(begun)))


def skill_table(table: MemoryTable, skills: ItemColumns) -> MemoryTable:
    """These skills of each of its learners. A due time follows all that is now known of them."""
    model, names, count = table.model, skills.name.tolist(), len(skills.id)
    own = MemoryTable.unseen(model, table.policies, table.learners, skills)
    memories, stats = as_records(own.states, MEMORY), own.stats
    for n, learner in enumerate(table.learners):
        rows = slice(n * count, (n + 1) * count)
        curves = tag_curves(model, learner.state, names, table.policies.skills, lasting=True)
        own.states[rows, -CURVE_SIZE:], kept = curves, skill_stats(learner)
        _fill(memories[rows], stats[rows], skills.id, kept, kept["id"].searchsorted(skills.id))
    set_due_times(model, own.rules, own.states, stats)
    return own


def put_skills_tested(table: MemoryTable, bank: Callable[[], QuestionBank]) -> list[str | None]:
    """Each row's learner has just answered its item. A question's row becomes that of the skill
    that it tested, whose name is returned.
    """
    names: list[str | None] = [None] * len(table)
    questions = np.flatnonzero(table.stats["is_question"]).tolist()
    for tags, alike in groupby(questions, table.items.tags.__getitem__):
        rows, skills = np.array([*alike]), sorted(table.policies.skills.intersection(tags))
        asked = replace(table, learners=[table.learners[n] for n in table.owner[rows]])
        own = skill_table(asked, bank().skills.take(bank().rows_of(skills)))
        stats = own.stats
        gap_start_us = stats["last_event_us"] + stats["earned_us"] - stats["longest_passed_gap_us"]
        tested = np.lexsort((stats["due_us"], -gap_start_us, own.owner))[:: len(skills)]
        table.states[rows] = own.states[tested]
        table.stats.put(rows, stats.take(tested))
        for row, name in zip(rows.tolist(), own.items.name[tested], strict=True):
            names[row] = name
    return names


@kernel
def _fill(
    memories: Records, all_stats: ReviewStats, ids: Ids, skills: Records, places: Rows
) -> None:
    for row, at in enumerate(places):
        memory, stats = memories[row], all_stats[row]
        stats.is_skill = True
        if at == len(skills) or skills[at].id != ids[row]:
            continue
        skill = skills[at]
        stats.known_before, stats.placed = skill.known_before, skill.placed
        stats.seen, stats.reviews, stats.grade = skill.answers > 0, skill.answers, skill.grade
        stats.streak = min(skill.streak, 1)  # a run earns a card its wait, but not a skill
        stats.first_event_us, stats.last_event_us = skill.first_us, skill.last_us
        stats.missed, stats.fuzz = skill.is_open, scatter(ids[row], skill.answers)
        stats.longest_passed_gap_us = skill.gap_days * MICROSECONDS_PER_DAY
        if not skill.streak and skill.misses_today == MOST_MISSES_A_DAY:
            stats.leech_score = LEECH_SCORE + skill.rests - 1
        stats.earned_us = stats.longest_passed_gap_us - (skill.last_us - skill.gap_start_us)
        # Its worth is read as that of a card which has lasted as long, and is as well recalled.
        memory.log_stability = np.log(max(skill.gap_days, 1.0))
        memory.reviews = memory.log_stability
