"""What every model behind `evaluate --model` must do."""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from app.errors import InvalidInputError, MissingExtraError
from app.evaluation.trial import without_unused_items
from app.model.log import Kind
from app.research.models import dkt
from app.research.models.dash import Dash
from app.research.models.fsrs import Fsrs
from app.research.models.hlr import HalfLifeRegression
from app.research.models.interface import previous_rows
from app.research.models.names import MODELS, chosen_models
from app.research.models.registry import fit_model, require_installed
from tests.support.simulated import log_of

LEARNERS, EVENTS, ITEMS = 12, 40, 10
every_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(dkt, "MOST_EPOCHS", 10)


@cache
def mixed_log():
    """With studies, partial credit, and items of no, one and two tags. The last item comes late."""
    random, shape = np.random.default_rng(0), (LEARNERS, EVENTS)
    item = random.integers(ITEMS - 1, size=shape)
    item[:, -5::2] = ITEMS - 1
    result = random.choice([0, 0.5, 1, np.nan], shape, p=[0.3, 0.1, 0.5, 0.1])
    tags = [(), ("a",), ("a", "b")] * 3 + [("b", "new")]
    days = random.exponential(1, shape).cumsum(axis=1)
    return log_of(item, result, tags, days, feedback=random.random(shape) < 0.7)


def event_numbers():
    return np.arange(LEARNERS * EVENTS) % EVENTS


@cache
def fitted(name):
    return fit_model(name, without_unused_items(mixed_log().take(event_numbers() < 20)))


def flipped(log, rows):
    events = log.events
    result = np.where(rows, events.result < 0.5, events.result)
    return replace(log, events=events._replace(result=result + 0 * events.result))


@every_model
def test_every_review_gets_a_probability_and_repeats_get_one_ahead(name):
    log = mixed_log()
    recall, ahead, *_ = fitted(name).predict(log)
    is_review = log.events.kind == Kind.REVIEW
    assert np.array_equal((recall >= 0) & (recall <= 1), is_review)
    assert np.array_equal((ahead >= 0) & (ahead <= 1), is_review & (previous_rows(log) >= 0))


@every_model
def test_no_prediction_uses_its_own_or_a_later_result(name):
    log, numbers = mixed_log(), event_numbers()
    plain, changed = (fitted(name).predict(own) for own in (log, flipped(log, numbers >= 25)))
    np.testing.assert_allclose(changed.recall[numbers <= 25], plain.recall[numbers <= 25], 1e-9)
    known_early = previous_rows(log) % EVENTS < 25
    np.testing.assert_allclose(changed[1][known_early], plain[1][known_early], 1e-9)


@pytest.mark.parametrize("name", ["irt", "afm", "pfa", "bkt", "dkt", "bemb", "dash"])
def test_ahead_is_the_prediction_when_nothing_came_between(name):
    log = mixed_log()
    recall, ahead, *_ = fitted(name).predict(log)
    at_once = (previous_rows(log) == np.arange(len(log)) - 1) & (event_numbers() > 0)
    np.testing.assert_allclose(ahead[at_once], recall[at_once], 1e-5)


@every_model
def test_one_pass_is_enough_to_fit_on(name):
    recall = fit_model(name, log_of(0, [[1.0]])).predict(mixed_log()).recall
    assert np.array_equal(np.isfinite(recall), mixed_log().events.kind == Kind.REVIEW)


def test_a_reset_makes_the_next_review_a_first_sight():
    kind = [[Kind.REVIEW, Kind.SUSPEND, Kind.REVIEW, Kind.RESET, Kind.REVIEW]]
    log = log_of(0, [[1, np.nan, 1, np.nan, 1]], kind=kind)
    assert previous_rows(log)[[0, 2, 4]].tolist() == [-1, 0, -1]


@pytest.mark.parametrize("model", [HalfLifeRegression, Dash, Fsrs])
def test_a_model_of_single_memories_starts_afresh_after_a_reset(model):
    kind = np.array([[Kind.REVIEW] * 3 + [Kind.RESET] + [Kind.REVIEW] * 2])
    result, days = [[0, 0, 0, np.nan, 1, 1]], np.array([[0, 1, 2, 3, 4, 9]])
    reset, renamed = (
        model.fit(mixed_log()).predict(log_of(np.array([item]), result, days=days, kind=kind))
        for item in ([0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0])
    )
    assert reset[4:] == pytest.approx(renamed[4:])


def test_names_may_be_repeated_or_joined_by_commas():
    assert chosen_models(["irt, PFA", "bkt", "irt"]) == ["irt", "pfa", "bkt"]
    with pytest.raises(InvalidInputError, match=r"'ikt'; choose from recall"):
        chosen_models(["ikt"])


def test_a_log_with_no_reviews_is_refused():
    with pytest.raises(InvalidInputError, match="no reviews to fit irt"):
        fit_model("irt", log_of(0, [[np.nan]]))


def test_a_missing_framework_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "app.research.models.dkt_network")
    with pytest.raises(MissingExtraError, match="dkt needs JAX"):
        require_installed(["irt", "dkt"])
