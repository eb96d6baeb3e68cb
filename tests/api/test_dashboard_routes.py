import pytest

from app.service.training.jobs import fit_now
from tests.support.events import at, classroom, review
from tests.support.running import wait_until


def test_the_overview_counts_the_days_up_to_the_latest_event(fresh_api):
    assert fresh_api.read("/v1/overview")["days"] == []
    suspended = {"user": "u", "item": "a", "timestamp": at(2), "action": "suspend"}
    events = [
        review("a", -9),
        review("a", 0),
        review("a", 0, 0, "v"),
        review("b", 0, id="gone"),
        review("a", 2, 0),
        suspended,
    ]
    fresh_api.record_all(events)
    fresh_api.undo("u", "gone")
    promised = fresh_api.read("/v1/recall", user="u", item="a", at=at(2, microseconds=-1))["recall"]
    overview = fresh_api.read("/v1/overview", days=3)
    days = [(day["date"], day["events"], day["learners"]) for day in overview["days"]]
    assert days == [("2025-03-01", 2, 2), ("2025-03-02", 0, 0), ("2025-03-03", 1, 1)]
    promise = overview["days"][2]["promise"]
    assert (promise["predicted"], promise["observed"]["value"]) == (pytest.approx(promised), 0)
    assert (overview["users"], overview["items"], overview["calibration"]["reviews"]) == (2, 2, 3)


def test_items_are_listed_hardest_first_and_searched_as_text(fresh_api, service):
    fresh_api.record_all(classroom())
    fit_now(service, activate=True)
    items = fresh_api.read("/v1/items")["items"]
    difficulties = [item["difficulty"]["value"] for item in items]
    assert difficulties == sorted(set(difficulties), reverse=True)
    assert fresh_api.read("/v1/items", offset=3, limit=2)["items"] == items[3:5]
    assert len(fresh_api.read("/v1/items", search="TOPIC-2")["items"]) == 6
    assert [u["user"] for u in fresh_api.read("/v1/users", search="r-1")["users"]] == [
        "user-1",
        "user-10",
        "user-11",
    ]
    assert fresh_api.read("/v1/users", search="%")["users"] == []


def test_one_new_answer_hides_neither_the_history_nor_the_held_out_check(fresh_api, service):
    fresh_api.record_all(classroom(events=120))
    on_defaults = fresh_api.read("/v1/overview")["accuracy"]
    assert [check["learners"] for check in on_defaults.values()] == [12, 12]

    fit_now(service, activate=True)
    before = fresh_api.read("/v1/overview", skip_empty=True)
    held_out, scores = before["accuracy"]["held_out"], fresh_api.read("/v1/models")["models"][1]
    assert before["accuracy"]["since_fit"] is None
    assert held_out["reviews"] == scores["scores"]["held_out"]["reviews"] <= 12 * 24
    assert held_out["log_loss"] == pytest.approx(scores["scores"]["held_out"]["log_loss"], abs=0.01)
    assert held_out["log_loss"] < held_out["constant_log_loss"]

    fresh_api.record(user="guest", item="item-1", result=0)
    after = fresh_api.read("/v1/overview", skip_empty=True)
    assert (after["days"][:-1], after["accuracy"]["held_out"]) == (before["days"], held_out)
    since_fit = after["accuracy"]["since_fit"]
    assert (since_fit["verdict"], since_fit["reviews"]) == ("too_few", 1)


def test_each_event_on_a_curve_has_the_recall_just_before_it(api, user):
    predicted = []
    for days, event in enumerate([{"result": 1}, {"result": 0}, {"action": "reset"}]):
        just_before = at(days, microseconds=122)
        predicted.append(api.read("/v1/recall", user=user, item="a", at=just_before)["recall"])
        api.record(user=user, item="a", timestamp=at(days, microseconds=123), **event)
    curve = api.read("/v1/curve", user=user, item="a")
    assert [event["recall"] for event in curve["events"]] == pytest.approx(predicted)
    assert curve["points"][0]["at"] == curve["events"][0]["at"]


def test_a_retired_memory_is_not_in_study(api, user):
    api.record_all([review(f"{user}-{n}", user=user) for n in range(2)])
    api.change(f"/v1/items/{user}-1", retired=True)
    memories = api.read("/v1/memories", user=user)["memories"]
    assert {each["item"][-1]: each["in_study"] for each in memories} == {"0": True, "1": False}


def test_a_running_fit_tells_how_far_it_has_come(fresh_api, service):
    def latest():
        return fresh_api.read("/v1/models")["fits"][0]

    def watch(stage, share):
        if not seen and share > 0 and stage.startswith("Fitting"):
            seen.append(stage)
            wait_until(lambda: (latest()["stage"], latest()["share"]) == (stage, share), seconds=30)

    seen = []
    fresh_api.record_all(classroom(users=3))
    fit_now(service, activate=False, progress=watch)
    assert (seen, latest()["stage"]) == (["Fitting a candidate"], None)
    assert [each["ever_active"] for each in fresh_api.read("/v1/models")["models"]] == [True, False]
