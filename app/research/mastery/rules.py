"""Rules that declare a skill mastered. Each sees only answers, and decides before the next one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK, Kind, Log
from app.model.mastery import MASTERY_RECALL, is_mastered, points_after
from app.research.models.bkt_em import fit_bkt
from app.research.models.encounters import Encounters
from app.research.models.factors import AFM, fit_factors

RUN = 3
_BKT_BELIEF = 0.95  # Corbett and Anderson's

Flags = NDArray[np.bool_]
Rule = Callable[[Log, Encounters], Flags]
"""Given a pilot class to fit itself to, whether the skill counts as mastered at each encounter."""


def served_rule(met: Encounters) -> Flags:
    """`mastered`, as the API would have given it just before each encounter."""
    log = met.log
    rows = np.flatnonzero(log.events.kind <= Kind.RESET)
    rows = rows[log.memories.of_event[rows].argsort(kind="stable")]
    before, after = rows[:-1], rows[1:]
    was_seen, gap_days = np.zeros(len(log), bool), np.zeros(len(log))
    is_same = log.memories.of_event[before] == log.memories.of_event[after]
    was_seen[after] = is_same & (log.events.kind[before] != Kind.RESET)
    gap_days[after] = np.diff(log.events.time_us[rows]) / MICROSECONDS_PER_DAY
    points = _points_before(met.number, met.result, was_seen[met.row], gap_days[met.row])
    return np.asarray(is_mastered(points))


@kernel
def _points_before(
    number: NDArray[np.int64], result: Floats, was_seen: Flags, gap_days: Floats
) -> Floats:
    before, points = np.empty(len(number)), 0.0
    for n in range(len(number)):
        before[n] = points = points if number[n] else 0.0
        if not np.isnan(result[n]):
            points = points_after(points, result[n], was_seen[n], gap_days[n])
    return before


def recall_holds(met: Encounters, recall: Floats) -> Flags:
    """It asks for a run of questions, so that one easy item cannot end the practice."""
    return met.streak(recall[met.row] >= MASTERY_RECALL) >= RUN


def first_declared(met: Encounters, mastered: Flags) -> Flags:
    return np.asarray(mastered & (met.earlier(mastered.astype(float)) == 0))


def _ours(pilot: Log, met: Encounters) -> Flags:
    return served_rule(met)


def _afm(pilot: Log, met: Encounters) -> Flags:
    return recall_holds(met, fit_factors(pilot, AFM).predict(met.log).recall)


def _bkt(pilot: Log, met: Encounters) -> Flags:
    model = fit_bkt(pilot)
    return np.asarray(model.known(Encounters.of(met.log, model.skills))[0] >= _BKT_BELIEF)


def _in_a_row(pilot: Log, met: Encounters) -> Flags:
    return np.asarray(met.lagged(met.streak(met.result >= PASS_MARK), 0) >= RUN)


RULES: dict[str, Rule] = {
    "ours": _ours,
    "BKT at 95%": _bkt,
    "AFM at 85%": _afm,
    "three in a row": _in_a_row,
}
