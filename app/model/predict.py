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
    log_odds,
    quiz_part,
    read_lines,
    with_guessing,
)
from app.model.draw import EventRecords, present_curve
from app.model.items import Items
from app.model.kernels.compiled import Floats, Record, Records, inner, kernel, width
from app.model.kernels.forward import State
from app.model.kernels.skill_slots import SkillSlots, assign_skill_slots
from app.model.log import Catalog, Memories
from app.model.model import Model
from app.model.records import CURVE, LASTING, LEARNER, MEMORY, QUESTION, QUIZ, RECENT, TOPIC
from app.model.replay import as_records, is_seen, unpack_learners

CURVE_SIZE = width(CURVE)
# The range of the search for a due time, in log days, and its precision.
_EARLIEST, _LATEST, _PRECISION = -60.0, 300.0, 1e-11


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
    return present_curves_of(model, [learner], np.zeros(len(memories), np.int32), catalog, memories)


def present_curves_of(
    model: Model,
    states: Sequence[bytes | None],
    owner: NDArray[np.int32],
    catalog: Catalog,
    memories: Floats,
) -> Floats:
    """The same for several learners. `owner` ascends, and says whose each memory is."""
    count = len(catalog.ids)
    if len(memories) != count or (len(states) > 1 and (owner[1:] < owner[:-1]).any()):
        raise ValueError("there must be one memory for each item of the catalog, in owners' order")
    items, positions = model.items.look_up(catalog), np.arange(count, dtype=np.int32)
    learners, stored, stored_start = unpack_learners(model, states)
    owned = Memories(positions, owner, positions)
    skill_slots, skills, _ = assign_skill_slots(owned, items, stored, stored_start, asking=True)
    curves = np.empty((count, CURVE_SIZE))
    state = State(learners, as_records(memories, MEMORY), skills)
    _draw_curves(as_records(curves, CURVE), model.shared, state, owner, items, skill_slots)
    return curves


def lasting_curves(
    model: Model, learner: bytes | None, catalog: Catalog, memories: Floats
) -> Floats:
    """The same curves without the latest sitting's ups and downs, for due times to rest on.

    A memory with no answer of the learner's since its last event keeps the curve that it has, so
    storing these with `with_curves` changes no prediction and no later update.
    """
    curves = present_curves(model, learner, catalog, memories)
    answers = np.frombuffer(learner or model.new_learner, LEARNER, count=1)["answers"]
    older = as_records(memories, MEMORY)["learner_answers"] < answers
    lines = as_records(curves, CURVE)["lines"]
    lines[older, RECENT] = lines[older, LASTING]
    return curves


def with_curves(memories: Floats, curves: Floats) -> Floats:
    """A copy of the memories in which these are the scheduled curves of those that are seen."""
    redrawn, seen = np.array(memories), is_seen(memories)
    redrawn[seen, -CURVE_SIZE:] = curves[seen]
    return redrawn


def recall_at(
    model: Model, curves: Floats, time_us: NDArray[np.int64], quiz_type: str, choices: int = 0
) -> Floats:
    recall: Floats = _read(model, curves, time_us, quiz_type, choices)[0]
    return recall


def explain(
    model: Model, curves: Floats, time_us: NDArray[np.int64], quiz_type: str, choices: int = 0
) -> Explanation:
    return Explanation(*_read(model, curves, time_us, quiz_type, choices)[1:])


def days_until(model: Model, curves: Floats, recall: float, quiz_type: str) -> Floats:
    """Days from the last event until `recall`: 0 if unseen or lower at the start, inf if never."""
    quizzes = model.quiz_records([quiz_type])
    return _days_until(model.shared, as_records(curves, CURVE), quizzes, float(recall))


def _read(
    model: Model, curves: Floats, time_us: NDArray[np.int64], quiz_type: str, choices: int
) -> Floats:
    times = np.empty(len(curves), np.int64)
    times[:] = time_us
    quizzes = model.quiz_records([quiz_type])
    return _read_curves(model.shared, as_records(curves, CURVE), times, quizzes, int(choices))


@kernel
def _draw_curves(
    curves: Records,
    shared: Records,
    state: State,
    owner: NDArray[np.int32],
    items: Items,
    skill_slots: SkillSlots,
) -> None:
    starts, slots = skill_slots
    questions, topics, quizzes = np.empty(1, QUESTION), np.empty(1, TOPIC), np.zeros(1, QUIZ)
    for row in range(len(curves)):
        memory, item, own = (
            state.memories[row],
            items.effects[row],
            slots[starts[row] : starts[row + 1]],
        )
        records = EventRecords(
            state.learners[owner[row]], memory, item, quizzes[0], state.skills, own
        )
        present_curve(curves[row], topics[0], questions[0], shared[0], records)


@kernel
def _read_curves(
    shared: Records, curves: Records, time_us: NDArray[np.int64], quizzes: Records, choices: int
) -> Floats:
    """Rows: recall, then the fields of `Explanation`."""
    table, quiz = np.empty((7, len(curves))), quizzes[0]
    floor = guessing_floor(quiz, choices)
    for row in range(len(curves)):
        curve = curves[row]
        days = days_since(curve, time_us[row])
        at_first = read_lines(shared[0], curve, 0.0, quiz)[LASTING]
        lasting = read_lines(shared[0], curve, days, quiz)[LASTING]
        asked = curve.lines[LASTING, quiz_part(quiz)] * abs(quiz.offset)
        memory = at_first - curve.learner - curve.item - asked
        learner = curve.learner + log_odds(shared[0], curve, days, quiz) - lasting
        recall = with_guessing(chance_known(shared[0], curve, days, quiz), floor)
        parts = (recall, memory, lasting - at_first, learner, curve.item, asked, floor)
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
    """False position in log time, where the curve is nearly straight (the Illinois variant)."""
    early, late = _EARLIEST, 0.0
    above = log_odds(shared, curve, 0.0, quiz) - target
    below = log_odds(shared, curve, 1.0, quiz) - target
    while below > 0:
        if late > _LATEST:
            return math.inf
        early, above, late = late, below, 1.5 * late + 3
        below = log_odds(shared, curve, math.exp(late), quiz) - target

    side = 0
    for attempt in range(200):
        if late - early < _PRECISION or below == 0:
            break
        # Halving now and then guards against the curve's flat start.
        share = above / (above - below) if attempt % 4 and late - early < 4 else 0.5
        guess = early + share * (late - early)
        excess = log_odds(shared, curve, math.exp(guess), quiz) - target
        if excess > 0:
            early, above, below, side = guess, excess, below / 2 if side > 0 else below, 1
        else:
            late, below, above, side = guess, excess, above / 2 if side < 0 else above, -1
    return math.exp(late)
