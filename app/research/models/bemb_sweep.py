"""One round of BEMB's variational updates over a run of learners.

Log-odds are `user @ item`, where a user is (1, theta) and an item is (lambda, alpha), plus the
user's coefficients on the item's tags. Each answer is replaced by the quadratic in its log-odds
that matches its expected slope and curvature, after which every update is in closed form. A round
visits each answer once: it updates the learner, then adds up what the items need.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from app.research.models.following import evidence

Singles: TypeAlias = NDArray[np.float32]

# Unlike the served model, this may reorder sums, which lets them use vector instructions.
_vectorised = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Answers(NamedTuple):
    start: NDArray[np.int64]  # by learner
    item: NDArray[np.int32]
    result: Singles
    track_start: NDArray[np.int64]  # by answer; a track is one learner's coefficient on one tag
    tracks: NDArray[np.int64]


class Moments(NamedTuple):
    mean: Singles
    square: Singles  # the expected outer product, flattened


class Users(NamedTuple):
    moments: Moments
    prior_mean: Singles
    track_mean: Singles
    track_precision: Singles
    track_prior_precision: float


@_vectorised
def sweep(
    answers: Answers, users: Users, items: Moments, first: int, last: int
) -> tuple[Singles, Singles]:
    """Update these learners. Returns what they add to each item's precision, and to its pull."""
    precisions, pulls = np.zeros_like(items.square), np.zeros_like(items.mean)
    precision, pull = np.empty_like(items.square[0]), np.empty_like(items.mean[0])
    weight = np.empty(len(answers.item[answers.start[first] : answers.start[last]]), np.float32)
    target, embedded = np.empty_like(weight), np.empty_like(weight)
    for user in range(first, last):
        mean, square = users.moments.mean[user], users.moments.square[user]
        start, stop = answers.start[user], answers.start[user + 1]
        precision[:], pull[:] = 0, 0
        for row in range(start, stop):
            item, n = answers.item[row], row - start
            product = _dot(mean, items.mean, item)
            variance = max(_dot(square, items.square, item) - product**2, 0.0)
            tagged = 0.0
            for link in range(answers.track_start[row], answers.track_start[row + 1]):
                tagged += users.track_mean[answers.tracks[link]]
                variance += 1 / users.track_precision[answers.tracks[link]]
            score, weight[n] = evidence(product + tagged, variance, answers.result[row])
            target[n] = score + weight[n] * product
            for k in range(len(square)):
                precision[k] += weight[n] * items.square[item, k]
            for k in range(len(mean)):
                pull[k] += target[n] * items.mean[item, k]

        _solve(precision, pull, users.prior_mean[user], mean, square)
        if answers.track_start[stop] > answers.track_start[start]:
            for row in range(start, stop):
                embedded[row - start] = _dot(mean, items.mean, answers.item[row])
            _update_tracks(answers, users, start, stop, weight, target, embedded)

        for row in range(start, stop):
            item, heft, aim = answers.item[row], weight[row - start], target[row - start]
            for k in range(len(square)):
                precisions[item, k] += heft * square[k]
            for k in range(len(mean)):
                pulls[item, k] += aim * mean[k]
    return precisions, pulls


@_vectorised
def _dot(vector: Singles, table: Singles, row: int) -> float:
    total = np.float32(0)
    for k in range(len(vector)):
        total += vector[k] * table[row, k]
    return float(total)


@_vectorised
def _solve(
    precision: Singles, pull: Singles, prior_mean: Singles, mean: Singles, square: Singles
) -> None:
    """Theta's posterior under a unit prior. Gauss-Jordan, as LAPACK's overhead would dominate."""
    size = len(mean)
    matrix = precision.reshape(size, size)
    for j in range(1, size):
        pull[j] += prior_mean[j - 1] - matrix[0, j]
        matrix[j, j] += 1
        matrix[0, j] = matrix[j, 0] = 0
    matrix[0, 0] = 0
    for pivot in range(1, size):
        scale = np.float32(1) / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1
        for k in range(size):
            matrix[pivot, k] *= scale
        for j in range(1, size):
            if j != pivot:
                factor, matrix[j, pivot] = matrix[j, pivot], 0
                for k in range(size):
                    matrix[j, k] -= factor * matrix[pivot, k]
    for j in range(1, size):
        mean[j] = _dot(pull, matrix, j)
    for j in range(size):
        for k in range(size):
            square[j * size + k] = matrix[j, k] + mean[j] * mean[k]


@_vectorised
def _update_tracks(
    answers: Answers,
    users: Users,
    start: int,
    stop: int,
    weight: Singles,
    target: Singles,
    embedded: Singles,
) -> None:
    """Step all of one learner's coefficients at once, and take the steps out of the targets.

    Counting an answer's curvature once for each of its tags keeps joint steps from overshooting.
    """
    own = answers.tracks[answers.track_start[start] : answers.track_start[stop]]
    low, high = own.min(), own.max() + 1
    mean, precision = users.track_mean[low:high], users.track_precision[low:high]
    precision[:] = users.track_prior_precision
    slope, curvature = -precision * mean, precision.copy()
    for n in range(stop - start):
        tracks = answers.tracks[answers.track_start[start + n] : answers.track_start[start + n + 1]]
        for track in tracks:
            slope[track - low] += target[n] - weight[n] * embedded[n]
            precision[track - low] += weight[n]
            curvature[track - low] += weight[n] * len(tracks)
    step = slope / curvature
    mean += step
    for n in range(stop - start):
        for link in range(answers.track_start[start + n], answers.track_start[start + n + 1]):
            target[n] -= weight[n] * step[answers.tracks[link] - low]
