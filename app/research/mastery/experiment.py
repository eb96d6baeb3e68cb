"""Every mastery rule against every kind of student, and how well they really do when it stops."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import expit

from app.model.log import Catalog, Log
from app.progress import Progress, silent
from app.research.mastery.rules import RULES
from app.research.mastery.students import (
    Practice,
    Students,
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


class StudentGroup(NamedTuple):
    """A kind of student, and the class that is drawn of them."""

    students: Students
    skills: Sequence[str]  # one for each student
    most_questions: int


class RuleResult(NamedTuple):
    students: str
    group: str
    rule: str
    declared: float  # the share of students, within the questions allowed
    accuracy: float | None  # their mean true chance on the next question
    standard_error: float | None  # over classes, each with the rule fitted afresh
    questions: float | None  # how many they had answered


def _talk_students(gains: Mapping[str, float]) -> Students:
    """Doroudi and Brunskill's: log-odds of ability - 2 + gain * questions, with ability N(0, 1)."""

    def practise(skills: Sequence[str], questions: int, random: Generator) -> Practice:
        groups = np.resize(list(gains), len(skills))
        gain = np.resize(list(gains.values()), len(skills))
        chance = expit(random.normal(-2, 1, (len(skills), 1)) + np.outer(gain, range(questions)))
        return Practice.drawn(skills, chance, random)._replace(groups=groups.tolist())

    return practise


TALK = {
    "Doroudi's AFM": StudentGroup(_talk_students({"all": 0.1}), ["skill"] * 500, 120),
    "Doroudi's two speeds": StudentGroup(
        _talk_students({"fast": 0.1, "slow": 0.05}), ["skill"] * 400, 150
    ),
}


def fitted_kinds(
    log: Log, with_dkt: bool, count: int = 200, questions: int = 50
) -> dict[str, StudentGroup]:
    """Students fitted to the log, who practise its commonest tags."""
    tags = [own or (_UNTAGGED,) for own in log.catalog.tags]
    log = replace(log, catalog=Catalog(log.catalog.ids, tags))
    met = Encounters.of(log)
    present, sizes = np.unique(met.skill[~np.isnan(met.result)], return_counts=True)
    common = present[np.argsort(-sizes, kind="stable")[:_PRACTISED_TAGS]]
    skills = [str(met.skills[n]) for n in np.resize(common, count)]
    students = {
        "BKT": bkt_students(fit_bkt(log)),
        "AFM": afm_students(fit_factors(log, AFM)),
        "G-SCOPE": history_students(fit_gscope(log)),
    }
    if with_dkt:
        from app.research.models.dkt import fit_dkt

        students["DKT"] = history_students(fit_dkt(log, by_item=False))
    return {name: StudentGroup(own, skills, questions) for name, own in students.items()}


def run_mastery(
    groups: Mapping[str, StudentGroup], classes: int, progress: Progress = silent
) -> list[RuleResult]:
    means: list[pl.DataFrame] = []
    for name, group in groups.items():
        for n in range(classes):
            progress("Mastery learning", len(means) / (classes * len(groups)))
            stops = _stops(group, np.random.default_rng([0, n]))
            by_group = stops.group_by("group", "rule", maintain_order=True).mean()
            means.append(
                by_group.sort("group", maintain_order=True).with_columns(students=pl.lit(name))
            )
    accuracy = pl.col("accuracy")
    outcomes = (
        pl.concat(means)
        .group_by("students", "group", "rule", maintain_order=True)
        .agg(
            pl.mean("declared", "accuracy", "questions"),
            standard_error=accuracy.std() / accuracy.count().sqrt(),
        )
    )
    return [RuleResult(**row) for row in outcomes.to_dicts()]


def _stops(group: StudentGroup, random: Generator) -> pl.DataFrame:
    """Each rule is fitted to a short pilot, then tried on new students: a row for each pair."""
    pilot = group.students(group.skills, PILOT_QUESTIONS, random).as_log()
    practice = group.students(group.skills, group.most_questions, random)
    met, tables = Encounters.of(practice.as_log(first_item=len(pilot))), []
    for name, rule in RULES.items():
        mastered = rule(pilot, met).reshape(practice.chance.shape)  # one skill for each student
        declared, stop = mastered.any(axis=1), mastered.argmax(axis=1)
        columns = {
            "group": practice.groups or practice.halves(),
            "rule": name,
            "declared": declared,
            "accuracy": np.where(declared, practice.chance[np.arange(len(stop)), stop], np.nan),
            "questions": np.where(declared, stop, np.nan),
        }
        tables.append(pl.DataFrame(columns, nan_to_null=True))
    return pl.concat(tables)
