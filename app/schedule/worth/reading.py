"""The tables, read for a learner's own memories.

A memory is looked up at the level that gives its own present recall. So whatever sets this learner
or item apart from the grid's, such as faster forgetting, counts as far as it has shown by now.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.curve import (
    days_since,
    decays,
    has_been_seen,
    practised,
    quiz_log_odds,
    sigmoid,
    unpractised,
    with_guessing,
)
from app.model.kernels.compiled import Floats, Record, Records, inner, kernel
from app.model.model import Model
from app.model.records import MEMORY, Part
from app.model.replay import as_records
from app.schedule.policies.policy import Costs
from app.schedule.policies.rules import Rows
from app.schedule.worth.grid import (
    CORNERS,
    PRICES_DAYS,
    WAIT_RATIO,
    WAITS_DAYS,
    Corners,
    between_waits,
    find_corners,
    new_corners,
    place_of,
    read_at,
)
from app.schedule.worth.tables import USUAL_COSTS, break_even, tables_of

_WORTH_WAITS_DAYS = WAITS_DAYS[:-1] * WAIT_RATIO**0.5
_USUAL_PASS_SECONDS, _USUAL_MISS_SECONDS = USUAL_COSTS
_FIRST_REVIEW_DAYS = 7.0  # when a new item's level is matched
# The learner may forget this much faster than is thought, and too late costs more than too early.
_DOUBT = 2.0
_TIE_BREAK = 1e-3  # where the table is flat, the weaker memory comes first


class Reviews(NamedTuple):
    """Rows of a table of memories, and the time at which each would be reviewed."""

    states: Floats
    rows: Rows
    at_us: NDArray[np.int64]


def review_worth(model: Model, reviews: Reviews, quiz_type: str, costs: Costs) -> Floats:
    """Two rows: the log of the days of recall that a minute buys, and the expected seconds."""
    tables, memories = tables_of(model), as_records(reviews.states, MEMORY)
    grid, quizzes = (tables.log_worth, tables.line), model.quiz_records([quiz_type])
    return _review_worth(model.shared, *grid, memories, *reviews[1:], quizzes, *costs)


def new_item_worth(model: Model, firsts: Floats, costs: Costs) -> tuple[float, float]:
    """The log of the price at which a new item, with all the reviews it will need, breaks even.

    `firsts` are the tables' `first_memories`, with the learner's curves. The chance of knowing
    the item on first sight is returned too.
    """
    tables, memories = tables_of(model), as_records(firsts, MEMORY)
    return _new_item_worth(model.shared, tables.value_days, tables.line, memories, *costs)


@inner
def _locate(shared: Record, line: Floats, memory: Record, days: float, corners: Corners) -> float:
    """Fills `corners`, and returns the memory's lasting log-odds."""
    decayed = decays(shared, memory.curve, days)
    log_odds = max(practised(memory.curve.line, decayed), unpractised(memory.curve, days))
    find_corners(corners, place_of(memory, log_odds - practised(line, decayed)))
    return log_odds


@inner
def _speed(recall: float, pass_seconds: float, miss_seconds: float) -> float:
    """Against the usual costs, at which the tables were solved."""
    usual = _USUAL_PASS_SECONDS + (1 - recall) * _USUAL_MISS_SECONDS
    return usual / (pass_seconds + (1 - recall) * miss_seconds)


@inner
def _log_worth(table: Floats, corners: Corners, days: float, recall: float, speed: float) -> float:
    """Before the table's first wait, it falls to nothing with the gap."""
    waits = max(days, 1e-9) / _WORTH_WAITS_DAYS[0]
    column, above = between_waits(waits, table.shape[1])
    read = read_at(table, corners, column, above)
    return float(read + math.log(speed * min(waits, 1.0)) - _TIE_BREAK * recall)


@kernel
def _review_worth(
    shared: Records,
    table: Floats,
    line: Floats,
    memories: Records,
    rows: Rows,
    at_us: NDArray[np.int64],
    quizzes: Records,
    pass_seconds: float,
    miss_seconds: float,
) -> Floats:
    found, corners, quiz = np.zeros((2, len(rows))), new_corners(), quizzes[0]
    for n in range(len(rows)):
        memory, recall = memories[rows[n]], 0.0
        if has_been_seen(memory):
            days = days_since(memory.curve, at_us[n])
            log_odds = _locate(shared[0], line, memory, days, corners)
            asked = quiz_log_odds(memory.curve, quiz)
            recall = with_guessing(sigmoid(log_odds + asked), quiz.guessing_floor)
            speed = _speed(recall, pass_seconds, miss_seconds)
            now = _log_worth(table, corners, days, recall, speed)
            found[0, n] = max(now, _log_worth(table, corners, _DOUBT * days, recall, speed))
        found[1, n] = pass_seconds + (1 - recall) * miss_seconds
    return found


@kernel
def _new_item_worth(
    shared: Records,
    values: Floats,
    line: Floats,
    firsts: Records,
    pass_seconds: float,
    miss_seconds: float,
) -> tuple[float, float]:
    known, corners = sigmoid(firsts[2].curve.line[Part.UNPRACTISED.value]), new_corners()
    profit = PRICES_DAYS * -(_USUAL_PASS_SECONDS + (1 - known) * _USUAL_MISS_SECONDS) / 60
    for row, chance in enumerate((known, 1 - known)):
        _locate(shared[0], line, firsts[row], _FIRST_REVIEW_DAYS, corners)
        for n in range(CORNERS):
            for price in range(len(profit)):
                profit[price] += chance * corners.shares[n] * values[corners.cells[n], price]
    return math.log(break_even(profit) * _speed(known, pass_seconds, miss_seconds)), known
