"""How much work is coming."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from app.events.fields import FieldError
from app.schedule.course.asking import item_and_skill
from app.schedule.plans.forecast import Workload
from app.schedule.plans.plan import Plan, Work
from app.schedule.queue.queue import allocate_days
from app.service.schemas import PlanningQuery, TimeOut, about
from app.service.state.context import Context

_MOST_DAYS_WITH_ITEMS = 31


class ForecastQuery(PlanningQuery):
    days: int = Field(30, ge=1, le=366)
    plan: bool = Field(False, description="Play the days out, with repeats and new items.")
    items: bool = Field(False, description="With `plan`, list each day's items, for use offline.")

    @model_validator(mode="after")
    def _can_list_items(self) -> Self:
        if self.items and not (self.plan and self.days <= _MOST_DAYS_WITH_ITEMS):
            raise FieldError("items", f"needs `plan=true` and at most {_MOST_DAYS_WITH_ITEMS} days")
        return self


@dataclass
class PlannedItem:
    item: Annotated[str | None, about("Null for a skill that has no questions.")]
    label: str | None
    kind: Annotated[str, Field(json_schema_extra={"enum": ["new", "review"]})]
    skill: str | None


@dataclass
class Day:
    date: date
    starts_at: TimeOut
    reviews: int
    new_items: int
    minutes: float
    items: Annotated[
        list[PlannedItem] | None,
        Field(
            description="Only with `items`. Best first.", exclude_if=lambda listed: listed is None
        ),
    ] = None


@dataclass
class Forecast:
    days: Annotated[list[Day], about("From today, which takes in what is overdue.")]
    overdue: int
    timezone: str
    rollover_hour: int
    model_version: int


def forecast(context: Context, query: ForecastQuery) -> Forecast:
    context.require_time(query.plan)
    study, learner, clock = context.to_study(query.tag), context.learner, context.clock
    budgets = context.budgets(study.table, query.days)
    allocation = allocate_days(study, budgets)
    load, asking = Workload.of(allocation), context.asking(query.tag) if query.items else None
    plan = Plan(learner.table, context.syllabus(query.tag), learner.pace, asking=asking)
    if query.plan:
        load = Workload.planned(plan.follow(context.at_us, budgets.bounds_us).days)
    columns = budgets.bounds_us, load.reviews, load.new_items, load.seconds / 60
    days = [*map(Day, clock.dates(context.at_us, query.days), *(c.tolist() for c in columns))]
    if query.items:
        for day, rounds in zip(days, plan.days, strict=True):
            day.items = [item for work in rounds for item in _listed(context, work)]
    return Forecast(days, allocation.due_count, *clock, learner.configuration.version)


def _listed(context: Context, work: Work) -> list[PlannedItem]:
    names, skills = item_and_skill(work.items, work.questions)
    kinds = np.where(work.is_new, "new", "review").tolist()
    return [*map(PlannedItem, names, context.labels(work.questions).tolist(), kinds, skills)]
