"""Following the queue day by day, with answers imagined under the model.

They tell nothing about the learner, so only memories of cards and skills move. Luck comes from each
one's name and count of reviews, so a plan is the same from one call to the next, and two budgets
meet the same luck.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY, Events
from app.pacing import may_pause
from app.schedule.course.asking import Asking
from app.schedule.course.study import to_study
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.apply import TableEvents, apply_events
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import (
    NEVER_US,
    RETRY_AFTER_US,
    SITTING_US,
    scatter,
    spread_seeds,
)
from app.schedule.policies.rules import Mask, Rows
from app.schedule.queue.allocate import Candidates
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.pace import Pace
from app.schedule.queue.queue import allocate_days

_MOST_ROUNDS = 20  # of questions on skills, in a day


class Exam(NamedTuple):
    at_us: int
    recall_of: Callable[[MemoryTable], Floats]  # on that date


class Work(NamedTuple):
    """Cards and skills that are answered together."""

    items: ItemColumns
    is_new: Mask
    seconds: Floats
    questions: ItemColumns  # the same, but with a question for each skill if the plan is `asking`


@dataclass
class Plan:
    table: MemoryTable  # as it leaves the learner
    syllabus: Syllabus
    pace: Pace
    exam: Exam | None = None
    seed: int = 0
    asking: Asking | None = None
    days: list[list[Work]] = field(default_factory=list)
    recall: dict[int, float] = field(default_factory=dict)  # at the exam, of each card reviewed

    def follow(self, now_us: int, bounds_us: NDArray[np.int64]) -> "Plan":
        """Clear the queue once a day, at this time of day, for as long as there is time."""
        self.table = self.table.take(np.arange(len(self.table)))
        for day, (start_us, end_us) in enumerate(pairwise(bounds_us.tolist())):
            may_pause()
            at_us = max(
                min(now_us + day * MICROSECONDS_PER_DAY, end_us - SITTING_US), start_us, now_us
            )
            self.days.append(self._sitting(at_us, bounds_us[day : day + 2]))
        return self

    def _sitting(self, at_us: int, bounds_us: NDArray[np.int64]) -> list[Work]:
        """The queue is asked again after questions on skills, which call for more or open more."""
        done = list[Work]()
        seconds = (
            min((self.exam.at_us if self.exam else NEVER_US) - at_us, MICROSECONDS_PER_DAY) / 1e6
        )
        for _ in range(_MOST_ROUNDS):
            study = to_study(self.table, self.syllabus, bounds_us[0], at_us)
            table, budgets = study.table, DailyBudgets.of(study.table, self.pace, at_us, bounds_us)
            budgets = budgets.within(seconds, len(table))
            for work in done:
                budgets = budgets.less(work.items, work.seconds)
            chosen = allocate_days(study, budgets).today()
            is_skill = table.stats["is_skill"][chosen["row"]]
            if done:
                is_offered = chosen["is_new"] | (is_skill & (chosen["offered_us"] <= at_us))
                chosen, is_skill = chosen[is_offered], is_skill[is_offered]
            items = table.items.take(chosen["row"])
            asked = self.asking.items(study, chosen["row"], at_us) if self.asking else items
            done.append(Work(items, chosen["is_new"], chosen["seconds"], asked))
            if len(cards := chosen["row"][~is_skill]):
                self._review(table, cards, at_us)
            if is_skill.any():
                done[-1].seconds[is_skill] = self._practise(table, chosen[is_skill], at_us)
            self.table = (
                table.take(np.flatnonzero(~table.stats["is_skill"]))
                if table.policies.skills
                else table
            )
            if not is_skill.any():
                break
        return done

    def _review(self, table: MemoryTable, rows: Rows, at_us: int) -> None:
        """Both outcomes are worked out: a pass, and a miss that is then put right. Luck picks the
        one that the plan goes on from, but the recall is the mean of both, which is far steadier.
        """
        count, before = len(rows), table.take(rows)
        chance = before.recall(before.present_curves(), at_us)
        retry_us = min(at_us + RETRY_AFTER_US, self.exam.at_us if self.exam else NEVER_US)
        aims, quiz = np.unique(before.quiz_types(), return_inverse=True)
        events = Events.of(
            item=np.concatenate([np.arange(2 * count), np.arange(count, 2 * count)]),
            time_us=np.repeat([at_us, at_us, retry_us], count),
            result=np.repeat([1, 0, 1], count),
            quiz=np.tile(quiz, 3),
        )
        both = table.take(np.tile(rows, 2))
        both = apply_events(both, TableEvents(events, aims.tolist()), hold_learners=True)
        both.learners = table.learners  # or both outcomes would count as practice of their tags
        table.put(rows, both.take(np.arange(count) + count * ~self._passes(before, chance)))
        if self.exam:
            after_pass, after_miss = self.exam.recall_of(both).reshape(2, count)
            expected = chance * after_pass + (1 - chance) * after_miss
            self.recall.update(zip(before.items.id.tolist(), expected.tolist(), strict=True))

    def _practise(self, table: MemoryTable, skills: Candidates, at_us: int) -> Floats:
        """A fresh question on each. Returns the seconds taken."""
        before = table.take(skills["row"])
        fresh = before.of_items(before.items)
        passed = self._passes(before, before.recall(fresh.present_curves(), at_us))
        aims, quiz = np.unique(before.quiz_types(), return_inverse=True)
        events = Events.of(item=np.arange(len(before)), time_us=at_us, result=passed, quiz=quiz)
        after = apply_events(fresh, TableEvents(events, aims.tolist()), hold_learners=True)
        table.learners = after.learners
        costs = self.pace.costs(table.policies.policy(table.learners[0]).costs, of_skills=True)
        return np.where(passed, *costs)

    def _passes(self, table: MemoryTable, chance: Floats) -> Mask:
        luck = _luck(spread_seeds(table.items.name), table.stats["reviews"].copy(), self.seed)
        return luck < chance


@kernel
def _luck(seeds: NDArray[np.int64], reviews: NDArray[np.int32], seed: int) -> Floats:
    """From 0 to 1."""
    luck = np.empty(len(seeds))
    for row in range(len(seeds)):
        luck[row] = (1 + scatter(seeds[row] + seed + 1, reviews[row])) / 2
    return luck
