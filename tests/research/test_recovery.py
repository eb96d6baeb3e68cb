"""Each model finds the parameters that its data were drawn from."""

import numpy as np
import pytest
from fsrs import Scheduler
from scipy.special import expit, logit

from app.evaluation.scores import review_losses
from app.research.mastery.students import bkt_students
from app.research.models import factors
from app.research.models.bemb import Form, Settings, fit_bemb
from app.research.models.bemb_search import choose_settings
from app.research.models.bkt_em import BOUNDS, UNBOUNDED, Bkt, Chances, fit_bkt
from app.research.models.dash import Dash
from app.research.models.dkt import fit_dkt
from app.research.models.factors import fit_factors
from app.research.models.fsrs import Fsrs
from app.research.models.gscope import FEATURES, fit_gscope
from app.research.models.hlr import HalfLifeRegression
from app.research.models.irt import fit_irt
from app.research.models.memory import ByMemory, fit_full_dash
from app.research.models.registry import fit_model
from app.research.models.subtags import fit_subtag_factors, split_tags
from tests.support.simulated import answers, earlier_alike, log_of, one_tag_each, shuffled_items


@pytest.fixture
def random():
    return np.random.default_rng(1)


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def loss(model, log, *more):
    return np.nanmean(review_losses(model.predict(log, *more).recall, log.events.result))


def test_irt(random):
    ability, difficulty = random.normal(0, 0.7, (600, 1)), np.linspace(-2, 1, 50)
    item = shuffled_items(random, 600, 50, 50)
    model = fit_irt(log_of(item, answers(random, ability - difficulty[item])))
    assert model.difficulties[:-1] == pytest.approx(difficulty, abs=0.35)
    assert correlation(model.abilities, ability) > 0.85
    assert model.ability_spread == pytest.approx(0.7, abs=0.1)


def test_afm(random):
    ease, gain = np.array([-1, 0.5]), np.array([0.12, 0.03])
    tag = random.integers(2, size=(600, 40))
    log_odds = random.normal(0, 1, (600, 1)) + ease[tag] + gain[tag] * earlier_alike(tag)
    model = fit_factors(log_of(tag, answers(random, log_odds), one_tag_each(2, 2)), factors.AFM)
    assert model.intercept + model.coefficients[:2, 0] == pytest.approx(ease, abs=0.15)
    assert model.coefficients[:2, 1] == pytest.approx(gain, abs=0.015)


def test_lfa(random):
    scale, power = np.array([2.0, 0.8]), np.array([-0.8, -0.3])
    tag = random.integers(2, size=(600, 40))
    error_odds = scale[tag] * (1 + earlier_alike(tag)) ** power[tag]
    log = log_of(tag, answers(random, -np.log(error_odds)), one_tag_each(2, 2))
    model = fit_factors(log, factors.LFA)
    assert np.exp(-model.intercept - model.coefficients[:2, 0]) == pytest.approx(scale, rel=0.15)
    assert -model.coefficients[:2, 1] == pytest.approx(power, abs=0.07)


def performance_class(random, has_tag, slopes, studied=0.0, shown=1.0):
    """`slopes` is tags by the five counts of `by_feedback`, summed over an item's tags."""
    shape, everyone = (1500, 30), np.arange(1500)
    item, feedback = random.integers(len(has_tag), size=shape), random.random(shape) < shown
    counts, result = np.zeros((1500, *slopes.shape)), np.empty(shape)
    for n in range(30):
        own = has_tag[item[:, n]]
        passed = answers(random, np.sum(own[..., None] * slopes * np.log1p(counts), axis=(1, 2)))
        is_study = random.random(1500) < studied
        result[:, n] = np.where(is_study, np.nan, passed)
        counts[everyone, :, np.where(is_study, 4, 2 * ~feedback[:, n] + (passed == 0))] += own
    return item, result, feedback


@pytest.mark.parametrize(
    ("recipe", "has_tag"),
    [(factors.PFA, [[1, 0], [0, 1], [1, 1]]), (factors.PFA_PER_TAG, [[1, 0], [0, 1]])],
)
def test_pfa(random, recipe, has_tag):
    slopes = np.array([[0.8, -0.3, 0, 0, 0], [0.2, -0.6, 0, 0, 0]])
    item, result, _ = performance_class(random, np.array(has_tag), slopes)
    model = fit_factors(log_of(item, result, [("a",), ("b",), ("a", "b")]), recipe)
    assert model.coefficients[:2, 1:] == pytest.approx(slopes[:, :2], abs=0.07)


def test_pfa_by_feedback_and_lectures(random):
    slopes = np.array([[0.6, 0.1, 0.2, -0.7, 0.4]])
    item, result, feedback = performance_class(random, np.ones((1, 1)), slopes, 0.15, 0.5)
    model = fit_factors(log_of(item, result, [("a",)], feedback=feedback), factors.PFA_FEEDBACK)
    assert model.coefficients[0, 1:] == pytest.approx(slopes[0], abs=0.08)


def two_concepts(random, apart):
    """Items 0 to 15 alternate between two concepts, and 16 and 17 are lectures on each."""
    item = shuffled_items(random, 500, 18, 12)
    skill = random.normal(0, 1, (500, 1)) + apart * random.normal(0, 1.5, (500, 2))
    skill += apart * 1.5 * np.column_stack([(item == n).any(axis=1) for n in (16, 17)])
    result = answers(random, np.take_along_axis(skill, item % 2, axis=1) - apart)
    return log_of(item, np.where(item < 16, result, np.nan), [("tag",)] * 18)


def test_a_tag_of_two_concepts_is_split_with_its_lectures(random):
    log = two_concepts(random, apart=1)
    subtags = split_tags(log)
    even, odd = ({subtags[item, "tag"] for item in log.catalog.ids[n::2]} for n in (0, 1))
    assert len(even) == len(odd) == 1
    assert even != odd
    whole = fit_factors(log, factors.PFA_FEEDBACK)
    assert loss(fit_subtag_factors(log), log) < loss(whole, log) - 0.01


def test_a_tag_of_one_concept_stays_whole(random):
    assert set(split_tags(two_concepts(random, apart=0)).values()) == {"tag"}


def traced_log(random, truth, students=1500):
    model = Bkt([f"s{n}" for n in range(len(truth))], np.array(truth))
    return bkt_students(model)(model.skills * students, 20, random).as_log()


@pytest.mark.parametrize("forget", [0, 0.08])
def test_bkt(random, forget):
    truth = [Chances(0.2, 0.15, forget, 0.25, 0.1), Chances(0.5, 0.3, forget, 0.1, 0.05)]
    model = fit_bkt(traced_log(random, truth), forgetting=bool(forget))
    assert model.chances[:2] == pytest.approx(np.array(truth), abs=0.035)


def test_bkt_keeps_to_its_bounds(random):
    log = traced_log(random, [Chances(0.1, 0.1, 0, 0.7, 0.05)])
    free, bounded = (Chances(*fit_bkt(log, bounds=b).chances[0]) for b in (UNBOUNDED, BOUNDS))
    assert free.guess == pytest.approx(0.7, abs=0.03)
    assert all(np.less_equal(bounded, BOUNDS))


def test_bkt_predicts_as_bayes_rule_does():
    model = Bkt([], np.array([Chances(0.5, 0.2, 0, 0.2, 0.1)]))
    known = 9 / 11 + 2 / 11 * 0.2
    known += (1 - known) * 0.2  # the study
    recall = model.predict(log_of(0, [[1, np.nan, 0]])).recall
    assert recall[[0, 2]] == pytest.approx([0.55, 0.2 + 0.7 * known])


def echoing_log(random, learners):
    """An answer repeats the one before last, nine times in ten."""
    result = answers(random, np.zeros((learners, 30)))
    for n in range(2, 30):
        result[:, n] = np.abs(result[:, n - 2] - (random.random(learners) < 0.1))
    return log_of(0, result, [("a",)])


def test_gscope_finds_the_one_feature_that_matters(random):
    table = fit_gscope(echoing_log(random, 300)).tables[0]
    assert [FEATURES[n] for n in table.features] == ["answer before"]
    assert table.rates[:3] == pytest.approx([0.5, 0.1, 0.9], abs=0.05)


def test_dkt_learns_a_rule_that_needs_memory(random):
    model, log = fit_dkt(echoing_log(random, 400)), echoing_log(random, 50)
    recall = model.predict(log).recall.reshape(50, 30)
    truth = 0.1 + 0.8 * log.events.result.reshape(50, 30)[:, :-2]
    assert np.abs(recall[:, 2:] - truth).mean() < 0.04


def embedded_class(random, dimension, learners=500, items=80):
    theta, alpha = random.normal(size=(learners, dimension)), random.normal(size=(items, dimension))
    ease, item = random.normal(size=items), shuffled_items(random, learners, items, items)
    log_odds = ease[item] + np.take_along_axis(0.7 * theta @ alpha.T, item, axis=1)
    return log_of(item, answers(random, log_odds)), ease, 0.7 * theta @ alpha.T, log_odds.ravel()


def test_bemb_finds_the_embeddings_and_knows_how_well(random):
    log, ease, products, log_odds = embedded_class(random, 3)
    model = fit_bemb(log, Form.EMBEDDINGS, Settings(dimension=3, item_variance=0.5))
    assert correlation(model.users.mean @ model.items.mean[:, 1:].T, products) > 0.88
    errors = (model.items.mean[:, 0] - ease) / np.sqrt(model.items.covariance[:, 0, 0])
    assert 0.7 < errors.std() < 1.4
    low, high = model.predict(log).interval
    assert np.mean((low < expit(log_odds)) & (expit(log_odds) < high)) == pytest.approx(
        0.9, abs=0.04
    )
    widths = (high - low).reshape(500, 80).mean(axis=0)
    assert widths[-1] < widths[0] / 2


@pytest.mark.parametrize(("dimension", "expected"), [(1, {1, 2}), (8, {10, 20})])
def test_bemb_chooses_its_dimension(random, dimension, expected):
    log = embedded_class(random, dimension)[0]
    assert choose_settings(log, Form.EMBEDDINGS).dimension in expected


def test_bemb_finds_users_coefficients_on_tags(random):
    item, eta = shuffled_items(random, 300, 120, 120), random.normal(size=(300, 6))
    has_tag = np.eye(6)[np.arange(120) % 6] + np.eye(6)[np.arange(120) // 20] > 0
    log_odds = np.take_along_axis(eta @ has_tag.T, item, axis=1)
    tags = [tuple(f"t{n}" for n in np.flatnonzero(own)) for own in has_tag]
    log, settings = log_of(item, answers(random, log_odds), tags), Settings(1, 0.01, 1.0)
    plain, tagged = (fit_bemb(log, form, settings) for form in list(Form)[:2])
    late = np.arange(len(log)) % 120 >= 100
    assert correlation(tagged.predict(log).recall[late], expit(log_odds).ravel()[late]) > 0.85
    assert loss(tagged, log) < loss(plain, log) - 0.04


def test_bemb_gives_a_new_item_the_prior_of_its_tags(random):
    item, ease = shuffled_items(random, 200, 100, 40), np.array([1.5, -1.0])
    log = log_of(item, answers(random, ease[item % 2]), one_tag_each(100, 2))
    model = fit_bemb(log, Form.ITEM_PRIORS, Settings(1, 0.01, 0.01))
    newcomers = log_of([[100], [101]], [[1], [1]], one_tag_each(102, 2))
    assert model.predict(newcomers).recall == pytest.approx(expit(ease), abs=0.04)


def test_bemb_gives_a_new_user_the_prior_of_their_cohort(random):
    item, cohorts = shuffled_items(random, 300, 40, 40), [("strong",), ("weak",)] * 150
    ability = np.tile([1, -1], 150)[:, None] + random.normal(0, 0.5, (300, 1))
    log = log_of(item, answers(random, ability + 0 * item))
    model = fit_bemb(log, Form.EMBEDDINGS, Settings(1), cohorts)
    first = model.predict(log, cohorts).recall[::40]
    assert [first[::2].mean(), first[1::2].mean()] == pytest.approx([0.72, 0.28], abs=0.04)


def spaced_log(random, truth, shape, adjust=lambda recall: recall):
    """Learners by items by reviews, at random gaps, answered as `truth` says."""
    learners, items, reviews = shape
    gaps = np.ceil(random.lognormal(1.5, 1.2, (reviews, learners * items)))
    result = answers(random, np.ones(gaps.shape))
    state = truth.begin(1 + 2 * result[0].astype(np.int8))
    for n in range(1, reviews):
        result[n] = random.random(gaps.shape[1]) < adjust(truth.recall(state, gaps[n]))
        state = truth.update(state, gaps[n], 1 + 2 * result[n].astype(np.int8))
    result, days = (rows.T.reshape(learners, -1) for rows in (result, gaps.cumsum(axis=0)))
    order = days.argsort(axis=1, kind="stable")
    result, days = (np.take_along_axis(rows, order, axis=1) for rows in (result, days))
    return log_of(order // reviews, result, days=days)


def test_hlr(random):
    truth = HalfLifeRegression(np.array([2.0, 1.5, -0.8]), 0.7)
    model = fit_model("hlr", spaced_log(random, truth, (50, 100, 7)))
    assert model.recurrence.weights == pytest.approx(truth.weights, abs=0.2)


def test_fsrs(random):
    """Its 21 weights trade off, so this checks the two that one first answer pins down."""
    weights = np.array(Scheduler().parameters)
    weights[[0, 2]] = 1.0, 9.0  # the first stability after a miss and after a pass, in days
    model = fit_model("fsrs", spaced_log(random, Fsrs(weights, 0.7), (50, 100, 3)))
    assert model.recurrence.weights[[0, 2]] == pytest.approx([1.0, 9.0], rel=0.35)


def test_dash_finds_difficulty_and_ability_beside_history(random):
    truth = Dash(np.array([-0.5, 0, 0, 0.8, 0.8, 0.3, 0, 0, 0, 0, 0, 0, 0]), 0.7)
    ease = np.linspace(-1, 1, 12)
    shift = (random.normal(0, 0.7, (200, 1)) + ease).ravel()
    log = spaced_log(random, truth, (200, 12, 8), lambda recall: expit(logit(recall) + shift))
    model = fit_full_dash(log)
    assert correlation(model.ease[:-1], ease) > 0.97
    assert loss(model, log) < loss(ByMemory(model.history), log) - 0.015
    assert model.weights[1] > 0.5
