"""Each check on simulated logs, with its fault planted and absent."""

import json

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.evaluation.trial import Trial
from app.progress import silent
from app.research.audit.evidence import Evidence
from app.research.audit.fairness import check_fairness
from app.research.audit.findings import Status
from app.research.audit.gaps import check_gaps
from app.research.audit.history import check_history
from app.research.audit.items import check_items
from app.research.audit.learning import check_learning
from app.research.audit.routing import check_routing
from app.research.audit.run import audit
from tests.support.simulated import additive_class, answers, log_of, one_tag_each, shuffled_items

planted_and_absent = pytest.mark.parametrize("planted", [True, False], ids=["planted", "absent"])


@pytest.fixture
def random():
    return np.random.default_rng(2)


def trial_of(log, cohorts=()):
    items = [f"<item {n}>" for n in range(len(log.catalog.ids))]
    return Trial(log, None, None, [], items, cohorts)


def evidence_of(log, cohorts=()):
    return Evidence(trial_of(log, cohorts))


def expected(planted):
    return Status.WARNING if planted else Status.FINE


@planted_and_absent
def test_nobody_learns(random, planted):
    item, log_odds = additive_class(random, gain=0 if planted else 0.15)
    log = log_of(item, answers(random, log_odds - (not planted)), one_tag_each(60, 3))
    practice, final_state = check_learning(evidence_of(log))
    assert practice.status == final_state.status == expected(planted)
    assert [tag["items"] for tag in practice.figures["tags"]] == [20, 20, 20]


def test_passes_that_lead_to_harder_items_look_like_unlearning(random):
    result = np.zeros((300, 20))
    for n in range(20):
        result[:, n] = answers(random, 1.5 - 0.3 * result.sum(axis=1))
    practice, _ = check_learning(evidence_of(log_of(0, result, [("a",)])))
    assert [tag["region"] for tag in practice.figures["tags"]] == ["unlearning"]


def two_tracks(random, on_track, penalty=0.0):
    """Learners alternate between two halves of a tag, and lose `penalty` outside their own."""
    track = np.arange(400)[:, None] % 2
    strays = random.random((400, 20)) > on_track
    item = 2 * shuffled_items(random, 400, 30, 20) + (track ^ strays)
    log_odds = random.normal(1.5, 0.5, (400, 1)) - penalty * strays
    return evidence_of(log_of(item, answers(random, log_odds), [("a",)] * 60))


@planted_and_absent
def test_routing(random, planted):
    assert check_routing(two_tracks(random, 0.95 if planted else 0.5))[0].status == expected(
        planted
    )


def test_leaving_a_fixed_course_early_is_not_routing(random):
    log = log_of(np.arange(40), answers(random, np.ones((200, 40))), [("a",)] * 40)
    stays = np.arange(40) < random.integers(5, 41, (200, 1))
    assert check_routing(evidence_of(log.take(stays.ravel())))[0].status == Status.FINE


@planted_and_absent
def test_predictions_fail_against_the_routing(random, planted):
    _, against = check_routing(two_tracks(random, 0.93, penalty=2.5 * planted))
    assert against.status == expected(planted)


@planted_and_absent
def test_a_schedule_fixes_the_gaps(random, planted):
    result, gaps = answers(random, np.ones((200, 8))), np.ones((200, 8))
    for n in range(1, 8):
        gaps[:, n] = np.where(result[:, n - 1], 2.5 * gaps[:, n - 1], 1)
    gaps *= random.lognormal(0, 0.03 if planted else 0.7, gaps.shape)
    assert check_gaps(log_of(0, result, days=gaps.cumsum(axis=1))).status == expected(planted)


def test_evenly_spaced_times_are_no_clock(random):
    log = log_of(0, answers(random, np.ones((30, 8))), days=np.arange(8.0))
    assert "no times" in check_gaps(log).verdict


@planted_and_absent
def test_the_fit_depends_on_history_length(random, planted):
    """Planted, learning sets in late, where short histories cannot see it."""
    late_gain = 0.15 * np.maximum(np.arange(60) - 20, 0)
    known = np.arange(60) >= random.geometric(0.1, (200, 1))
    log_odds = np.tile(late_gain - 1, (200, 1)) if planted else np.where(known, 2.0, -1.0)
    log = log_of(shuffled_items(random, 200, 60, 60), answers(random, log_odds), [("a",)] * 60)
    predictions, parameters = check_history(evidence_of(log))
    assert predictions.status == parameters.status == expected(planted)


@planted_and_absent
def test_a_cohort_is_promised_too_much(random, planted):
    """Planted, a fifth of the learners cannot do the items that others find easiest."""
    item, is_minority = shuffled_items(random, 500, 20, 8), np.arange(500)[:, None] % 5 == 0
    log_odds = np.full(item.shape, 2.0) - 2.5 * planted * is_minority * (np.arange(8) >= 2)
    cohorts = [("few",) if own else ("many",) for own in is_minority[:, 0]]
    log = log_of(item, answers(random, log_odds), [("a",)] * 20)
    finding, _ = check_fairness(evidence_of(log, cohorts))
    assert ("cohort few" in finding.figures["flagged"]) == planted
    assert finding.status == expected(planted)


@planted_and_absent
def test_a_cohort_is_declared_masters_too_early(random, planted):
    """Planted, a third of the learners start well and then fall off."""
    item, is_minority = shuffled_items(random, 300, 20, 12), np.arange(300)[:, None] % 3 == 0
    log_odds = np.full(item.shape, 3.0) - 3 * planted * is_minority * (np.arange(12) >= 3)
    cohorts = [("few",) if own else ("many",) for own in is_minority[:, 0]]
    log = log_of(item, answers(random, log_odds), [("a",)] * 20)
    _, finding = check_fairness(evidence_of(log, cohorts))
    assert ("cohort few" in finding.figures["flagged"]) == planted
    assert finding.status == expected(planted)


@planted_and_absent
def test_slow_learners_are_promised_too_much(random, planted):
    """Planted, everyone starts alike, and a third fall behind sooner than the model can tell."""
    item, is_slow = shuffled_items(random, 600, 12, 6), np.arange(600)[:, None] % 3 == 0
    log_odds = 2.0 - 4 * planted * is_slow * (np.arange(6) % 4 > 0)
    log = log_of(item, answers(random, log_odds), one_tag_each(12, 1))
    calibration, _ = check_fairness(evidence_of(log))
    assert ("slow learners" in calibration.figures["flagged"]) == planted


@planted_and_absent
def test_broken_items(random, planted):
    item, log_odds = additive_class(random, gain=0, learners=500)
    if planted:
        log_odds = np.select([item == 3, item == 7, item == 11], [-log_odds, -4, 0], log_odds)
    (finding,) = check_items(evidence_of(log_of(item, answers(random, log_odds))))
    faults = {
        "<item 3>": "stronger learners do worse",
        "<item 7>": "almost nobody passes",
        "<item 11>": "barely related to ability",
    }
    assert {row["item"]: row["fault"] for row in finding.figures["broken"]} == (
        faults if planted else {}
    )
    assert ("<item 3> (stronger" in finding.verdict) == ("retire" in finding.advice) == planted


def test_the_page_needs_no_other_file_and_keeps_text_as_text(random):
    item, log_odds = additive_class(random, gain=0, learners=60)
    result = answers(random, np.where(item == 3, -9, log_odds))
    log = log_of(item, result, [("<script>",)] * 60)
    page = audit(trial_of(log, [("$\\<b>$ 日本",)] * 60), silent).as_page("<i>")
    assert page.count('src="data:image/svg+xml') == page.count("src=") >= 7
    assert "&lt;item 3&gt;" in page
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<item", "<i>", "\\<b>"))


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (1, 900), (40, 30)], ids=str)
@pytest.mark.parametrize("tag", [(), ("a",)], ids=["untagged", "tagged"])
def test_logs_that_say_little_still_get_a_page(random, shape, tag):
    log = log_of(random.integers(6, size=shape), np.ones(shape), [tag] * 6)
    result = audit(trial_of(log), silent)
    assert result.checks[0].status == Status.UNKNOWN
    assert "nan" not in " ".join(f.verdict for check in result.checks for f in check.findings)
    json.dumps(result.as_data(), allow_nan=False)
    assert "Is it fair?" in result.as_page("log")


def test_a_log_with_no_reviews_is_refused():
    with pytest.raises(InvalidInputError, match="no reviews"):
        audit(trial_of(log_of(0, [[np.nan]])), silent)
