"""Load or compile the model's code before the first request, so that nobody waits for it."""

import numpy as np

from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import explain
from app.schedule.memories.memory_table import HALF, ItemColumns, MemoryTable
from app.schedule.plans.plan import follow_plan
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Learner, SharedPolicies
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.pace import Pace
from app.schedule.queue.queue import Selection
from app.service.core import Service
from app.store.catalog.items import UNKNOWN_ITEM, Item


def warm_up(service: Service) -> None:
    model = service.configuration().model
    items = ItemColumns.of([Item(UNKNOWN_ITEM, "item", (), ())])
    table = MemoryTable.unseen(model, SharedPolicies(Policy("recall"), {}), [Learner()], items)
    budgets = DailyBudgets.of(table, Pace(), 0, np.array([0, MICROSECONDS_PER_DAY]))
    follow_plan(table, Selection(*np.ones((2, 1), bool)), budgets)
    table.days_until(table.present_curves(), HALF)
    explain(model, table.present_curves(), np.zeros(1, np.int64), "recall")
