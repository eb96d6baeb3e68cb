"""Rules that declare a skill mastered. Each sees only answers, and decides before the next one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from app.model.fit.fitter import fit
from app.model.kernels.compiled import Floats
from app.model.log import PASS_MARK, Log
from app.model.model import default_model
from app.model.summaries import MASTERY_RECALL
from app.research.mastery.served import served_rule
from app.research.models.bkt_em import fit_bkt
from app.research.models.encounters import Encounters
from app.research.models.factors import AFM, fit_factors

RUN = 3
_BKT_BELIEF = 0.95  # Corbett and Anderson's

Flags = NDArray[np.bool_]
Rule = Callable[[Log, Encounters], Flags]
"""Given a pilot class to fit itself to, whether the skill counts as mastered at each encounter."""


def recall_holds(met: Encounters, recall: Floats) -> Flags:
    """It asks for a run of questions, so that one easy item cannot end the practice."""
    return met.streak(recall[met.row] >= MASTERY_RECALL) >= RUN


def first_declared(met: Encounters, mastered: Flags) -> Flags:
    return np.asarray(mastered & (met.earlier(mastered.astype(float)) == 0))


def _afm(pilot: Log, met: Encounters) -> Flags:
    return recall_holds(met, fit_factors(pilot, AFM).predict(met.log).recall)


def _bkt(pilot: Log, met: Encounters) -> Flags:
    model = fit_bkt(pilot)
    return np.asarray(model.known(Encounters.of(met.log, model.skills))[0] >= _BKT_BELIEF)


def _in_a_row(pilot: Log, met: Encounters) -> Flags:
    return np.asarray(met.lagged(met.streak(met.result >= PASS_MARK), 0) >= RUN)


RULES: dict[str, Rule] = {
    "ours": lambda pilot, met: served_rule(default_model(), met),
    "ours, fitted": lambda pilot, met: served_rule(fit(pilot), met),
    "BKT at 95%": _bkt,
    "AFM at 85%": _afm,
    "three in a row": _in_a_row,
}
