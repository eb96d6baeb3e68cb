import numpy as np
import pytest
from scipy.stats import spearmanr

from app.model.fit.fitter import fit
from app.model.log import Catalog
from app.model.model import default_model
from app.model.predict import present_curves, recall_at
from app.model.replay import new_memories, replay
from app.model.summaries import ability, difficulty, retention, skill_mastery
from benchmarks.simulated_class import simulate
from tests.model.histories import history, microseconds


@pytest.fixture(scope="module")
def simulated():
    return simulate(learners=200, answers_each=150, seed=11)


@pytest.fixture(scope="module")
def model(simulated):
    return fit(simulated.log)


@pytest.mark.parametrize(
    ("name", "correlation"),
    [("ability", 0.9), ("retention", 0.9), ("mastery", 0.75), ("difficulty", 0.9)],
)
def test_summaries_recover_the_truth_and_their_intervals_cover_it(
    simulated, model, name, correlation
):
    learners = replay(model, simulated.log).learners
    estimates = {
        "ability": [ability(model, learner) for learner in learners],
        "retention": [retention(model, learner) for learner in learners],
        "mastery": [mastery(model, learner, simulated.tags) for learner in learners],
        "difficulty": difficulty(model, simulated.log.catalog),
    }
    value, low, high = np.reshape(estimates[name], (-1, 3)).T
    truth = getattr(simulated, name).ravel()
    assert spearmanr(value, truth).statistic > correlation
    assert np.mean((low < truth) & (truth < high)) > 0.8
    assert np.mean(high - low) < 2.5 * np.ptp(np.quantile(value - truth, [0.05, 0.95]))


def test_difficulty_is_a_new_learners_chance_of_a_miss(simulated, model):
    catalog = simulated.log.catalog
    curves = present_curves(model, None, catalog, new_memories(len(catalog.ids)))
    recall = recall_at(model, curves, microseconds([0]), model.quiz_type)
    np.testing.assert_allclose([item.value for item in difficulty(model, catalog)], 1 - recall)


def mastery(model, learner, tags):
    return skill_mastery(model, learner, tags, frozenset(), 8 * 86_400_000_000)


def width(estimate):
    assert 0 < estimate.low < estimate.value < estimate.high < 1
    return estimate.high - estimate.low


def test_intervals_narrow_with_evidence(simulated, model):
    learner, tag = replay(model, simulated.log).learners[0], simulated.tags[0]
    assert width(ability(model, learner)) < width(ability(model, None))
    practised, untouched = mastery(model, learner, [tag, "untouched"])
    assert width(practised) < width(untouched)
    known, new = difficulty(model, Catalog(np.array([0, -1]), [(), (tag,)]))
    assert width(known) < width(new) / 2


@pytest.mark.parametrize(("summary", "items"), [(retention, 100), (ability, 1000)])
def test_ability_is_learnt_from_first_sights_and_retention_from_repeats(summary, items):
    model, turns = default_model(), np.arange(400)
    days = turns // 20 + turns % 20 / 1440

    def after(count, passes_in_ten):
        log = history(
            days, np.random.default_rng(0).random(400) < passes_in_ten / 10, item=turns % items
        )
        return summary(model, replay(model, log.take(turns < count)).learners[0])

    assert after(400, passes_in_ten=2).high < after(400, passes_in_ten=9).low
    assert width(after(400, passes_in_ten=8)) < width(after(5, passes_in_ten=8))


def test_ability_moves_from_the_first_answer():
    model = default_model()
    missed, passed = (replay(model, history([0], result)).learners[0] for result in (0, 1))
    assert ability(model, missed).value < ability(model, None).value < ability(model, passed).value


def test_nothing_asked_gives_nothing():
    assert mastery(default_model(), None, []) == []
    assert difficulty(default_model(), Catalog(np.empty(0, np.int64), [])) == []
