import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from app.model.fit import fitter
from app.model.fit.fitter import fit
from app.model.fit.item_effects import ItemEffects
from app.model.fit.objective import Objective, Space
from app.model.fit.optimise import Descent
from app.model.fit.pieces import sample_learners
from app.model.kernels import compiled
from app.model.log import Catalog, Kind
from app.model.model import default_model
from app.model.replay import predict_log
from benchmarks.simulated_class import simulate
from tests.model.histories import history, messy_log


def loss(recall, result):
    return -np.mean(result * np.log(recall) + (1 - result) * np.log(1 - recall))


@pytest.mark.parametrize("sample_size", [10**6, 6000])
def test_a_fit_comes_close_to_the_truth_on_new_learners(monkeypatch, sample_size):
    monkeypatch.setattr(fitter, "SAMPLE_SIZE", sample_size)
    simulated = simulate(learners=200, answers_each=150)
    log, held_out = simulated.log, simulated.log.events.learner >= 140
    result = log.events.result[held_out]
    recall = predict_log(fit(log.take(~held_out)), log)[0][held_out]

    unfitted = loss(predict_log(default_model(), log)[0][held_out], result)
    all_knowing = loss(simulated.recall[held_out], result)
    assert loss(recall, result) < (unfitted + all_knowing) / 2
    tenths = (recall * 10).astype(int)
    assert np.abs(np.bincount(tenths, recall - result)).sum() / len(result) < 0.02


def test_learners_whose_answers_were_fitted_are_not_then_predicted_too_surely():
    """With few answers to an item, a learner's own is much of its effect."""
    simulated = simulate(learners=30, answers_each=600, items=4000)
    log, later = simulated.log, np.arange(30 * 600) % 600 >= 500
    recall = predict_log(fit(log.take(~later)), log)[0][later]
    assert 0.9 < np.polyfit(recall, simulated.recall[later], 1)[0] < 1.1


def test_a_fit_is_the_same_on_any_number_of_cores(monkeypatch):
    log, models = messy_log(0, size=5000, learners=12), set()
    for cores in (1, 5):
        monkeypatch.setattr(compiled, "_core_count", lambda cores=cores: cores)
        models.add(fit(log).to_bytes())
    assert len(models) == 1


@pytest.mark.parametrize(
    "log",
    [
        history([]),
        replace(history([]), catalog=Catalog(np.empty(0, np.int64), []), learner_count=0),
        history([0]),
        history(np.arange(10)),
        history(np.zeros(10), result=0, tags=("a",)),
        history(np.arange(10), item=np.arange(10), tags=("a",)),
        history(np.arange(10), result=np.nan, kind=Kind.STUDY),
        history(np.arange(10), result=np.nan, kind=Kind.SUSPEND),
        replace(history(np.zeros(10), learner=np.arange(10)), learner_count=10),
    ],
)
def test_a_tiny_log_gives_a_model_near_the_defaults(log):
    probe = history([0, 0.01, 1, 5, 30], result=[0, 1, 1, 1, 1])
    probe = replace(probe, catalog=Catalog(np.array([99]), [()]))
    recall, usual = (predict_log(model, probe)[0] for model in (fit(log), default_model()))
    np.testing.assert_allclose(recall, usual, atol=0.07)


def test_an_item_takes_nothing_from_its_only_learner():
    log = history(np.arange(200), result=np.arange(200) % 2, item=np.arange(200) % 10, tags=("a",))
    effects = fit(log).items.effects
    assert not effects["first_sight"].any()
    assert not effects["repeat"].any()


def test_the_guessing_floor_and_commonest_quiz_type_are_learnt():
    log = simulate(learners=150, answers_each=100).log
    random = np.random.default_rng(0)
    picked = random.random(len(log)) < 0.6
    guessed = picked & (random.random(len(log)) < 0.5)
    events = log.events._replace(quiz=picked, result=np.maximum(log.events.result, guessed))
    model = fit(replace(log, events=events, quiz_types=["typed", "picked"]))
    assert model.quiz_type == "picked"
    assert model.quizzes["picked"].guessing_floor > model.quizzes["typed"].guessing_floor + 0.25


def test_the_optimiser_gets_as_low_as_scipys_in_far_fewer_passes():
    log = simulate(learners=25, answers_each=60).log
    space = Space(default_model(), log.quiz_types, [])  # a guessing floor gives a second minimum
    objective, centre, precision = Objective(space, ItemEffects(log)), space.centre, space.precision

    def posterior(point):
        loss, gradient, _ = objective(point)
        pull = precision * (point - centre)
        return loss + pull @ (point - centre) / 2, gradient + pull

    def standardised(steps):
        loss, gradient = posterior(centre + steps / np.sqrt(precision))
        return loss, gradient / np.sqrt(precision)

    theirs = minimize(standardised, np.zeros(len(centre)), jac=True, method="L-BFGS-B")
    ours = Descent(centre, precision, centre)
    ours.descend(objective, passes=20)
    assert theirs.nfev > 25
    assert posterior(centre)[0] > theirs.fun + 20
    assert posterior(ours.point)[0] < theirs.fun + 0.5


def test_a_log_with_no_skills_leaves_what_practice_does_on_them():
    def on_skills(model):
        return model.parameters["weight.tag_strength"] * (1 + model.parameters["skill_boost"])

    fitted = fit(simulate(learners=25, answers_each=60).log)
    assert on_skills(fitted) == pytest.approx(on_skills(default_model()))


def test_progress_rises_to_one():
    shares = []
    fit(messy_log(0), shares.append)
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


def test_a_sample_is_the_start_of_some_learners_histories():
    log = messy_log(0, size=5000, learners=50)
    sample = sample_learners(log, 1000)
    assert 900 < len(sample) <= 1000
    for learner in range(sample.learner_count):
        times = sample.events.time_us[sample.events.learner == learner]
        histories = (log.events.time_us[log.events.learner == n] for n in range(50))
        assert any(np.array_equal(whole[: len(times)], times) for whole in histories)


def test_serving_does_not_import_the_optimiser():
    check = "import sys, app.model.summaries; sys.exit('scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
