from datetime import UTC, datetime, timedelta

import pytest

from tests.support.events import at, review


def history(api, user, **params):
    return api.read("/v1/events", user=user, **params)["events"]


def test_an_event_is_stored_whole_and_returned_in_utc(api, user):
    sent = {
        "user": user,
        "id": "e1",
        "item": f"{user}/mer",
        "timestamp": "2025-03-01T10:30:00.123456+01:30",
        "quiz_type": "recognition",
        "result": 0.3,
        "grade": "hard",
        "duration_ms": 1499.6,
        "choices": 4,
        "feedback": False,
        "probe": True,
        "tags": ["french", "nouns"],
    }
    response = api.post("/v1/events", json=sent)
    assert response.status_code == 201
    assert response.json().keys() >= {"id", "due_at", "strength_days", "model_version"}
    changed = {"timestamp": "2025-03-01T09:00:00.123456Z", "grade": 2, "duration_ms": 1500}
    assert history(api, user) == [
        sent | changed | {"action": None, "due_at": None, "placement": False, "undone": False}
    ]


def test_defaults_are_filled_in(api, user):
    before = datetime.now(UTC)
    api.record(user=user, item="a", grade="again")
    api.record(user=user, item="a", grade=2)
    miss, hard = history(api, user)
    assert (miss["result"], hard["result"]) == (0, 1)
    assert (miss["quiz_type"], miss["feedback"]) == ("recall", True)
    assert before <= datetime.fromisoformat(miss["timestamp"]) <= datetime.now(UTC)


def test_integer_names_are_their_digits(api):
    api.record(user=20250301, item=7, id=1, result=1)
    assert api.read("/v1/recall", user="20250301", item="7")["seen"]


def test_a_retry_changes_nothing(api, user):
    event = {"user": user, "item": "a", "id": "e1", "result": 1}
    first, second = (api.post("/v1/events", json=event) for _ in range(2))
    assert (first.status_code, second.status_code) == (201, 200)
    assert first.json() == second.json()
    assert len(history(api, user)) == 1


@pytest.mark.parametrize(
    "change",
    [{"result": 0}, {"item": "b"}, {"timestamp": at(1)}, {"duration_ms": 0}, {"feedback": False}],
)
def test_the_same_id_with_other_content_is_a_conflict(api, user, change):
    event = review(user=user, id="e1")
    api.record(**event)
    response = api.post("/v1/events", json=event | change)
    assert response.status_code == 409
    assert next(iter(change)) in response.json()["detail"]
    assert len(history(api, user)) == 1


def test_a_retry_may_leave_fields_out(api, user):
    api.record(**review(user=user, id="e1", duration_ms=900))
    retry = {"user": user, "item": "a", "id": "e1", "result": 1}
    assert api.post("/v1/events", json=retry).status_code == 200


def test_timed_events_with_no_id_are_recognised_again(api, user):
    twins = [review(user=user, result=0), review(user=user, result=1)]
    assert api.record_all(twins)["created"] == 2
    again = api.record_all(twins)
    assert (again["created"], again["duplicates"]) == (0, 2)
    assert api.post("/v1/events", json=twins[0]).status_code == 200


def test_a_batch_gives_each_touched_memorys_due_time(api, user):
    answer = api.record_all(
        [review("a", user=user), review("b", user=user), review("a", 2, user=user)]
    )
    assert answer["memories"] == [
        {
            "user": user,
            "item": item,
            "due_at": api.read("/v1/next-review", user=user, item=item)["due_at"],
        }
        for item in "ab"
    ]


def test_an_empty_batch_is_harmless(api):
    assert api.record_all([])["created"] == 0


def test_a_conflict_refuses_the_whole_batch(api, user):
    api.record(**review(user=user, id="e1"))
    events = [review(f"{user}-item", user=f"{user}-new"), review(user=user, id="e1", result=0)]
    response = api.post("/v1/events/batch", json={"events": events})
    assert response.status_code == 409
    assert response.json()["errors"][0]["field"] == "events[1].id"
    assert api.get(f"/v1/users/{user}-new").status_code == 404
    assert api.get(f"/v1/items/{user}-item").status_code == 404


def test_a_partial_batch_keeps_the_good_events(api, user):
    good = review(user=user, id="e1")
    events = [good, good | {"result": 2}, "text", good, good | {"result": 0}, good | {"id": "e2"}]
    answer = api.record_all(events, partial=True)
    statuses = ["created", "invalid", "invalid", "duplicate", "conflict", "created"]
    assert [result["status"] for result in answer["results"]] == statuses
    assert answer["results"][1]["errors"][0]["field"] == "events[1].result"
    assert (answer["created"], answer["duplicates"], answer["rejected"]) == (2, 1, 3)
    assert [event["id"] for event in history(api, user)] == ["e1", "e2"]


def test_history_pages_in_arrival_order_with_undos(api, user):
    api.record_all([review("ab"[n % 2], -n, user=user, id=f"e{n}") for n in range(5)])
    api.undo(user, "e3")
    found, cursor = [], "0"
    while cursor:
        page = api.read("/v1/events", user=user, limit=2, cursor=cursor)
        found, cursor = found + page["events"], page["next_cursor"]
    assert [(e["id"], e["undone"]) for e in found] == [(f"e{n}", n == 3) for n in range(5)]
    assert [event["id"] for event in history(api, user, item="b")] == ["e1", "e3"]


@pytest.mark.parametrize("arrived", [True, False])
def test_a_retry_does_not_bring_an_undone_event_back(api, user, arrived):
    event = review(f"{user}-item", user=user, id="e1")
    if arrived:
        api.record(**event)
    api.undo(user, "e1")
    response = api.post("/v1/events", json=event)
    assert (response.status_code, response.json()["undone"]) == (200, True)
    assert not api.read("/v1/recall", user=user, item=event["item"])["seen"]
    assert api.read("/v1/memories", user=user)["memories"] == []


def test_a_clock_that_runs_a_little_fast_is_allowed(api, user):
    soon = (datetime.now(UTC) + timedelta(hours=23)).isoformat()
    api.record(user=user, item="a", result=1, timestamp=soon)
    answer = api.read("/v1/recall", user=user, item="a")
    assert answer["seen"]
    assert datetime.fromisoformat(answer["at"]) < datetime.now(UTC)


def test_a_repeat_in_the_middle_of_a_long_batch_is_found(api, user):
    events = [review(f"{user}-{n}", n, user=user, id=f"{n}") for n in range(60)]
    api.record(**events[30])
    changed = [*events[:30], events[30] | {"result": 0}, *events[31:]]
    assert api.post("/v1/events/batch", json={"events": changed}).status_code == 409
    assert api.get(f"/v1/items/{user}-0").status_code == 404
    found = api.record_all(events)
    assert (found["created"], found["results"][30]["status"]) == (59, "duplicate")
