"""Odd traffic leaves everyone else's intervals alone, and real evidence still moves them."""

from dataclasses import replace

import numpy as np
import pytest

from app.evaluation import refit as refitting
from app.evaluation.promotion import Contest
from app.evaluation.refit import refit
from app.model.fit import reference
from app.model.fit.fitter import fit
from app.model.fit.weights import learner_weights
from app.model.log import Kind
from app.model.model import Quiz, default_model
from app.model.replay import predict_log
from benchmarks.refit_safety import (
    answers,
    fifth_interval_ratio,
    first_traffic,
    flashcard_class,
    joined,
    later_traffic,
    median_interval,
)

REGULARS = flashcard_class(learners=8, cards=30)
FIRST, LATER = first_traffic(), dict(later_traffic(REGULARS))


def first_refit(log):
    return refit(log, np.ones(len(log), bool), default_model())


@pytest.fixture(scope="module")
def their_model():
    return fit(REGULARS)


@pytest.mark.parametrize("name", [name for name in FIRST if len(FIRST[name]) < 2000])
def test_what_a_log_cannot_show_stays_where_it_was(name):
    assert 1 / 2 < fifth_interval_ratio(fit(FIRST[name])) < 2


@pytest.mark.parametrize("name", LATER)
def test_others_traffic_hardly_moves_the_regulars(their_model, name):
    model = fit(LATER[name])
    assert (
        1 / 1.25 < median_interval(model, REGULARS) / median_interval(their_model, REGULARS) < 1.25
    )
    assert model.quiz_type != "made-up"


def test_real_evidence_moves_intervals_far_and_is_activated():
    log = flashcard_class(learners=8, cards=30, days=120, pace=5)
    done = first_refit(log)
    assert done.objection is None
    assert done.shift["reference_ratio_min"] < 1 / 2.5
    assert done.held_out.log_loss < done.held_out.active_log_loss


def test_a_far_move_with_no_evidence_is_left_out_and_the_rest_is_activated(monkeypatch):
    monkeypatch.setattr(reference, "_WEIGHT", 0.1)
    log = answers(30, 120, 40, 0.3, "recall")  # three rounds in one sitting
    result = np.where(log.events.item < 10, 1, log.events.result)
    log = replace(log, events=log.events._replace(result=result))
    done = first_refit(log)
    assert fifth_interval_ratio(fit(log)) < 1 / 2 < fifth_interval_ratio(done.model) < 2
    assert done.objection is None
    first_sight = done.model.items.effects["first_sight"]
    assert first_sight[:10].min() > first_sight[10:].max() + 1


def test_easy_first_sights_are_fitted_in_full_and_move_no_interval():
    log = answers(100, 40, 40, 0.95, "recall")
    done = first_refit(log)
    assert done.objection is None
    assert predict_log(done.model, log)[0].mean() == pytest.approx(0.95, abs=0.01)
    assert 0.8 < done.shift["reference_ratio_min"] <= done.shift["reference_ratio_max"] < 1.25


def test_a_move_back_to_the_defaults_needs_no_evidence():
    parameters = default_model().parameters
    wrecked = replace(default_model(), parameters={**parameters, "weight.seen": 6.0})
    log = FIRST["placement test"]
    done = refit(log, np.zeros(len(log), bool), wrecked)
    assert (done.objection, done.against_defaults) == (None, True)
    assert done.shift["reference_ratio_min"] < 1 / 4


def test_the_majoritys_gain_does_not_excuse_harm_to_those_of_another_type(monkeypatch):
    log = joined(REGULARS, answers(1200, 10, 10, 1, "game"))
    skewed = replace(
        default_model(), quizzes={"game": Quiz(5.0), "recall": Quiz(guessing_floor=0.999)}
    )
    active = replace(default_model(), quizzes={"game": Quiz(-6.0)})
    monkeypatch.setattr(refitting, "fit", lambda *_, **__: skewed)
    done = refit(log, np.ones(len(log), bool), active)
    assert done.held_out.log_loss < done.held_out.active_log_loss
    assert "mostly answer 'recall'" in done.objection


def test_one_learner_counts_for_little_more_than_a_busy_one():
    for days in (0, 100):
        log = joined(REGULARS, answers(1, 10_000, 500, 0, "recall", days))
        *regulars, flood = np.bincount(log.events.learner, learner_weights(log))
        assert regulars == np.bincount(REGULARS.events.learner).tolist()
        assert flood <= 2 * max(regulars)


def test_a_visitor_does_not_silence_the_only_learner():
    log = joined(flashcard_class(learners=1, cards=200), answers(1, 5, 5, 1, "recall"))
    assert learner_weights(log).min() == 1


def test_resets_give_a_learner_no_more_say_on_an_item():
    def first_sight(rounds):
        again = answers(1, 2 * rounds, 1, 0, "recall", days=rounds)
        kind = np.where(np.arange(len(again)) % 2, Kind.RESET, Kind.REVIEW)
        again = replace(again, events=again.events._replace(kind=kind))
        return fit(joined(REGULARS, again, same_items=True)).items.effects["first_sight"][0]

    assert first_sight(100) > first_sight(1) - 0.1


def test_the_checks_error_counts_learners():
    def contest(learner):
        loss = np.where(np.arange(1000) < 500, 0.8, 0.4)
        same = np.zeros(1000), np.ones(1000), np.ones(1000)
        return Contest(learner, *same, loss, np.full(1000, 0.5)).compare()

    assert contest(np.arange(1000)).clearly_worse
    assert not contest(np.arange(1000) // 250).clearly_worse
