"""How much work is coming."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from app.schedule.plans.forecast import Workload
from app.schedule.plans.plan import follow_plan
from app.schedule.queue.queue import allocate_days
from app.service.schemas import (
    PlanningQuery,
    TimeOut,
    about,
)
from app.service.state.context import Context


class ForecastQuery(PlanningQuery):
    days: int = Field(30, ge=1, le=366)
    plan: bool = Field(False, description="Play the days out, with repeats and new items.")


@dataclass
class Day:
    date: date
    starts_at: TimeOut
    reviews: int
    new_items: int
    minutes: float


@dataclass
class Forecast:
    days: Annotated[list[Day], about("From today, which takes in what is overdue.")]
    overdue: int
    timezone: str
    rollover_hour: int
    model_version: int


def forecast(context: Context, query: ForecastQuery) -> Forecast:
    context.require_time(query.plan)
    table, selection = context.to_study(query.tag, query.days if query.plan else 1)
    budgets, clock = context.budgets(table, query.days), context.clock
    allocation = allocate_days(table, selection, budgets)
    load = (
        follow_plan(table, selection, budgets).workload if query.plan else Workload.of(allocation)
    )
    columns = budgets.bounds_us, load.reviews, load.new_items, load.seconds / 60
    days = map(Day, clock.dates(context.at_us, query.days), *(each.tolist() for each in columns))
    return Forecast(list(days), allocation.due_count, *clock, context.learner.configuration.version)
