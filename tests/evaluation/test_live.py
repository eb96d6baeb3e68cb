from dataclasses import replace

import numpy as np
import pytest

from app.evaluation.live import attempts, play
from app.evaluation.refit_due import LastFit, refit_is_due
from app.evaluation.scores import review_losses
from app.model.histories import reviews_of
from app.model.model import default_model
from app.model.replay import predict_log
from tests.support.events import classroom, read_rows, write_events

HOUR_US = 3600 * 10**6
MINUTE = 1 / 1440


def course(learners=40, items=20, seed=0):
    """A class meets one new item a day, a minute apart, and has it again two days later."""
    random = np.random.default_rng(seed)
    again, learner, item = (index.ravel() for index in np.indices((2, learners, items)))
    chance = np.where(item % 2, 0.95, 0.15 + 0.3 * again)
    days = item + 2.5 * again + learner * MINUTE
    return reviews_of(learner, item, days, random.random(len(item)) < chance, quiz_type="recall")


def test_no_prediction_depends_on_its_own_answer_or_a_later_one():
    log = course()
    time_us, result = log.events.time_us, log.events.result
    played = play(log, fewest_events=500)
    assert played.fits - len(played.objections) >= 2

    # The first is in the middle of an item's first answers, and the second is just after a fit.
    for day in (3 + 20 * MINUTE, 7.5 + 21 * MINUTE):
        later = time_us >= time_us[np.argmin(np.abs(time_us - day * 24 * HOUR_US))]
        flipped = replace(
            log, events=log.events._replace(result=np.where(later, 1 - result, result))
        )
        other = play(flipped, fewest_events=500).forecast
        so_far = time_us <= time_us[later].min()
        np.testing.assert_array_equal(other.recall[so_far], played.forecast.recall[so_far])
        assert np.mean(other.recall[~so_far] != played.forecast.recall[~so_far]) > 0.9


def test_new_items_are_learnt_before_any_fit():
    log = course()
    played, first = play(log, fewest_events=10**6), np.isnan(predict_log(default_model(), log)[1])
    frozen, live = (
        review_losses(recall[first], log.events.result[first]).mean()
        for recall in (predict_log(default_model(), log)[0], played.forecast.recall)
    )
    assert played.fits == 0
    assert live < frozen - 0.2


def test_fits_follow_the_logs_clock():
    # 100 events a second apart, and more two hours on. The third fit has to wait out its hour.
    seconds = np.append(np.arange(100), 7200 + np.arange(2))
    log = reviews_of(seconds % 5, seconds, seconds / 86_400, seconds % 2, quiz_type="recall")
    fits = [(each.time_us // 10**6, each.events) for each in attempts(log, fewest_events=30)]
    assert fits == [(30, 30), (60, 60), (3660, 100)]


@pytest.mark.parametrize(
    ("last", "events", "due"),
    [
        (LastFit(), 999, False),
        (LastFit(), 1000, True),
        (LastFit(50_000, ended_us=-HOUR_US), 54_999, False),
        (LastFit(50_000, ended_us=-HOUR_US), 55_000, True),
        (LastFit(50_000, ended_us=-1), 99_999, False),
        (LastFit(50_000, ended_us=-1), 100_000, True),
        (LastFit(50_000, ended_us=-1, failed=True), 100_000, False),
        (LastFit(50_000, erased_since=999, ended_us=-1), 49_001, False),
        (LastFit(50_000, erased_since=1000, ended_us=-1), 49_000, True),
        (LastFit(50_000, erased_since=1000, ended_us=-1), 50_000, True),
        (LastFit(50_000, ended_us=-HOUR_US), 40_000, True),
        (LastFit(50_000, ended_us=-1, outdated=True), 50_000, True),
        (LastFit(50_000, ended_us=-1, outdated=True, failed=True), 50_000, False),
    ],
)
def test_when_a_refit_is_due(last, events, due):
    assert refit_is_due(last, events, now_us=0, fewest_events=1000) == due


def test_the_command_gives_a_row_for_each_row_of_the_file(local_recall, tmp_path):
    events = classroom(users=3, events=40)[::-1]
    log, out = write_events(tmp_path / "log.csv", events), tmp_path / "out.csv"
    scores = local_recall.json("evaluate", log, "--live", "--predictions", out)["scores"]
    rows = read_rows(out)
    assert [(r["user"], r["item"], bool(r["recall"])) for r in rows] == [
        (e["user"], e["item"], "result" in e) for e in events
    ]
    assert scores["all"]["recall"]["reviews"] == sum("result" in e for e in events)
    assert "one file" in local_recall("evaluate", log, log, "--live", status=1)
