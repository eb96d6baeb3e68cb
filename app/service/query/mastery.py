"""Mastery of a tag: the chance of answering a question drawn from it, now."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import Annotated

from app.model.doubt import Doubt
from app.model.summaries import is_mastered, mean_recalls
from app.schedule.memories.memory_table import ItemColumns
from app.service.schemas import Estimate, about
from app.service.state.context import Context


@dataclass
class TagMastery(Estimate):
    mastered: Annotated[bool, about("The chance is 85% or more, and its interval is above 65%.")]


def tag_mastery(context: Context, tags: Sequence[str]) -> dict[str, TagMastery]:
    """The question is a fresh one for a skill, and otherwise any of the tag's items."""
    if not tags:
        return {}
    table, at_us = context.learner.table, _steady_now_us(context)
    courses = {tag: context.course([tag]) for tag in tags if tag not in table.policies.skills}
    courses = {tag: items for tag, items in courses.items() if len(items.id)}
    fresh = [tag for tag in tags if tag not in courses]
    asked = table.of_items(ItemColumns.joined([*courses.values(), ItemColumns.fresh(fresh)]))
    sizes = [*(len(items.id) for items in courses.values()), *[1] * len(fresh)]
    groups = list(starmap(range, pairwise(accumulate(sizes, initial=0))))

    recall = asked.recall(asked.present_curves(), at_us)
    doubt = Doubt.of(table.model, context.learner.state, asked.catalog, asked.states, at_us)
    found = dict(zip([*courses, *fresh], mean_recalls(doubt, recall, groups), strict=True))
    return {tag: TagMastery(*found[tag], is_mastered(found[tag])) for tag in tags}


def _steady_now_us(context: Context) -> int:
    """To a thousandth of the time since their last event, so that asking twice agrees."""
    idle_us = context.at_us - (context.learner.last_event_us or 0)
    return context.at_us - idle_us % (1 << max(idle_us.bit_length() - 10, 0))
