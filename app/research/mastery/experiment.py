"""Every mastery rule against every kind of student, and how well they really do when it stops."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from app.model.compiled import Floats
from app.model.log import Catalog, Kind, Log
from app.research.mastery.rules import RULES
from app.research.mastery.students import (
    Practice,
    Students,
    additive_practice,
    afm_students,
    bkt_students,
    history_students,
)
from app.research.models.bkt_em import fit_bkt
from app.research.models.encounters import Encounters
from app.research.models.factors import AFM, fit_factors
from app.research.models.gscope import fit_gscope

PILOT_QUESTIONS = 20
_PRACTISED_TAGS = 5
_UNTAGGED = "(untagged items)"


class Outcome(NamedTuple):
    """For one group of students under one rule."""

    students: str
    group: str
    rule: str
    declared: float  # the share of students, within the questions allowed
    accuracy: float | None  # their mean true chance on the next question
    standard_error: float | None
    questions: float | None  # how many they had answered


class Trial(NamedTuple):
    """Rules are fitted to the pilot class, and then tried on the other."""

    pilot: Practice
    practice: Practice
    groups: Mapping[str, NDArray[np.bool_]]

    def outcomes(self, students: str) -> Iterator[Outcome]:
        pilot = self.pilot.as_log()
        met, chance = Encounters.of(self.practice.as_log(len(pilot))), self.practice.chance
        for name, rule in RULES.items():
            mastered = rule(pilot, met).reshape(chance.shape)
            declared, stop = mastered.any(axis=1), mastered.argmax(axis=1)
            accuracy = chance[np.arange(len(stop)), stop]
            for group, member in self.groups.items():
                figures = _summary(accuracy[member & declared], stop[member & declared])
                yield Outcome(students, group, name, float(declared[member].mean()), *figures)


def _summary(accuracy: Floats, questions: NDArray[np.intp]) -> tuple[float | None, float | None, float | None]:
    if len(accuracy) < 2:
        return None, None, None
    error = accuracy.std(ddof=1) / np.sqrt(len(accuracy))
    return float(accuracy.mean()), float(error), float(questions.mean())


def talk_experiments(seed: int = 0, students: int = 1000, questions: int = 150) -> list[Outcome]:
    """Doroudi and Brunskill's: log-odds of ability - 2 + gain * questions, with ability ~ N(0, 1)."""
    random = np.random.default_rng(seed)

    def practice(gains: list[float], count: int, length: int) -> Practice:
        gain = np.repeat(gains, count // len(gains))
        start = random.normal(-2, 1, len(gain))
        return additive_practice(["skill"] * len(gain), start, gain, length, random)

    fast = np.arange(2 * students) < students
    alike = Trial(practice([0.1], 500, PILOT_QUESTIONS), practice([0.1], students, questions), {"all": np.ones(students, bool)})
    mixed = Trial(practice([0.1, 0.05], 400, PILOT_QUESTIONS), practice([0.1, 0.05], 2 * students, questions), {"fast": fast, "slow": ~fast})
    return [*alike.outcomes("the talk's AFM"), *mixed.outcomes("the talk's two speeds")]


def fitted_experiments(log: Log, seed: int = 0, students: int = 300, questions: int = 60, with_dkt: bool = True) -> list[Outcome]:
    """With students fitted to the log, who practise its commonest tags."""
    log = replace(log, catalog=Catalog(log.catalog.ids, [own or (_UNTAGGED,) for own in log.catalog.tags]))
    met = Encounters.of(log)
    sizes = np.bincount(met.skill[log.events.kind[met.row] == Kind.REVIEW])
    common = [str(met.skills[n]) for n in np.argsort(-sizes, kind="stable")[:_PRACTISED_TAGS] if sizes[n]]
    skills, random = [common[n % len(common)] for n in range(students)], np.random.default_rng(seed)
    return [
        outcome
        for name, kind in _fitted_students(log, with_dkt).items()
        for outcome in _trial_of(kind, skills, questions, random).outcomes(name)
    ]


def _fitted_students(log: Log, with_dkt: bool) -> dict[str, Students]:
    kinds = {
        "BKT": bkt_students(fit_bkt(log)),
        "AFM": afm_students(fit_factors(log, AFM)),
        "G-SCOPE": history_students(fit_gscope(log)),
    }
    if with_dkt:
        from app.research.models.dkt import fit_dkt

        kinds["DKT"] = history_students(fit_dkt(log, by_item=False))
    return kinds


def _trial_of(students: Students, skills: list[str], questions: int, random: Generator) -> Trial:
    """The slow half of each skill's students are those whose true chance is lowest throughout."""
    pilot, practice = students(skills, PILOT_QUESTIONS, random), students(skills, questions, random)
    level, slow = practice.chance.mean(axis=1), np.zeros(len(skills), bool)
    for skill in set(skills):
        own = np.flatnonzero(np.array(skills) == skill)
        slow[own[np.argsort(level[own], kind="stable")[: len(own) // 2]]] = True
    return Trial(pilot, practice, {"fast": ~slow, "slow": slow})
