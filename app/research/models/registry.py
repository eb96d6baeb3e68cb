"""Fits any model by name."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from app.errors import InvalidInputError, MissingExtraError
from app.evaluation.prequential import Served
from app.evaluation.trial import Cohorts
from app.model.fit.fitter import fit
from app.model.log import Kind, Log
from app.model.model import default_model
from app.research.models import factors, fsrs
from app.research.models.bemb import Form, fit_bemb
from app.research.models.bemb_search import choose_settings
from app.research.models.bkt_em import UNBOUNDED, fit_bkt
from app.research.models.gscope import fit_gscope
from app.research.models.hlr import HalfLifeRegression
from app.research.models.interface import Fitted
from app.research.models.irt import fit_irt
from app.research.models.memory import ByMemory, fit_full_dash
from app.research.models.subtags import fit_subtag_factors


def _fit_dkt(log: Log) -> Fitted:
    from app.research.models.dkt import fit_dkt

    return fit_dkt(log)


_BEMB_FORMS = {
    "bemb": Form.EMBEDDINGS,
    "bemb-attributes": Form.USER_COEFFICIENTS,
    "bemb-priors": Form.ITEM_PRIORS,
}
_FITS: dict[str, Callable[[Log], Fitted]] = {
    "irt": fit_irt,
    "afm": partial(factors.fit_factors, recipe=factors.AFM),
    "lfa": partial(factors.fit_factors, recipe=factors.LFA),
    "pfa": partial(factors.fit_factors, recipe=factors.PFA),
    "pfa-per-tag": partial(factors.fit_factors, recipe=factors.PFA_PER_TAG),
    "pfa-feedback": partial(factors.fit_factors, recipe=factors.PFA_FEEDBACK),
    "pfa-subtags": fit_subtag_factors,
    "bkt": fit_bkt,
    "bkt-forgetting": partial(fit_bkt, forgetting=True),
    "bkt-unbounded": partial(fit_bkt, bounds=UNBOUNDED),
    "gscope": fit_gscope,
    "dkt": _fit_dkt,
    "hlr": lambda log: ByMemory(HalfLifeRegression.fit(log)),
    "dash": fit_full_dash,
    "fsrs": lambda log: ByMemory(fsrs.Fsrs.fit(log)),
}


def require_installed(names: Sequence[str]) -> None:
    """So that a missing extra is reported before any other model is fitted."""
    if "dkt" in names:
        import_module("app.research.models.dkt_network")
    if "fsrs" in names and not fsrs.is_installed():
        raise MissingExtraError("fsrs", "the FSRS optimiser")


def fit_model(
    name: str, log: Log, cohorts: Cohorts = (), progress: Callable[[float], None] | None = None
) -> Fitted:
    """`cohorts` must cover the learners of this log and of any that the model then predicts."""
    if name == "recall":
        return Served(fit(log, progress))
    if name == "defaults":
        return Served(default_model())
    if not (log.events.kind == Kind.REVIEW).any():
        raise InvalidInputError(f"there are no reviews to fit {name} on")
    if form := _BEMB_FORMS.get(name):
        return fit_bemb(log, form, choose_settings(log, form, cohorts), cohorts)
    return _FITS[name](log)
