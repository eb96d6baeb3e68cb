"""Load or compile the model's code before the first request, so that nobody waits for it."""

import numpy as np

from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import explain
from app.schedule.course.asking import Asking
from app.schedule.course.questions import QuestionBank
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import HALF, ItemColumns, MemoryTable
from app.schedule.plans.plan import Plan
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Learner, SharedPolicies
from app.schedule.queue.pace import Pace
from app.service.core import Service
from app.store.catalog.items import Item


def warm_up(service: Service) -> None:
    model = service.configuration().model
    cards = ItemColumns.of([Item(1, "card", ("lesson",))])
    policies = SharedPolicies(
        Policy("recall"), {}, False, frozenset(["skill"]), {"next": ["lesson"]}
    )
    bank = QuestionBank.of({"skill": None}, ItemColumns.of([]))
    table = MemoryTable.unseen(model, policies, [Learner()], cards)
    table.stats["placed"] = True
    syllabus = Syllabus.of(["skill", "next"], policies, bank, lambda _: cards)
    plan = Plan(table, syllabus, Pace(), asking=Asking(bank, syllabus, table, (), 0))
    plan.follow(0, np.arange(5) * MICROSECONDS_PER_DAY)
    table.days_until(table.present_curves(), HALF)
    explain(model, table.present_curves(), np.zeros(1, np.int64), "recall")
