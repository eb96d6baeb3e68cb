"""Probes: items drawn at random from those that a user has seen, alike in every arm.

Nothing here reads a due time, a prediction or the user's policy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from app.events.fields import Name
from app.experiments.draws import shuffle_keys
from app.schedule.course.asking import item_and_skill
from app.schedule.course.study import Study
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.skill_stats import skill_id
from app.schedule.policies.rules import Mask, Rows
from app.service.schemas import PlanTime, Strict, about
from app.service.state.context import Context
from app.service.state.courses import still_studied


class ProbeQuery(Strict):
    user: Name
    at: PlanTime | None = Field(None, description="Default: now.")


@dataclass
class Probe:
    item: Annotated[str | None, about("Ask it next, and post the answer with `probe: true`.")]
    label: str | None
    skill: Annotated[str | None, about("If the item is a question, the skill that it tests.")]
    left_today: Annotated[int, about("This one included.")]
    empty_reason: Literal["no_experiment", "used_up", "no_items"] | None


def may_be_probed(table: MemoryTable, profile: Mapping[str, Any]) -> Mask:
    """All that one user has seen, but for what the app may no longer be able to show them."""
    seen: Mask = table.stats["seen"] & ~table.stats["suspended"] & ~table.stats["is_question"]
    return seen & still_studied(table.items, profile)


def _today(context: Context) -> tuple[int, np.ndarray, int]:
    """When the user's day began, their answers since, and how many more probes it allows."""
    learner, start_us = context.learner, int(context.clock.bounds_us(context.at_us, 1)[0])
    answers = learner.pace.answers[learner.pace.answers["time_us"] >= start_us]
    daily = max(learner.configuration.experiments[name].probes_per_day for name in learner.arms)
    return start_us, answers, max(0, daily - int(answers["probe"].sum()))


def drawn_probes(context: Context, table: MemoryTable) -> Rows:
    """The rows of a member's table that are still to be probed today, in order."""
    start_us, answers, left = _today(context)
    if not left:
        return np.empty(0, np.intp)
    ids, stats = table.items.id, table.stats
    pool = may_be_probed(table, context.learner.profile)
    probed = np.isin(ids, answers["item_id"][answers["probe"]])
    skills = table.policies.skills.intersection(chain.from_iterable(table.items.tags[probed]))
    rows = np.flatnonzero(pool & ~probed & ~np.isin(ids, [*map(skill_id, skills)]))
    # Today's new items go last, so that meeting one does not change a probe that is waiting.
    keys = shuffle_keys(context.learner.user.name, start_us, ids[rows]) >> np.uint64(1)
    keys[stats["first_event_us"][rows] >= start_us] += np.uint64(2**63)
    first = np.argpartition(keys, left)[:left] if left < len(rows) else np.arange(len(rows))
    return rows[first[keys[first].argsort()]]


def probes_to_queue(context: Context, study: Study) -> Rows:
    """Less those that were answered today as ordinary reviews.

    Otherwise an app that knows nothing of probes would be offered the same item for ever.
    """
    table, rows = study.table, drawn_probes(context, study.table)
    if len(rows):
        start_us, stats = _today(context)[0], table.stats.take(rows)
        rows = rows[stats["last_event_us"] < np.maximum(stats["first_event_us"] + 1, start_us)]
    return rows[study.wanted[rows]]


def next_probe(context: Context, _: ProbeQuery) -> Probe:
    if not context.learner.arms:
        return Probe(None, None, None, 0, "no_experiment")
    study = context.to_study()
    if not len(rows := drawn_probes(context, study.table)):
        return Probe(None, None, None, 0, "no_items" if _today(context)[2] else "used_up")
    asked = context.asking(at_random=True).items(study, rows[:1], context.at_us)
    [item], [skill] = item_and_skill(study.table.items.take(rows[:1]), asked)
    return Probe(item, context.labels(asked)[0], skill, len(rows), None)
