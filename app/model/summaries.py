"""Ability, mastery and difficulty. Each is a prediction, so it keeps its meaning from fit to fit.

The reference learner is a new one, the reference item has no effects of its own, and the reference
history is one pass, a day ago. Questions are of the model's commonest quiz type, and the learner is
in their usual form.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from app.model.items import tag_key
from app.model.kernels.compiled import Floats, Record, Records
from app.model.live_effects import shift_curves
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log
from app.model.mastery import is_mastered
from app.model.model import Model
from app.model.predict import explain, present_curves
from app.model.records import CURVE, SKILL, Term
from app.model.replay import as_records, new_memories, trace_log, unpack_learners

_LEARNER_TERMS = [Term.SKILL, Term.EXPERIENCE, Term.FORM]
_QUESTION_TERMS = [term for term in Term if term not in _LEARNER_TERMS]
# An allowance, in log-odds, for error in the shared parameters and in the model's own shape.
_MISFIT = 0.1
_NINETY_PERCENT = NormalDist().inv_cdf(0.95)


class Estimate(NamedTuple):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float


def ability(model: Model, learner: bytes | None) -> Estimate:
    """This learner's recall of the reference item after the reference history.

    The item's tags are the mix that they have practised. With no tags, ability would be whatever
    was left once skills had taken their share, which the answers do not settle.
    """
    learners, skills, _ = unpack_learners(model, [learner])
    shares = skills["answers"] / max(skills["answers"].sum(), learners["answers"][0], 1)
    return _learner_estimates(model, learners[0], shares[None] @ skills["level"], np.zeros(1))[0]


def mastery(model: Model, learner: bytes | None, tags: Sequence[str]) -> list[Estimate]:
    """The same as ability, had the reference item just one of these tags."""
    record, skills = _skills_on(model, learner, tags)
    doubt = model.parameters["skill_variance"] * (1 - skills["certainty"])
    return _learner_estimates(model, record, skills["level"], doubt)


def mastered(model: Model, learner: bytes | None, tags: Sequence[str]) -> list[bool]:
    return list(is_mastered(_skills_on(model, learner, tags)[1]["mastery_points"]).tolist())


def _skills_on(model: Model, learner: bytes | None, tags: Sequence[str]) -> tuple[Record, Records]:
    learners, stored, _ = unpack_learners(model, [learner])
    rows = {key: row for row, key in enumerate(stored["key"].tolist())}
    with_blank = np.concatenate([stored, np.zeros(1, SKILL)])
    return learners[0], with_blank[[rows.get(tag_key(tag), -1) for tag in tags]]


def first_sight_log_odds(model: Model, catalog: Catalog) -> Floats:
    """The reference learner's. Difficulty falls as it rises."""
    count = len(catalog.ids)
    curves = present_curves(model, None, catalog, new_memories(count))
    shift_curves(as_records(curves, CURVE), model.live.of(catalog.ids))
    *parts, _ = explain(model, curves, np.zeros(count, np.int64), model.quiz_type)
    return np.asarray(np.sum(parts, axis=0))


def difficulty(model: Model, catalog: Catalog) -> list[Estimate]:
    """One minus the reference learner's recall of each item at first sight."""
    variance, live = model.items.look_up(catalog).effects["variance"], model.live.of(catalog.ids)
    variance = np.where(live["variance"] > 0, live["variance"], variance)
    recalls = _estimates(model, first_sight_log_odds(model, catalog), variance)
    return [Estimate(1 - value, 1 - high, 1 - low) for value, low, high in recalls]


@lru_cache(maxsize=4)
def _reference_terms(model: Model) -> Floats:
    """The terms at a review one day after a first sight that was passed."""
    passes = {"kind": Kind.REVIEW, "result": 1, "duration_ms": np.nan, "feedback": True}
    events = Events._make(np.full(2, passes.get(name, 0)) for name in Events._fields)
    events = events._replace(time_us=np.array([0, MICROSECONDS_PER_DAY]))
    log = Log(events, Catalog(np.zeros(1, np.int64), [()]), [model.quiz_type], learner_count=1)
    terms: Floats = trace_log(Model(model.parameters, model.quizzes), log)["terms"][1]
    return terms


def _learner_estimates(
    model: Model, learner: Record, skill: Floats, skill_variance: Floats
) -> list[Estimate]:
    """One for each of `skill`.

    A learner's weights are well known only on the kind of question they usually meet. So predict
    that question, then move to the reference by as much as the reference learner would move.
    """
    reference = _reference_terms(model)
    usual = learner["usual_terms"] if learner["usual_weight"] else reference
    to_reference = (reference - usual)[_QUESTION_TERMS]
    shift = model.shared["weight"][0, _QUESTION_TERMS] @ to_reference

    terms = np.tile(usual, (len(skill), 1))
    terms[:, Term.SKILL] = skill
    terms[:, Term.EXPERIENCE] = np.log(1 + learner["answers"])
    variance = np.sum(terms @ learner["covariance"] * terms, axis=1) + skill_variance
    return _estimates(model, terms @ learner["weights"] + shift, variance)


def _estimates(model: Model, log_odds: Floats, variance: Floats) -> list[Estimate]:
    floor = model.quiz_records([model.quiz_type])["guessing_floor"]
    margin = _NINETY_PERCENT * np.sqrt(np.maximum(variance, 0) + _MISFIT**2)
    points = np.column_stack([log_odds, log_odds - margin, log_odds + margin])
    recalls = floor + (1 - floor) * (1 + np.tanh(points / 2)) / 2
    return list(map(Estimate._make, recalls.tolist()))
