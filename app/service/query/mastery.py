"""Mastery of a tag: the chance of answering a question drawn from it, now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from app.model.doubt import Doubt, Groups
from app.model.items import Items
from app.model.kernels.compiled import Floats
from app.model.summaries import MUST_LAST_US, is_mastered, mean_recalls
from app.schedule.memories.memory_table import ItemColumns
from app.service.schemas import Estimate, about
from app.service.state.context import Context


@dataclass
class TagMastery(Estimate):
    mastered: Annotated[
        bool, about("85% or more, with the interval above 65%; for cards, also 80% a day later.")
    ]


class TagQuestions(NamedTuple):
    """What questions on some tags are drawn from: a fresh one for a skill, or the tag's items."""

    tags: list[str]
    items: ItemColumns  # each once, by id
    groups: Groups  # by tag
    effects: Items

    @classmethod
    def of(cls, context: Context, tags: Sequence[str]) -> "TagQuestions":
        model, skills = context.learner.table.model, context.learner.table.policies.skills
        courses = {tag: context.course([tag]) for tag in tags if tag not in skills}
        courses = {tag: items for tag, items in courses.items() if len(items.id)}
        fresh = ItemColumns.fresh(tag for tag in tags if tag not in courses)
        listed = ItemColumns.joined([fresh, *courses.values()])
        keys = np.append(np.arange(-len(fresh.id), 0), listed.id[len(fresh.id) :])
        _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        sizes = [0, *[1] * len(fresh.id), *(len(items.id) for items in courses.values())]
        items, groups = listed.take(first), Groups(np.cumsum(sizes), rows)
        effects = model.items.look_up(items.catalog(skills))
        return cls([*fresh.name, *courses], items, groups, effects)

    def mastery(self, context: Context) -> tuple[dict[str, TagMastery], Floats]:
        """By tag, and the recall of each item."""
        if not self.tags:
            return {}, np.empty(0)
        asked, at_us = context.learner.table.of_items(self.items), context.at_us
        recall = asked.recall(curves := asked.present_curves(self.effects), at_us)
        state = context.learner.state
        doubt = Doubt.of_items(asked.model, state, self.effects, asked.states, at_us)
        means, later = mean_recalls(doubt, recall, self.groups), recall
        if any(map(is_mastered, means)):
            later = np.where(self.items.id < 0, 1, asked.recall(curves, at_us + MUST_LAST_US))
        lasting = (self.groups.sums(later) / np.diff(self.groups.start)).tolist()
        found = sorted(zip(self.tags, means, lasting, strict=True))
        return {tag: TagMastery(*own, is_mastered(own, kept)) for tag, own, kept in found}, recall
