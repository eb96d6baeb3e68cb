import json

import pytest

from app.api.problems import MAX_BODY_BYTES
from tests.support.events import at, review

JSON = {"Content-Type": "application/json"}

BAD_EVENTS = [
    ({"timestamp": "2025-03-01T09:00:00"}, "timestamp", "no UTC offset"),
    ({"timestamp": "2025-03-01"}, "timestamp", "RFC 3339"),
    ({"timestamp": 1740819600}, "timestamp", "RFC 3339"),
    ({"timestamp": "2025-02-30T09:00:00Z"}, "timestamp", "day"),
    ({"timestamp": "0001-01-01T00:00:00Z"}, "timestamp", "1900"),
    ({"timestamp": "2999-01-01T00:00:00Z"}, "timestamp", "24 hours ahead"),
    ({"result": float("nan")}, "result", "finite"),
    ({"result": 2}, "result", "less than or equal to 1"),
    ({"result": None}, "result", "a review needs a result"),
    ({"quiz_type": "study"}, "result", "a study event has none"),
    ({"action": "suspend"}, "result", "a suspend event has none"),
    ({"action": "reschedule", "result": None}, "due_at", "required"),
    ({"due_at": at(3)}, "due_at", "only with the action"),
    ({"grade": 5}, "grade", "1 to 4"),
    ({"grade": True}, "grade", "1 to 4"),
    ({"duration_ms": -1}, "duration_ms", "greater than or equal to 0"),
    ({"duration_ms": float("inf")}, "duration_ms", "integer"),
    ({"result": "1"}, "result", "number"),
    ({"choices": 1}, "choices", "greater than or equal to 2"),
    ({"reslt": 1}, "reslt", "not a known field"),
    ({"id": "a\0b"}, "id", "NUL"),
    ({"item": "a\0b"}, "item", "NUL"),
    ({"item": "\ud800"}, "item", "Unicode"),
    ({"item": ""}, "item", "1 to 255"),
    ({"item": "x" * 256}, "item", "1 to 255"),
    ({"item": 1.5}, "item", "text or an integer"),
    ({"tags": ["a|b"]}, "tags[0]", "'|'"),
    ({"tags": [str(n) for n in range(33)]}, "tags", "at most 32"),
]


def assert_problem(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    for word in words:
        assert word in response.json()["detail"]


@pytest.mark.parametrize(("change", "field", "cause"), BAD_EVENTS)
def test_a_bad_event_is_named_and_nothing_is_stored(api, user, change, field, cause):
    good = review(user=user)
    single = api.post("/v1/events", content=json.dumps(good | change), headers=JSON)
    assert_problem(single, 422, f"{field}: ", cause)
    body = json.dumps({"events": [good, good | change]})
    batch = api.post("/v1/events/batch", content=body, headers=JSON)
    assert_problem(batch, 422, f"events[1].{field}: ", cause)
    assert api.get(f"/v1/users/{user}").status_code == 404


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/v1/recall?user=u&item=a&at=2025-03-01T09:00:00+01:00", ["at: ", "%2B"]),
        ("/v1/recall?user=u&item=a&at=2025-03-01T09:00:00", ["at: ", "no UTC offset"]),
        ("/v1/recall?user=u%00&item=a", ["user: ", "NUL"]),
        ("/v1/recall?user=u", ["item: is required"]),
        ("/v1/recall?user=u&item=a&quiz=x", ["quiz: is not a known field"]),
        ("/v1/next-review?user=u&item=a&target_recall=1", ["target_recall: "]),
        ("/v1/next-review?user=u&item=a&target_recall=nan", ["target_recall: "]),
        ("/v1/next-review?user=u&item=a&min_interval_days=9&max_interval_days=2", ["above"]),
        ("/v1/events?user=u&cursor=99999999999999999999", ["cursor: "]),
        ("/v1/users/u%00", ["user: ", "NUL"]),
    ],
)
def test_a_bad_query_is_named(api, path, words):
    assert_problem(api.get(path), 422, *words)


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b'{"\\ud800": 1}', b"9" * 5000, b""]
)
def test_a_body_that_is_no_event_is_refused(api, body):
    response = api.post("/v1/events", content=body, headers=JSON)
    assert response.status_code in (400, 422)
    assert response.headers["content-type"] == "application/problem+json"


@pytest.mark.parametrize(("depth", "status"), [(31, 422), (32, 400)])
def test_nesting_is_limited_but_brackets_in_text_do_not_count(api, depth, status):
    body = (
        '{"id": "\\\\", "item": "\\"' + "[" * 99 + '", "tags": ' + "[" * depth + "]" * depth + "}"
    )
    assert_problem(api.post("/v1/events", content=body, headers=JSON), status)


def test_a_form_is_told_to_be_json(api):
    assert_problem(api.post("/v1/events", data={"user": "u"}), 415, "application/json")


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_over_the_limit_is_refused(api, declared):
    body = b" " * (MAX_BODY_BYTES + 1)
    response = api.post(
        "/v1/events/batch", content=body if declared else iter([body]), headers=JSON
    )
    assert_problem(response, 413, "body: ", f"{MAX_BODY_BYTES:,} bytes")


def test_a_batch_over_the_limit_is_refused(api, user):
    response = api.post("/v1/events/batch", json={"events": [review(user=user)] * 10_001})
    assert_problem(response, 422, "events: ", "10000")


def test_unknown_routes_and_methods_are_problems(api):
    assert_problem(api.get("/v1/nothing"), 404)
    assert_problem(api.patch("/v1/recall"), 405)
