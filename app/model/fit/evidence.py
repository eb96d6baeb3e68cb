"""What answers say about an item's effects, as a Gaussian likelihood, and what follows from it.

Evidence is a row of sums, so that a learner's own can be taken out of a total by subtraction. Each
effect has a precision and a pull (precision times estimate). Discrimination multiplies the
learner's advantage, and so is coupled to the two effects that it could be mistaken for.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, Record, Records, inner, kernel
from app.model.kernels.tag_slots import TagSlots
from app.model.records import ITEM

FIRST_SIGHT, REPEAT, EFFORT, DISCRIMINATION = range(4)
# Add one of these to one of the above for a column. Only the first two effects have a coupling.
PULL, PRECISION, COUPLING, COLUMNS = 0, 4, 8, 10

Evidence = NDArray[np.float32]
Effects = tuple[float, float, float]  # all but discrimination, which tags do not pass on

# One learner's answers on an item or tag share that learner's quirks, which have these variances.
# However many answers there are, they weigh no more than the quirk allows.
_ITEM_QUIRKS, _TAG_QUIRKS = (0.0, 0.3, 1.0), (0.05, 0.05, 1.0)
_LOWEST_DISCRIMINATION, _HIGHEST_DISCRIMINATION = -0.8, 1.5
_EVIDENCE_TO_DISCRIMINATE = 15.0  # a precision; about 80 answers


class Prior(NamedTuple):
    first_sight: float  # variances
    repeat: float
    effort: float
    discrimination: float
    correlation: float  # between the first two


@kernel
def sum_by_memory(
    predictions: Records, weights: Floats, memory_of_event: NDArray[np.int32], used: Records
) -> Evidence:
    """A Newton step from the effects that the walk `used`."""
    amounts, first_sights = np.zeros((len(used), 3)), np.zeros(len(used))
    for row, memory in enumerate(memory_of_event):
        amounts[memory, _effect_tested(predictions[row])] += predictions[row].information
        first_sights[memory] += weights[row] > 0 and _effect_tested(predictions[row]) == FIRST_SIGHT
        amounts[memory, EFFORT] += not math.isnan(predictions[row].slowness)

    evidence = np.zeros((len(used), COLUMNS), np.float32)
    for row, memory in enumerate(memory_of_event):
        prediction, item, sums = predictions[row], used[memory], evidence[memory]
        effect, advantage = _effect_tested(prediction), prediction.advantage
        assumed = item.first_sight if effect == FIRST_SIGHT else item.repeat
        weight = weights[row] / (1 + _ITEM_QUIRKS[effect] * amounts[memory, effect])
        if effect == FIRST_SIGHT:  # resets give a learner many, which count as one
            weight /= max(first_sights[memory], 1.0)
        precision = weight * prediction.information
        pull = weight * prediction.score + precision * (assumed + item.discrimination * advantage)
        sums[PULL + effect] += pull
        sums[PRECISION + effect] += precision
        sums[COUPLING + effect] += precision * advantage
        sums[PULL + DISCRIMINATION] += pull * advantage
        sums[PRECISION + DISCRIMINATION] += precision * advantage**2
        if not math.isnan(prediction.slowness):
            weight = weights[row] / (1 + _ITEM_QUIRKS[EFFORT] * amounts[memory, EFFORT])
            sums[PULL + EFFORT] += weight * prediction.slowness
            sums[PRECISION + EFFORT] += weight
    return evidence


@inner
def _effect_tested(prediction: Record) -> int:
    return FIRST_SIGHT if math.isnan(prediction.recall_ahead) else REPEAT


@kernel
def sum_by_slot(
    by_memory: Evidence,
    item: NDArray[np.int32],
    by_item: Floats,
    tag_slots: TagSlots,
    prior: Prior,
) -> Evidence:
    """By learner and tag. A much-answered item is still only one example of its tags."""
    variances, count = (prior.first_sight, prior.repeat, prior.effort), 0
    for slot in tag_slots.slots:
        count = max(count, slot + 1)
    evidence = np.zeros((count, COLUMNS), np.float32)
    for memory in range(len(by_memory)):
        slots = tag_slots.slots[tag_slots.slot_start[memory] : tag_slots.slot_start[memory + 1]]
        for effect in range(3):
            known = variances[effect] * by_item[item[memory], PRECISION + effect]
            for slot in slots:
                for column in (PULL + effect, PRECISION + effect):
                    evidence[slot, column] += by_memory[memory, column] / (1 + known) / len(slots)
    for sums in evidence:
        for effect in range(3):
            discount = 1 + _TAG_QUIRKS[effect] * sums[PRECISION + effect]
            sums[PULL + effect] /= discount
            sums[PRECISION + effect] /= discount
    return evidence


@kernel
def add_at(totals: Floats, rows: NDArray[np.int32], evidence: Evidence) -> None:
    for source, row in enumerate(rows):
        for column in range(COLUMNS):
            totals[row, column] += evidence[source, column]


@kernel
def mean_over_tags(by_tag: Records, tag_slots: TagSlots) -> Records:
    """What an item inherits, before any evidence of its own."""
    means = np.zeros(len(tag_slots.slot_start) - 1, ITEM)
    for row in range(len(means)):
        mean, slots = (
            means[row],
            tag_slots.slots[tag_slots.slot_start[row] : tag_slots.slot_start[row + 1]],
        )
        for slot in slots:
            mean.first_sight += by_tag[slot].first_sight / len(slots)
            mean.repeat += by_tag[slot].repeat / len(slots)
            mean.effort += by_tag[slot].effort / len(slots)
            mean.variance += by_tag[slot].variance / len(slots) ** 2
    return means


@kernel
def posterior(evidence: Floats, expected: Records, common: Effects, prior: Prior) -> Records:
    """Effects, shrunk toward those `expected`. What is `common` to all items is not theirs."""
    effects = np.zeros(len(evidence), ITEM)
    for row, sums in enumerate(evidence):
        effect, mean = effects[row], expected[row]
        first, repeat = mean.first_sight + common[0], mean.repeat + common[1]
        first_coupling, repeat_coupling = sums[COUPLING + FIRST_SIGHT], sums[COUPLING + REPEAT]

        # Solve for the first two with no discrimination, and for how it would move them.
        first_pull = sums[PULL + FIRST_SIGHT] - sums[PRECISION + FIRST_SIGHT] * first
        repeat_pull = sums[PULL + REPEAT] - sums[PRECISION + REPEAT] * repeat
        first_shift, repeat_shift = _solve(sums, prior, first_pull, repeat_pull)
        first_slope, repeat_slope = _solve(sums, prior, first_coupling, repeat_coupling)

        pull = sums[PULL + DISCRIMINATION] - first_coupling * (first + first_shift)
        pull -= repeat_coupling * (repeat + repeat_shift)
        precision = sums[PRECISION + DISCRIMINATION] - first_coupling * first_slope
        precision -= repeat_coupling * repeat_slope
        # On a thinly answered item, it would mostly echo whichever learner stands out most.
        amount = sums[PRECISION + FIRST_SIGHT] + sums[PRECISION + REPEAT]
        room = prior.discrimination * amount / (amount + _EVIDENCE_TO_DISCRIMINATE)
        discrimination = pull * room / (1 + room * precision)
        discrimination = min(max(discrimination, _LOWEST_DISCRIMINATION), _HIGHEST_DISCRIMINATION)

        effect.discrimination = discrimination
        effect.first_sight = mean.first_sight + first_shift - discrimination * first_slope
        effect.repeat = mean.repeat + repeat_shift - discrimination * repeat_slope
        pull = sums[PULL + EFFORT] - sums[PRECISION + EFFORT] * (mean.effort + common[2])
        effect.effort = mean.effort + pull / (sums[PRECISION + EFFORT] + 1 / prior.effort)

        # Doubt about the tags matters only as far as the item's own evidence leaves room for it.
        variance = _solve(sums, prior, 1.0, 0.0)[0]
        effect.variance = variance + mean.variance * (variance / prior.first_sight) ** 2
    return effects


@inner
def _solve(sums: Floats, prior: Prior, first: float, repeat: float) -> tuple[float, float]:
    """The posterior covariance of the first two effects, times the vector (first, repeat)."""
    both = prior.correlation * math.sqrt(prior.first_sight * prior.repeat)
    a, b = 1 + prior.first_sight * sums[PRECISION + FIRST_SIGHT], both * sums[PRECISION + REPEAT]
    c, d = both * sums[PRECISION + FIRST_SIGHT], 1 + prior.repeat * sums[PRECISION + REPEAT]
    u, v = prior.first_sight * first + both * repeat, both * first + prior.repeat * repeat
    return (d * u - b * v) / (a * d - b * c), (a * v - c * u) / (a * d - b * c)


def misfit(evidence: NDArray[Any], effects: Records, common: Effects) -> float:
    """The negative log likelihood of `effects`, up to a constant. Effort is left out."""
    discrimination = effects["discrimination"]
    total = discrimination * (
        evidence[:, PRECISION + DISCRIMINATION] * discrimination / 2
        - evidence[:, PULL + DISCRIMINATION]
    )
    for effect, name in ((FIRST_SIGHT, "first_sight"), (REPEAT, "repeat")):
        value = effects[name] + common[effect]
        total += value * (evidence[:, PRECISION + effect] * value / 2 - evidence[:, PULL + effect])
        total += value * evidence[:, COUPLING + effect] * discrimination
    return float(total.sum())
