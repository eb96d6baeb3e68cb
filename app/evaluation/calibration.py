"""Predicted against observed recall, in groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

_CALIBRATION_BINS = 10
_Z_95 = 1.96


class Bins(NamedTuple):
    """Reviews in groups, with a 95% Wilson interval for each group's observed recall."""

    keys: NDArray[np.int64]
    reviews: NDArray[np.int64]
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def grouped(keys: NDArray[np.integer], recall: Floats, result: Floats) -> Bins:
    distinct, group, count = np.unique(keys, return_inverse=True, return_counts=True)
    predicted, observed = np.bincount(group, recall) / count, np.bincount(group, result) / count
    pull = _Z_95**2 / count
    centre = (observed + pull / 2) / (1 + pull)
    spread = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    bounds = centre - spread, centre + spread
    return Bins(distinct.astype(np.int64), count, predicted, observed, *bounds)


def calibration_bins(recall: Floats, result: Floats, count: int = _CALIBRATION_BINS) -> Bins:
    return grouped(np.minimum((recall * count).astype(np.int64), count - 1), recall, result)


def calibration_error(recall: Floats, result: Floats) -> float:
    """The mean gap between predicted and observed recall, over ten equal-width bins by size."""
    bins = calibration_bins(recall, result)
    return float(np.average(np.abs(bins.predicted - bins.observed), weights=bins.reviews))
