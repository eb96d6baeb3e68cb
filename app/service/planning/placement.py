"""The next question of a placement test."""

from dataclasses import dataclass
from threading import Lock
from typing import Annotated, Self
from zlib import crc32

import numpy as np
from cachetools import LRUCache, cached
from pydantic import Field, model_validator

from app.errors import NotFoundError
from app.events.event import STUDY
from app.events.fields import FieldError, Name
from app.schedule.course.edges import Stages, stages_of
from app.schedule.course.placement import Exam, next_step
from app.schedule.memories.memory_table import ItemColumns
from app.service.planning.exam import named_items
from app.service.schemas import Estimate, PlanningQuery, TimeOut, about
from app.service.state.catalog import MOST_COURSE_ITEMS
from app.service.state.context import QUICK_PAGE, Context


class PlacementQuery(PlanningQuery):
    item: list[Name] = Field([], max_length=1000, description="In place of `tag`. Repeat it.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")

    @model_validator(mode="after")
    def _names_a_test(self) -> Self:
        if bool(self.tag) == bool(self.item):
            raise FieldError("tag", "give either this or `item`")
        if self.quiz_type == STUDY:
            raise FieldError("quiz_type", "must be one that tests")
        return self


@dataclass
class Placement:
    at: TimeOut
    item: Annotated[str | None, about("To ask next. Null once all have been answered.")]
    label: str | None
    quiz_type: str
    score: Annotated[Estimate, about("The share of all the items that they would get right.")]
    done: Annotated[bool, about("Whether another answer would add little.")]
    model_version: int


def placement(context: Context, query: PlacementQuery) -> Placement:
    table, version = context.learner.table, context.learner.configuration.version
    items = context.course(query.tag) if query.tag else named_items(context, query.item)
    if not len(items.id):
        raise NotFoundError("tag: no item has it")
    policy = context.learner.policy(min(query.tag, default=None))
    quiz_type, seed = query.quiz_type or policy.quiz_type, crc32(query.user.encode())
    stages = _kept_stages(context, items)[1] if query.tag else _stages(context, items)
    exam = Exam(items, stages, query.tag, quiz_type)
    row, score, done = next_step(table, exam, context.at_us, seed)
    name = label = None
    if row is not None:
        name, [label] = items.name[row], context.labels(items.take(np.array([row])))
    if name and query.item:  # as it was given, which may be a name that has been merged into it
        named = context.service.shared.catalog.named(query.item)
        name = next(given for given, item in named.items() if item.name == name)
    return Placement(context.at_us, name, label, quiz_type, Estimate(*score), done, version)


def _stages(context: Context, items: ItemColumns) -> Stages:
    policies = context.learner.table.policies
    context.require_time(len(items.id) + len(policies.requires) > QUICK_PAGE)
    return stages_of(items, policies)


@cached(
    LRUCache(2 * MOST_COURSE_ITEMS, lambda entry: 1000 + len(entry[0].id)),
    key=lambda context, course: (context.learner.configuration.number, id(course)),
    lock=Lock(),
)
def _kept_stages(context: Context, course: ItemColumns) -> tuple[ItemColumns, Stages]:
    """With the course, so that no other can be given its id while the entry lasts."""
    return course, _stages(context, course)
