"""Every policy against every student model."""

from collections.abc import Callable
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
from app.research.simulation.classroom import Course
from app.research.simulation.measure import Prices
from app.research.simulation.pilot import Pilot
from app.research.simulation.students import Character, Enrol, RecallStudents, RecurrenceStudents
from app.research.simulation.trials import BEST_FSRS, COLUMNS, Results, Size, fixed_time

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


class Matrix(NamedTuple):
    size: Size
    prices: Prices
    rows: dict[str, dict[str, Results]]  # by student model, then policy
    notes: list[str]
    unit: str = "items"
    rival: str = BEST_FSRS


def simulate(log: Log, size: Size, progress: Progress) -> Matrix:
    with_fsrs, notes = fsrs.is_installed(), doubts(log)
    if not with_fsrs:
        notes.append(fsrs.HOW_TO_INSTALL)
    columns = {name: each for name, each in COLUMNS.items() if with_fsrs or "FSRS" not in name}
    course, rows = Course.of(log), dict[str, dict[str, Results]]()
    for student, fit_student in STUDENTS.items():
        if student == "fsrs" and not with_fsrs:
            continue
        stage, steps = f"Students of {student}", len(columns) + 1
        progress(stage, 0)
        enrol = fit_student(log)
        pilot = Pilot.run(course, enrol, size.items, with_fsrs)
        rows[student] = {}
        for done, (name, column) in enumerate(columns.items(), start=1):
            progress(stage, done / steps)
            rows[student][name] = fixed_time(pilot, enrol, size, column)
        progress(stage, 1)
    return Matrix(size, course.prices, rows, notes)


def doubts(log: Log) -> list[str]:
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
