"""Logistic regression on answers."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from app.model.kernels.compiled import Floats

_MOST_STEPS = 100


def indicators(index: np.ndarray, size: int) -> sparse.csr_array:
    """One column for each of `size` values."""
    count = len(index)
    return sparse.csr_array((np.ones(count), (np.arange(count), index)), (count, size))


def regress(features: sparse.sparray, result: Floats) -> tuple[float, Floats]:
    """The intercept and the weights, which have standard normal priors. NaN results are skipped.

    Partial credit counts as part of a pass and part of a fail. Half a pass and half a fail with no
    features keep the intercept finite when every answer is the same.
    """
    features = sparse.vstack([features, sparse.csr_array((1, features.shape[1]))], format="csr")
    result = np.append(result, 0.5)
    passes, fails = np.flatnonzero(result > 0), np.flatnonzero(result < 1)
    regression = LogisticRegression(solver="newton-cg", max_iter=_MOST_STEPS, tol=1e-5)
    with warnings.catch_warnings():  # stopping just short of the tolerance does no harm
        warnings.simplefilter("ignore", ConvergenceWarning)
        regression.fit(
            features[np.concatenate([passes, fails])],
            np.repeat([1, 0], [len(passes), len(fails)]),
            np.concatenate([result[passes], 1 - result[fails]]),
        )
    return float(regression.intercept_[0]), regression.coef_[0]
