"""A grid of memories, waits and prices, on which the model's future is worked out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, Record, inner, kernel

# The first value, the step and the count along each axis of a memory's place.
AXES = np.array(
    [
        [-2.0, 1.2, 8],  # log stability
        [0.0, 1.4, 6],  # log(1 + the days from its first event to its last)
        [0.0, 0.9, 4],  # log(1 + spaced reviews); each one moves it less than the last
        [-2.0, 1.0, 11],  # level: log-odds, before any decay
    ]
)
CORNERS = 2 ** len(AXES)

WAIT_RATIO = 1.7
WAITS_DAYS = WAIT_RATIO ** np.arange(15)
PRICES_DAYS = np.geomspace(4, 1200, 14)  # of a minute

Place = tuple[float, float, float, float]


class Corners(NamedTuple):
    """The grid's memories around a place, and the share of each."""

    cells: NDArray[np.int64]
    shares: Floats


def grid_places() -> Floats:
    axes = [first + step * np.arange(count) for first, step, count in AXES]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(AXES))


@kernel
def new_corners() -> Corners:
    return Corners(np.empty(CORNERS, np.int64), np.empty(CORNERS))


@inner
def place_of(memory: Record, level: float) -> Place:
    span, reviews = math.log(1 + memory.curve.span_days), math.log(1 + memory.reviews)
    return memory.log_stability, span, reviews, level


@inner
def between(position: float, count: int) -> tuple[int, float]:
    """The point below a position on an axis, and the share of the one above. Ends are held."""
    position = min(max(position, 0.0), count - 1.0)
    below = min(int(position), count - 2)
    return below, position - below


@inner
def between_waits(days: float, count: int) -> tuple[int, float]:
    return between(math.log(max(days, 1.0)) / math.log(WAIT_RATIO), count)


@inner
def find_corners(corners: Corners, place: Place) -> None:
    """For multilinear interpolation. Each axis doubles the corners found so far."""
    cells, shares = corners
    cells[0], shares[0] = 0, 1.0
    for axis in range(len(AXES)):
        count, found = int(AXES[axis, 2]), 1 << axis
        below, above = between((place[axis] - AXES[axis, 0]) / AXES[axis, 1], count)
        for n in range(found):
            cells[n] = cells[n] * count + below
            cells[found + n], shares[found + n] = cells[n] + 1, shares[n] * above
            shares[n] *= 1 - above


@inner
def read_at(table: Floats, corners: Corners, column: int, above: float) -> float:
    """From a table by memory and then by wait, between two of its columns."""
    total = 0.0
    for n in range(CORNERS):
        lower, upper = table[corners.cells[n], column], table[corners.cells[n], column + 1]
        total += corners.shares[n] * (lower + above * (upper - lower))
    return total


@kernel
def interpolate(table: Floats, places: Floats) -> Floats:
    """The row of a table, which has one for each of the grid's memories, at each place."""
    rows, corners = np.zeros((len(places), table.shape[1])), new_corners()
    for row in range(len(places)):
        find_corners(corners, (places[row, 0], places[row, 1], places[row, 2], places[row, 3]))
        for n in range(CORNERS):
            cell, share = corners.cells[n], corners.shares[n]
            for column in range(table.shape[1]):
                rows[row, column] += share * table[cell, column]
    return rows
