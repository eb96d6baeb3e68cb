"""A learner's record as it is stored, with only one half of its symmetric covariance.

Two such rows fit in one page of PostgreSQL's, which lets it update them without touching an index.
"""

import numpy as np

from app.model.kernels.compiled import Records, width
from app.model.records import LEARNER, TERMS

# For each float of a record, the first that has its value.
_SOURCES = np.arange(width(LEARNER))
_COVARIANCE = _SOURCES[-(TERMS**2) :].reshape(TERMS, TERMS)
_COVARIANCE[:] = np.minimum(_COVARIANCE, _COVARIANCE.T)
_KEPT, _PLACES = np.unique(_SOURCES, return_inverse=True)

PACKED_BYTES = 8 * len(_KEPT)


def packed(learners: Records) -> list[bytes]:
    rows = np.frombuffer(learners, "<f8").reshape(-1, len(_PLACES)).take(_KEPT, axis=1)
    return [row.tobytes() for row in rows]


def unpacked(joined: bytes) -> Records:
    rows = np.frombuffer(joined, "<f8").reshape(-1, len(_KEPT)).take(_PLACES, axis=1)
    return np.frombuffer(rows, LEARNER)
