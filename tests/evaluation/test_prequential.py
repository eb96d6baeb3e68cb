import math

import numpy as np
import pytest

from app.errors import InvalidInputError
from app.evaluation.calibration import grouped
from app.evaluation.prequential import Served, walk
from app.evaluation.report import render_report
from app.evaluation.scores import score
from app.evaluation.trial import from_tables
from app.files.options import ReadOptions
from app.files.read import LogFile
from app.model.model import default_model
from tests.support.events import at, classroom, review, write_events


@pytest.fixture
def trial_of(tmp_path):
    def make(train, test=None):
        rows = [
            log and LogFile(write_events(tmp_path / "log.csv", log)).whole()
            for log in (train, test)
        ]
        return from_tables(*rows)

    return make


def walked(trial):
    return walk(Served(default_model()).predict(trial.log), trial.log, trial.is_test)


def test_scores_match_a_calculation_by_hand():
    scores = score(np.array([0.9, 0.6, 0.65, 0.2]), np.array([1.0, 1.0, 0.0, 0.0]))
    log_loss = -math.log(0.9 * 0.6 * 0.35 * 0.8) / 4
    assert scores == pytest.approx((4, log_loss, 0.75, 0.158125, 0.1375, 0.75, 1, 0.5))


def test_scores_that_need_both_outcomes_are_absent_without_them():
    scores = score(np.array([0.9, 0.6]), np.array([1.0, 1.0]))
    assert (scores.auc, scores.specificity) == (None, None)


def test_the_band_is_a_wilson_interval():
    bins = grouped(np.zeros(10, int), np.full(10, 0.5), np.array([1.0] * 8 + [0.0] * 2))
    assert (bins.low[0], bins.high[0]) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_predictions_follow_the_test_files_order(trial_of):
    study = {"user": "u", "item": "c", "timestamp": at(2), "quiz_type": "study"}
    test = [review("a", 9), study, review("b", 3), review("a", 4, undone="true", id="x")]
    trial = trial_of([review("a")], test)
    rows = trial.predictions(walked(trial))
    assert rows["item"].to_list() == ["a", "c", "b", "a"]
    assert rows["recall"].is_null().to_list() == [False, True, False, True]
    assert rows["recall_ahead"].is_null().to_list() == [False, True, True, True]


def test_test_rows_are_never_trained_on(trial_of):
    events = classroom(users=2, events=10)
    assert len(trial_of(events, events[12:]).training_log()) == 12


def test_one_file_holds_out_each_users_latest_fifth(trial_of):
    trial = trial_of([review("a", -n, user=user) for user in "uv" for n in range(10)])
    held = trial.predictions(walked(trial))
    assert held["user"].to_list() == ["u", "u", "v", "v"]
    assert {time[:10] for time in held["timestamp"]} == {"2025-03-01", "2025-02-28"}


def test_the_constant_baseline_knows_only_the_training_part(trial_of):
    train = [review("a", n, n % 2) for n in range(10)]
    assert walked(trial_of(train, [review("a", 20), review("a", 21)])).reviews[
        "constant"
    ].to_list() == [0.5, 0.5]


def test_each_grouping_covers_every_review_once(trial_of):
    result = walked(trial_of(classroom()))
    for bands in result.calibration().values():
        assert sum(band.reviews for band in bands) == len(result.reviews)


def test_early_predictions_are_scored_on_the_reviews_whose_gap_allows_them(trial_of):
    train = [review(item) for item in "abcd"]
    test = [review("a", 0.5), review("b", 2), review("c", 40, 0), review("e", 50)]
    day, month = walked(trial_of(train, test)).early()
    assert (day.days_before, day.reviews, day.observed) == (1, 2, 0.5)
    assert (month.days_before, month.reviews, month.observed) == (30, 1, 0)
    assert month.log_loss == pytest.approx(-math.log(1 - month.predicted))
    assert "Predicted days before" in render_report(walked(trial_of(train, test)), "")


def test_a_test_part_with_no_reviews_is_refused(trial_of):
    with pytest.raises(InvalidInputError, match="no reviews"):
        walked(trial_of([review()]))


def test_the_report_needs_no_other_file_and_keeps_text_as_text(trial_of):
    events = classroom()
    page = render_report(
        walked(trial_of(events, [e | {"quiz_type": "<script>"} for e in events if "result" in e])),
        "<b>",
    )
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 3
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_tables_with_no_times_are_walked_in_order_with_train_first(tmp_path):
    tables = []
    for name, rows in (("train", "s,q1,1\nt,q1,0\n"), ("test", "s,q2,0\ns,q1,1\n")):
        (tmp_path / name).write_text("student,question,correct\n" + rows)
        tables.append(LogFile(tmp_path / name, ReadOptions(for_storing=False)).whole())
    trial = from_tables(*tables, item_tags={"q2": ("algebra",)})
    assert trial.is_test.tolist() == [False, True, True, False]
    assert trial.log.catalog.tags == [(), ("algebra",)]
    assert trial.predictions(walked(trial))["recall_ahead"].is_null().to_list() == [True, False]
