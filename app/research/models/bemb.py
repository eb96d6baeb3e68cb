"""Bayesian embeddings (BEMB), by variational inference.

    log-odds = lambda[item] + theta[user] @ alpha[item] + eta[user] @ tags[item]

Each user and each item has a normal posterior with full covariance. Priors are centred on a
regression: the items' on their tags if the form says so, and the users' on their cohorts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu
from sklearn.feature_extraction import DictVectorizer

from app.evaluation.prequential import Forecast
from app.evaluation.trial import Cohorts
from app.model.kernels.compiled import Floats, in_parallel
from app.model.log import Kind, Log
from app.research.models.bemb_sweep import Answers, Moments, Users, sweep
from app.research.models.encounters import Encounters
from app.research.models.following import Traits, follow
from app.research.models.interface import positions

ROUNDS = 25
_ANSWERS_PER_TASK = 80_000
_MOST_TASKS = 16
_ATTRIBUTE_RIDGE = 2.0  # an attribute's effect counts once this many items or users share it


class Form(Enum):
    """Each adds to the one before."""

    EMBEDDINGS = auto()
    USER_COEFFICIENTS = auto()
    ITEM_PRIORS = auto()


class Settings(NamedTuple):
    dimension: int = 10
    item_variance: float = 0.1  # the prior's, for each part of alpha; theta's is 1
    coefficient_variance: float = 0.1  # the prior's, for eta


class Posterior(NamedTuple):
    mean: Floats
    covariance: NDArray[np.floating]


class Centre:
    """A prior mean that is a ridge regression on attributes, each present or absent."""

    def __init__(self, attributes: Sequence[tuple[str, ...]], *, intercept: bool) -> None:
        self._columns, self._intercept = DictVectorizer(), intercept
        self._columns.fit([*self._present(attributes), {"": 1}])
        self._features = self._encode(attributes)
        gram = self._features.T @ self._features
        self._solver = splu((gram + _ATTRIBUTE_RIDGE * sparse.eye(gram.shape[0])).tocsc())

    def refit(self, values: Floats) -> Floats:
        self._weights = self._solver.solve(self._features.T @ values)
        return np.asarray(self._features @ self._weights)

    def of(self, attributes: Sequence[tuple[str, ...]]) -> Floats:
        return np.asarray(self._encode(attributes) @ self._weights)

    def _present(self, attributes: Sequence[tuple[str, ...]]) -> list[dict[str, float]]:
        # No attribute has an empty name. The large value frees the intercept from the ridge.
        return [dict.fromkeys(own, 1.0) | {"": 10.0 * self._intercept} for own in attributes]

    def _encode(self, attributes: Sequence[tuple[str, ...]]) -> sparse.csr_matrix:
        return self._columns.transform(self._present(attributes))


@dataclass(frozen=True)
class Bemb:
    form: Form
    settings: Settings
    item_ids: NDArray[np.int64]
    items: Posterior  # of (lambda, alpha)
    users: Posterior  # of theta, for the learners it was fitted on
    item_centre: Centre
    item_prior_variances: Floats
    user_centre: Centre
    cohorts: Cohorts

    def predict(self, log: Log, cohorts: Cohorts = ()) -> Forecast:
        """Without `cohorts`, the learners are those that it was fitted on."""
        place = positions(self.item_ids, log.catalog.ids)
        known = place < len(self.item_ids)
        mean = self.item_centre.of(_item_attributes(log, self.form))
        doubt = np.full(len(mean), self.item_prior_variances.sum())
        mean[known] = self.items.mean[place[known]]
        doubt[known] = np.trace(self.items.covariance, axis1=1, axis2=2)[place[known]]
        loadings = np.array(mean[:, 1:], order="C")
        priors = self.user_centre.of(cohorts or self.cohorts or [()] * log.learner_count)
        traits = Traits(
            loadings, priors, *_tracks(log, self.form), self.settings.coefficient_variance
        )
        ease = mean[log.events.item, 0]
        return follow(log, traits, ease, ease, doubt[log.events.item])


def fit_bemb(
    log: Log, form: Form, settings: Settings, cohorts: Cohorts = (), rounds: int = ROUNDS
) -> Bemb:
    """Each round updates the users, then the items, then the centres of both priors."""
    log, size = log.take(log.events.kind == Kind.REVIEW), settings.dimension + 1
    start = np.searchsorted(log.events.learner, np.arange(log.learner_count + 1))
    answers = Answers(start, log.events.item, log.events.result, *_tracks(log, form))

    users = _new_users(log.learner_count, size, len(answers.tracks), settings)
    items = _new_items(len(log.catalog.ids), size)
    user_centre = Centre(cohorts or [()] * log.learner_count, intercept=False)
    item_centre = Centre(_item_attributes(log, form), intercept=True)
    centre = item_centre.refit(items.mean)
    variances = np.array([1.0, *[settings.item_variance] * settings.dimension])

    for _ in range(rounds):
        precision, pull = _sweep_all(answers, users, _moments(items))
        covariance = np.linalg.inv(precision.reshape(-1, size, size) + np.diag(1 / variances))
        items = Posterior(np.matvec(covariance, pull + centre / variances), covariance)
        centre = item_centre.refit(items.mean)
        # Empirical Bayes for lambda's spread, with one item's worth of unit variance.
        spread = np.sum((items.mean - centre)[:, 0] ** 2 + covariance[:, 0, 0])
        variances[0] = (spread + 1) / (len(centre) + 1)
        theta = users.moments.mean[:, 1:].astype(np.float64)
        users.prior_mean[:] = user_centre.refit(theta)

    squares = users.moments.square.reshape(-1, size, size)[:, 1:, 1:]
    fitted = Posterior(theta, squares - _outer(theta))
    return Bemb(
        form, settings, log.catalog.ids, items, fitted, item_centre, variances, user_centre, cohorts
    )


def _sweep_all(answers: Answers, users: Users, items: Moments) -> tuple[Floats, Floats]:
    count = len(answers.item)
    tasks = min(count // _ANSWERS_PER_TASK + 1, _MOST_TASKS)
    firsts = np.searchsorted(answers.start, np.arange(tasks) * count // tasks).tolist()
    runs = list(pairwise([*firsts, len(users.prior_mean)]))
    parts = in_parallel(lambda run: sweep(answers, users, items, *run), runs)
    precisions, pulls = zip(*parts, strict=True)
    return np.sum(precisions, axis=0, dtype=float), np.sum(pulls, axis=0, dtype=float)


def _item_attributes(log: Log, form: Form) -> Sequence[tuple[str, ...]]:
    return log.catalog.tags if form is Form.ITEM_PRIORS else [()] * len(log.catalog.ids)


def _tracks(log: Log, form: Form) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each row's tracks start, and the tracks."""
    tracks = sparse.csr_array((len(log), 1))
    if form is not Form.EMBEDDINGS:
        tracks = Encounters.of(log).tracks_by_row()
    return tracks.indptr.astype(np.int64), tracks.indices.astype(np.int64)


def _outer(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    return vectors[:, :, None] * vectors[:, None, :]


def _moments(posterior: Posterior) -> Moments:
    square = (posterior.covariance + _outer(posterior.mean)).reshape(len(posterior.mean), -1)
    return Moments(posterior.mean.astype(np.float32), square.astype(np.float32))


def _new_items(count: int, size: int) -> Posterior:
    """The first trait starts as general ability; noise tells the others apart."""
    mean = np.random.default_rng(0).normal(0, 0.1, (count, size))
    mean[:, 0], mean[:, 1] = 0, 0.7
    return Posterior(mean, np.zeros((count, size, size)))


def _new_users(count: int, size: int, track_count: int, settings: Settings) -> Users:
    unit, precision = np.eye(size, dtype=np.float32), 1 / settings.coefficient_variance
    return Users(
        Moments(np.tile(unit[0], (count, 1)), np.tile(unit.ravel(), (count, 1))),
        np.zeros((count, size - 1), np.float32),
        np.zeros(track_count, np.float32),
        np.full(track_count, precision, np.float32),
        precision,
    )
