"""Where a learner stands on each skill of their courses."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from app.model.summaries import is_mastered, skill_mastery
from app.schedule.intervals.due import due_columns
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.memories.review_stats import ReviewStats, new_review_stats
from app.service.query.mastery import TagMastery
from app.service.schemas import PlanningQuery, TimeOut, about
from app.service.state.context import Context

_Status = Literal["learnt", "learning", "skipped", "locked", "new"]


@dataclass
class Skill:
    tag: str
    label: str | None
    status: Annotated[_Status, about("`skipped` is by a placement test.")]
    mastery: Annotated[TagMastery, about("The chance of answering a fresh question.")]
    due_at: TimeOut | None


@dataclass
class Skills:
    skills: Annotated[list[Skill], about("In course order, and then others that were begun.")]
    locked: Annotated[dict[str, list[str]], about("Lessons too, each with all that it requires.")]


def list_skills(context: Context, query: PlanningQuery) -> Skills:
    syllabus, study = context.syllabus(query.tag), context.to_study(query.tag)
    table, opens_with = study.table, syllabus.opens_with
    held, units = syllabus.find(table.items.id)
    stats = new_review_stats(len(syllabus.track))
    stats.put(units, table.stats.take(held))
    is_waiting = ~(stats["seen"] | study.skipped)
    is_locked = study.locks.locked & (opens_with.count_by_end(is_waiting, len(syllabus.tags)) > 0)
    cases = [study.skipped, opens_with.any_by_start(is_locked, len(stats))]
    rows = np.flatnonzero(syllabus.wanted & (syllabus.units.id < 0))
    unbegun = np.select(cases, ["skipped", "locked"], "new")[rows]
    skills = _described(context, syllabus.units.take(rows), stats.take(rows), unbegun)
    locked = syllabus.names(is_locked)
    if context.by_token:
        locked = sorted(context.own_tags().intersection(locked))
    else:
        is_begun = table.stats["is_skill"] & table.stats["seen"] & study.wanted
        others = table.take(np.setdiff1d(np.flatnonzero(is_begun), held))
        skills += _described(context, others.items, others.stats, "new")
    return Skills(skills, {tag: [*table.policies.requires[tag]] for tag in locked})


def _described(
    context: Context, skills: ItemColumns, stats: ReviewStats, unbegun: ArrayLike
) -> list[Skill]:
    table, names = context.learner.table, skills.name.tolist()
    cases = [stats["longest_passed_gap_us"] > 0, stats["seen"]]
    status = np.select(cases, ["learnt", "learning"], unbegun).tolist()
    asked = table.policies.skills, context.at_us, context.learner.policy().quiz_type
    found = skill_mastery(table.model, context.learner.state, names, *asked)
    mastery = [TagMastery(*estimate, is_mastered(estimate)) for estimate in found]
    return list(map(Skill, names, skills.label, status, mastery, due_columns(stats)[0]))
