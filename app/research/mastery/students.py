"""Students who each practise one skill, on questions that are all new to them.

A mastery rule only decides when to stop, so one long practice for each student serves every rule.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from app.model.kernels.compiled import Floats
from app.model.log import Catalog, Events, Log
from app.research.models.bkt_em import Bkt
from app.research.models.factors import Factors
from app.research.models.interface import Fitted

_SECONDS_APART = 30
_NEW_IDS = 2**40  # beyond those of any real item


class Practice(NamedTuple):
    """Students by questions."""

    skills: Sequence[str]  # by student
    chance: Floats  # the truth, which no rule sees
    passed: NDArray[np.bool_]
    groups: Sequence[str] = ()  # by student, if they were made slow or fast

    @classmethod
    def drawn(cls, skills: Sequence[str], chance: Floats, random: Generator) -> Self:
        return cls(skills, chance, random.random(chance.shape) < chance)

    def halves(self) -> list[str]:
        """The slow half of each skill's students have the lowest true chance over the practice."""
        students = pl.DataFrame({"skill": self.skills, "level": self.chance.mean(axis=1)})
        is_slow = (pl.col("level").rank("ordinal") <= pl.len() / 2).over("skill")
        return ["slow" if slow else "fast" for slow in students.select(is_slow).to_series()]

    def as_log(self, first_item: int = 0) -> Log:
        students, questions = self.passed.shape
        learner, item = np.repeat(np.arange(students), questions), np.arange(self.passed.size)
        tags = [(skill,) for skill in self.skills for _ in range(questions)]
        catalog = Catalog(_NEW_IDS + first_item + item, tags, frozenset(self.skills))
        return answers_log(learner, item, self.passed.ravel(), catalog)


def answers_log(
    learner: NDArray[np.int64], item: NDArray[np.int64], passed: NDArray[np.bool_], catalog: Catalog
) -> Log:
    """Bare answers, sorted by learner, as one sitting each."""
    number = np.arange(len(learner)) - np.searchsorted(learner, learner)
    time_us = number * _SECONDS_APART * 1_000_000
    events = Events.of(learner=learner, item=item, time_us=time_us, result=passed)
    return Log(events, catalog, ["question"], int(learner[-1]) + 1)


Students = Callable[[Sequence[str], int, Generator], Practice]
"""Given each student's skill and a number of questions."""


def afm_students(model: Factors) -> Students:
    def practise(skills: Sequence[str], questions: int, random: Generator) -> Practice:
        ease, gain = model.coefficients[[model.skills.index(skill) for skill in skills]].T
        start = random.normal(model.intercept + ease, model.ability_spread)
        chance = expit(start[:, None] + np.outer(gain, range(questions)))
        return Practice.drawn(skills, chance, random)

    return practise


def bkt_students(model: Bkt) -> Students:
    def practise(skills: Sequence[str], questions: int, random: Generator) -> Practice:
        start, learn, forget, guess, slip = model.chances[[model.skills.index(s) for s in skills]].T
        known, chance = random.random(len(skills)) < start, np.empty((len(skills), questions))
        for n in range(questions):
            chance[:, n] = np.where(known, 1 - slip, guess)
            known = random.random(len(skills)) < np.where(known, 1 - forget, learn)
        return Practice.drawn(skills, chance, random)

    return practise


def history_students(model: Fitted) -> Students:
    """For a model with no hidden state, whose prediction from the answers so far is the truth."""

    def practise(skills: Sequence[str], questions: int, random: Generator) -> Practice:
        chance = np.empty((len(skills), questions))
        passed = np.zeros(chance.shape, bool)
        for n in range(questions):
            so_far = Practice(skills, chance, passed[:, : n + 1]).as_log()
            chance[:, n] = model.predict(so_far).recall[n :: n + 1]
            passed[:, n] = random.random(len(skills)) < chance[:, n]
        return Practice(skills, chance, passed)

    return practise
