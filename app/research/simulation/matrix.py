"""Runs every trial, and sums each up as figures with intervals over seeds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInputError
from app.model.log import Log
from app.progress import Progress
from app.research.models import fsrs
from app.research.models.bkt import ForgettingBkt
from app.research.models.dash import Dash
from app.research.models.hlr import HalfLifeRegression
from app.research.models.recurrence import Recurrence, waves_of
from app.research.simulation import exam
from app.research.simulation.classroom import Course
from app.research.simulation.measure import (
    LEAST_KNOWLEDGE_SPAN,
    Frontier,
    Interval,
    coverage,
    knowledge_gained,
    time_saved,
)
from app.research.simulation.pilot import Pilot
from app.research.simulation.students import Character, Enrol, RecallStudents, RecurrenceStudents
from app.research.simulation.trials import BASELINE, COLUMNS, Results, Size, year_of_study

_FEWEST_REPEATS = 50
_LONG_GAP_DAYS, _FEWEST_LONG_GAPS = 14, 200


def _recurrence(kind: type[Recurrence]) -> Callable[[Log], Enrol]:
    return lambda log: partial(RecurrenceStudents, kind.fit(log))


STUDENTS: dict[str, Callable[[Log], Enrol]] = {
    "recall": lambda log: partial(RecallStudents, Character.fit(log)),
    "fsrs": _recurrence(fsrs.Fsrs),
    "hlr": _recurrence(HalfLifeRegression),
    "dash": _recurrence(Dash),
    "bkt": _recurrence(ForgettingBkt),
}


class Cell(NamedTuple):
    """One policy, for one kind of learner. The first two are at its usual setting."""

    knowledge: Interval
    minutes: Interval
    time_saved: Interval | None
    coverage: float | None


@dataclass(frozen=True)
class Row:
    """One student model's results, by policy."""

    year: dict[str, Results]
    exam: dict[str, Results]

    @property
    def forgets(self) -> bool:
        """Whether studying more makes enough difference for savings to mean much."""
        results = self.year.get(BASELINE) or self.year["target"]
        span = np.ptp(results.mean_frontier().undominated().knowledge)
        return len(results.settings) == 1 or bool(span >= LEAST_KNOWLEDGE_SPAN)

    def cell(self, policy: str, profile: int) -> Cell:
        own, baseline = self.year[policy], self.year.get(BASELINE)
        usual = own.settings.index(COLUMNS[policy].usual)
        spent = (Interval.over(figure[usual, profile]) for figure in (own.knowledge, own.minutes))
        knowledge, minutes = spent
        if baseline is None or policy == BASELINE or len(baseline.settings) == 1:
            return Cell(knowledge, minutes, None, None)
        saved, covered = (_compare(f, own, baseline, profile) for f in (time_saved, coverage))
        return Cell(knowledge, minutes, saved, covered.mean if len(own.settings) > 1 else None)

    def exam_leads(self) -> dict[str, Interval]:
        """How much more the deadline policy scores than each rival, at equal minutes."""
        rivals = {name: results for name, results in self.exam.items() if name != exam.OURS}
        return {
            name: _compare(knowledge_gained, self.exam[exam.OURS], results, 0)
            for name, results in rivals.items()
        }


def _compare(
    read: Callable[[Frontier, Frontier], float], own: Results, other: Results, profile: int
) -> Interval:
    seeds = range(own.minutes.shape[2])
    return Interval.over(
        [read(own.frontier(profile, s), other.frontier(profile, s)) for s in seeds]
    )


class Matrix(NamedTuple):
    size: Size
    course: Course
    rows: dict[str, Row]
    notes: list[str]


def simulate(log: Log, size: Size, progress: Progress) -> Matrix:
    with_fsrs, notes = fsrs.is_installed(), _doubts(log)
    if not with_fsrs:
        notes.append(fsrs.HOW_TO_INSTALL)
    columns = {name: c for name, c in COLUMNS.items() if with_fsrs or name != BASELINE}
    preparations = {} if size.one_setting else exam.PREPARATIONS
    preparations = {name: p for name, p in preparations.items() if with_fsrs or not p.needs_fsrs}
    course, rows = Course.of(log), {}
    for student, fit_student in STUDENTS.items():
        if student == "fsrs" and not with_fsrs:
            continue
        stage, steps = f"Students of {student}", len(columns) + 2
        progress(stage, 0)
        enrol = fit_student(log)
        pilot = Pilot.run(course, enrol, size.items, with_fsrs)
        rows[student] = row = Row({}, {})
        for done, (name, column) in enumerate(columns.items(), start=1):
            progress(stage, done / steps)
            row.year[name] = year_of_study(pilot, enrol, size, column)
        for name, preparation in preparations.items():
            row.exam[name] = exam.exam_month(pilot, enrol, size, preparation)
        progress(stage, 1)
    return Matrix(size, course, rows, notes)


def _doubts(log: Log) -> list[str]:
    gap_days = np.concatenate([[], *(wave.days for wave in waves_of(log)[1:])])
    if len(gap_days) < _FEWEST_REPEATS:
        raise InvalidInputError(
            f"the log has {len(gap_days)} repeats of an item by the same user;"
            f" fitting student models takes at least {_FEWEST_REPEATS}"
        )
    long_gaps = np.count_nonzero(gap_days >= _LONG_GAP_DAYS)
    if long_gaps >= _FEWEST_LONG_GAPS:
        return []
    return [
        f"Only {long_gaps} reviews in the log follow a gap of {_LONG_GAP_DAYS} days or more, so"
        " how these students forget over months is mostly guesswork."
    ]
