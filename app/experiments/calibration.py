"""The model against probes, which are the only answers whose gap no scheduler chose."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.experiments.compare import ERROR_RATE
from app.experiments.sequences import Interval, interval, ratio

PREDICTED_PROBE = np.dtype([("learner", "i8"), ("predicted", "f8"), ("result", "f8")])
_BINS = 10


@dataclass(frozen=True)
class Agreement:
    """`error` is predicted less observed recall, so above 0 the model is too hopeful."""

    probes: int
    predicted: float
    observed: float
    error: Interval


@dataclass(frozen=True)
class ProbeCalibration(Agreement):
    """Over all probes, and in `bins` for each tenth of predicted recall that has any."""

    bins: list[Agreement]


def _agreement(probes: NDArray[np.void]) -> Agreement:
    predicted, result, learner = probes["predicted"], probes["result"], probes["learner"]
    errors, counts = np.bincount(learner, predicted - result), np.bincount(learner)
    mean = ratio(errors.astype(float), counts.astype(float), scale=1)
    error = interval(mean, len(probes), ERROR_RATE, (-1, 1))
    return Agreement(len(probes), float(predicted.mean()), float(result.mean()), error)


def calibration(probes: NDArray[np.void]) -> ProbeCalibration | None:
    if not len(probes):
        return None
    tenth = np.minimum(probes["predicted"] * _BINS, _BINS - 1).astype(int)
    bins = [_agreement(probes[tenth == each]) for each in np.unique(tenth)]
    return ProbeCalibration(**vars(_agreement(probes)), bins=bins)
