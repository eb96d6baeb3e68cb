"""From learners' first answers since the last fit to items' live effects."""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.curve import sigmoid, with_guessing
from app.model.kernels.compiled import Floats, Records, kernel
from app.model.live_effects import LIVE_EFFECT
from app.model.log import Catalog, Log
from app.model.model import Model

PUBLISH_SECONDS = 2
# Only an item's latest first answers count, which bounds the work however popular it is.
MOST_ANSWERS = 200
# An item that the fit knows this well has nothing left to learn before the next one.
_SETTLED_VARIANCE = 0.02
# A unit that no fit has seen may differ from the rest by more than its items do from each other.
_NEW_ITEM_VARIANCE = 0.5

# One answer alone is only its own learner's, whose state has it already.
_FEWEST_ANSWERS = 2
# The share of an effect at first sight that holds for repeats, as a fit assumes at the start.
_REPEAT_SHARE = 0.75

# A learner's first answer to an item, and the prediction for it without any live effect.
FIRST_ANSWER = np.dtype(
    [(name, "<f4") for name in ("recall", "guessing_floor", "result", "item_variance")]
)
_SUREST = 1e-6


def opening_reviews(log: Log) -> NDArray[np.bool_]:
    """Those that are a memory's first event in the log. So a learner has one say on each item."""
    opens = np.diff(np.maximum.accumulate(log.memories.of_event), prepend=-1) > 0
    return np.asarray(opens & log.events.tested())


def first_answers(
    model: Model, log: Log, recall: Floats, rows: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Records]:
    """Those of these rows whose items have something left to learn, and each one's record."""
    events = log.events
    variances = _prior_variances(model, log.catalog)[events.item[rows]]
    unsettled = variances > _SETTLED_VARIANCE
    rows, variances = rows[unsettled], variances[unsettled]
    answers, choices = np.empty(len(rows), FIRST_ANSWER), events.choices[rows]
    usual = model.quiz_records(log.quiz_types)["guessing_floor"][events.quiz[rows]]
    answers["guessing_floor"] = np.where(choices > 1, 1 / np.maximum(choices, 1), usual)
    answers["recall"], answers["result"] = recall[rows], events.result[rows]
    answers["item_variance"] = variances
    return rows, answers


def _prior_variances(model: Model, catalog: Catalog) -> Floats:
    variances = model.items.look_up(catalog).effects["variance"]
    return np.asarray(variances + _NEW_ITEM_VARIANCE * ~model.items.knows(catalog.ids))


@kernel
def live_effects(answers: Records, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> Records:
    """The effect from each range of one item's answers, oldest first, by a Kalman filter."""
    effects = np.zeros(len(starts), LIVE_EFFECT)
    for n in range(len(starts)):
        effect, own = effects[n], answers[max(starts[n], stops[n] - MOST_ANSWERS) : stops[n]]
        if len(own) < _FEWEST_ANSWERS:
            continue
        effect.variance = own[0].item_variance
        for answer in own:
            floor = float(answer.guessing_floor)
            before = min(max((answer.recall - floor) / (1 - floor), _SUREST), 1 - _SUREST)
            known = sigmoid(math.log(before / (1 - before)) + effect.first_sight)
            recall = with_guessing(known, floor)
            not_guessed = known / recall
            effect.variance /= 1 + effect.variance * (1 - recall) * known * not_guessed
            effect.first_sight += effect.variance * (answer.result - recall) * not_guessed
        # Whoever repeats the item gave one of these answers, and must not meet it twice.
        effect.repeat = _REPEAT_SHARE * effect.first_sight * (1 - _FEWEST_ANSWERS / len(own))
    return effects
