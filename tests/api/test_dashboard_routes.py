import pytest

from app.service.training.jobs import fit_now
from tests.support.events import at, classroom, review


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
