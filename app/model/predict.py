"""Questions put to forgetting curves. A curve is a row of floats that needs no other state."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.curve import (
    LOG_ODDS_LIMIT,
    chance_known,
    days_since,
    guessing_floor,
    lasting_log_odds,
    log_odds,
    quiz_log_odds,
    with_guessing,
)
from app.model.draw import present_curve
from app.model.items import Items
from app.model.kernels.compiled import Floats, Record, Records, inner, kernel, width
from app.model.kernels.forward import State
from app.model.kernels.tag_slots import TagSlots, assign_tag_slots
from app.model.log import Catalog, Memories
from app.model.model import Model
from app.model.records import CURVE, MEMORY, QUIZ, SKETCH, Part
from app.model.replay import as_records, is_seen, unpack_learners
from app.model.terms import EventRecords

CURVE_SIZE = width(CURVE)
# The range of the search for a due time, in log days, and its precision.
_EARLIEST, _LATEST, _PRECISION = -60.0, 300.0, 1e-11
_FIRST_STRIDE = 3.0


class Explanation(NamedTuple):
    """recall = guessing_floor + (1 - guessing_floor) * sigmoid(sum of the other five)."""

    memory: Floats
    time: Floats
    learner: Floats
    item: Floats
    quiz_type: Floats
    guessing_floor: Floats


def scheduled_curves(memories: Floats) -> Floats:
    """Each memory's curve as it stood just after its last event, or when it was last redrawn."""
    return np.array(memories[:, -CURVE_SIZE:], np.float64, order="C")


def present_curves(
    model: Model, learner: bytes | None, catalog: Catalog, memories: Floats
) -> Floats:
    """The curve of each catalog item, seen or not, under the learner's present state."""
    owner = np.zeros(len(memories), np.int32)
    return draw_curves(model, [learner], owner, model.items.look_up(catalog), memories)


def draw_curves(
    model: Model,
    states: Sequence[bytes | None],
    owner: NDArray[np.int32],
    items: Items,
    memories: Floats,
) -> Floats:
    """The same for several learners. `owner` ascends, and says whose each memory is."""
    state, tag_slots = question_records(model, states, owner, items, memories)
    curves = np.empty((len(memories), CURVE_SIZE))
    _draw_curves(as_records(curves, CURVE), model.shared, state, owner, items, tag_slots)
    return curves


def question_records(
    model: Model,
    states: Sequence[bytes | None],
    owner: NDArray[np.int32],
    items: Items,
    memories: Floats,
) -> tuple[State, TagSlots]:
    count = len(items.effects)
    if len(memories) != count or (len(states) > 1 and (owner[1:] < owner[:-1]).any()):
        raise ValueError("there must be one memory for each item of the catalog, in owners' order")
    learners, stored, stored_start = unpack_learners(model, states)
    positions = np.arange(count, dtype=np.int32)
    owned = Memories(positions, owner, positions)
    tag_slots, tags, _ = assign_tag_slots(owned, items, stored, stored_start, asking=True)
    return State(learners, as_records(memories, MEMORY), tags), tag_slots


def lasting_curves(
    model: Model, learner: bytes | None, catalog: Catalog, memories: Floats
) -> Floats:
    """The same curves without the latest sitting's ups and downs, for due times to rest on.

    A memory with no answer of the learner's since its last event keeps the curve that it has, so
    storing these with `with_curves` changes no prediction and no later update.
    """
    curves = present_curves(model, learner, catalog, memories)
    answers = unpack_learners(model, [learner])[0]["answers"]
    older = as_records(memories, MEMORY)["learner_answers"] < answers
    line = as_records(curves, CURVE)["line"]
    line[older, Part.FIRST_SIGHT_FORM] = line[older, Part.REPEAT_FORM] = 0
    return curves


def with_curves(memories: Floats, curves: Floats) -> Floats:
    """A copy of the memories in which these are the scheduled curves of those that are seen."""
    redrawn, seen = np.array(memories), is_seen(memories)
    redrawn[seen, -CURVE_SIZE:] = curves[seen]
    return redrawn


def recall_at(
    model: Model, curves: Floats, time_us: NDArray[np.int64], quiz_type: str, choices: int = 0
) -> Floats:
    return _recall_at(*_question(model, curves, time_us, quiz_type), int(choices))


def explain(
    model: Model, curves: Floats, time_us: NDArray[np.int64], quiz_type: str, choices: int = 0
) -> Explanation:
    return Explanation(*_explain(*_question(model, curves, time_us, quiz_type), int(choices)))


def days_until(model: Model, curves: Floats, recall: float, quiz_type: str) -> Floats:
    """Days from the last event until `recall`: 0 if unseen or lower at the start, inf if never."""
    quizzes = model.quiz_records([quiz_type])
    return _days_until(model.shared, as_records(curves, CURVE), quizzes, float(recall))


def _question(
    model: Model, curves: Floats, time_us: NDArray[np.int64], quiz_type: str
) -> tuple[Records, Records, NDArray[np.int64], Records]:
    times = np.empty(len(curves), np.int64)
    times[:] = time_us
    return model.shared, as_records(curves, CURVE), times, model.quiz_records([quiz_type])


@kernel
def _draw_curves(
    curves: Records,
    shared: Records,
    state: State,
    owner: NDArray[np.int32],
    items: Items,
    tag_slots: TagSlots,
) -> None:
    starts, slots = tag_slots
    sketches, quizzes = np.empty(1, SKETCH), np.zeros(1, QUIZ)
    for row in range(len(curves)):
        memory, item, own = (
            state.memories[row],
            items.effects[row],
            slots[starts[row] : starts[row + 1]],
        )
        records = EventRecords(
            state.learners[owner[row]], memory, item, quizzes[0], state.tags, own
        )
        present_curve(curves[row], sketches[0], shared[0], records)


@kernel
def _recall_at(
    shared: Records, curves: Records, time_us: NDArray[np.int64], quizzes: Records, choices: int
) -> Floats:
    recall, floor = np.empty(len(curves)), guessing_floor(quizzes[0], choices)
    for row in range(len(curves)):
        days = days_since(curves[row], time_us[row])
        recall[row] = with_guessing(chance_known(shared[0], curves[row], days, quizzes[0]), floor)
    return recall


@kernel
def _explain(
    shared: Records, curves: Records, time_us: NDArray[np.int64], quizzes: Records, choices: int
) -> Floats:
    """A row for each field of `Explanation`."""
    table, quiz = np.empty((6, len(curves))), quizzes[0]
    floor = guessing_floor(quiz, choices)
    for row in range(len(curves)):
        curve = curves[row]
        days = days_since(curve, time_us[row])
        at_first, asked = lasting_log_odds(shared[0], curve, 0.0), quiz_log_odds(curve, quiz)
        lasting = lasting_log_odds(shared[0], curve, days)
        memory = at_first - curve.learner - curve.item
        learner = curve.learner + log_odds(shared[0], curve, days, quiz) - lasting - asked
        parts = (memory, lasting - at_first, learner, curve.item, asked, floor)
        for part, value in enumerate(parts):
            table[part, row] = value
    return table


@kernel
def _days_until(shared: Records, curves: Records, quizzes: Records, recall: float) -> Floats:
    days, quiz = np.zeros(len(curves)), quizzes[0]
    known = (recall - quiz.guessing_floor) / (1 - quiz.guessing_floor)
    if known >= 1:
        return days
    target = math.log(known / (1 - known)) if known > 0 else -math.inf
    for row in range(len(curves)):
        curve = curves[row]
        if curve.stability_days > 0 and log_odds(shared[0], curve, 0.0, quiz) > target:
            never = target < -LOG_ODDS_LIMIT
            days[row] = math.inf if never else _crossing(shared[0], curve, quiz, target)
    return days


@inner
def _crossing(shared: Record, curve: Record, quiz: Record, target: float) -> float:
    """False position in log time, where the curve is nearly straight (Anderson and Björck)."""
    last, stride = math.log(curve.stability_days), _FIRST_STRIDE
    excess = log_odds(shared, curve, curve.stability_days, quiz) - target
    other, other_excess = last, excess
    while (excess > 0) == (other_excess > 0):
        if not _EARLIEST < last < _LATEST:
            return math.inf if excess > 0 else 0.0
        other, other_excess = last, excess
        last, stride = last + (stride if excess > 0 else -stride), 1.5 * stride
        excess = log_odds(shared, curve, math.exp(last), quiz) - target

    for attempt in range(1, 200):
        if abs(excess) < _PRECISION or abs(last - other) < _PRECISION:
            break
        # Halving now and then guards against the curve's flat parts.
        guess = last + (other - last) * (excess / (excess - other_excess) if attempt % 7 else 0.5)
        found = log_odds(shared, curve, math.exp(guess), quiz) - target
        if (found > 0) != (excess > 0):
            other, other_excess = last, excess
        else:
            other_excess *= 1 - found / excess if abs(found) < abs(excess) else 0.5
        last, excess = guess, found
    return math.exp(last)
