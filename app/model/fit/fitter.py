"""Fits a model to a log: item effects and shared parameters in turn, each with the other fixed."""

from collections.abc import Callable

import numpy as np

from app.model.fit.item_effects import ItemEffects
from app.model.fit.objective import Objective, Space, tested_quiz_types
from app.model.fit.optimise import Descent, summed
from app.model.fit.pieces import by_results, sample_learners
from app.model.fit.reference import Reference
from app.model.fit.weights import fit_weights
from app.model.log import Log
from app.model.model import Model, default_model
from app.model.params import RANGES

# Enough events to fix the shared parameters. Item effects use all of them.
SAMPLE_SIZE = 200_000
# Passes of the optimiser before each step on the item effects.
_ROUNDS = (2, 0, 5, 8, 9)
_FULL_ROUNDS = 2
# The prior is wide, since real logs differ widely. On far fewer reviews than this it is tightened.
_REVIEWS_TO_TRUST = 1_000
# How far learners may stray in the decays that a forecast of a year rests on. A fit would widen
# these to suit short gaps, and so get round the reference histories, which hold only the mean.
_HELD, _HELD_PRECISION = ("spread.late_decay", "spread.slow_decay", "spread.far_decay"), 400.0


def fit(
    log: Log,
    progress: Callable[[float], None] | None = None,
    *,
    prior: Model | None = None,
    hold: float = 1.0,
) -> Model:
    """The same log always gives the same model. With little evidence it stays near `prior`.

    `progress` is told the share of the work done. `prior` is by default the shipped model. `hold`
    multiplies the weight of the reference histories.
    """
    report, prior = progress or (lambda share: None), prior or default_model()
    tested = tested_quiz_types(log)
    space = Space(prior, log.quiz_types, tested)
    sample = sample_learners(log, SAMPLE_SIZE)
    weights, scheduled = fit_weights(sample)
    reviews = float(weights.sum())
    reference = (
        None if scheduled is None else Reference(space, prior, sample, weights, scheduled, hold)
    )
    caution = 1 + _REVIEWS_TO_TRUST / max(reviews, 1)
    precision = caution * space.precision
    precision[[list(RANGES).index(name) for name in _HELD]] = _HELD_PRECISION
    descent = Descent(space.centre, precision, space.centre)
    full_rounds = 0 if sample is log else _FULL_ROUNDS

    # A pass of the optimiser costs about as much as two steps on the item effects.
    costs = [(1 + 2 * passes) * len(sample) for passes in _ROUNDS] + [len(log)] * full_rounds
    shares = iter((np.cumsum(costs) / (sum(costs) + 1)).tolist())

    items = ItemEffects(sample, scoring=by_results(sample, weights))
    for passes in _ROUNDS:
        if passes and reference:
            descent.descend(summed(Objective(space, items), reference), passes)
        items.refresh(*space.records(descent.point))
        report(next(shares))

    if full_rounds:
        items = ItemEffects(log, items, by_results(log, fit_weights(log).by_row))
    for _ in range(full_rounds):
        items.refresh(*space.records(descent.point))
        report(next(shares))

    quiz_type = log.quiz_types[tested[0]] if tested else prior.quiz_type
    parameters, quizzes = space.named(descent.point)
    if all(map(log.catalog.skills.isdisjoint, set(log.catalog.tags))):
        parameters["skill_boost"] = _boost_as_before(prior, parameters["weight.tag_strength"])
    model = Model(parameters, quizzes, items.table(), quiz_type)
    report(1.0)
    return model


def _boost_as_before(prior: Model, tag_strength: float) -> float:
    """A log with no skills must not change what practice does on those declared later."""
    on_skills = prior.parameters["weight.tag_strength"] * (1 + prior.parameters["skill_boost"])
    return min(max(on_skills / max(tag_strength, 1e-9) - 1, 0.0), RANGES["skill_boost"].high)
