import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api.routes import events
from app.service.training.jobs import fit_now
from app.service.training.warming import warm_users
from tests.support.events import classroom, review
from tests.support.running import ADMIN_KEY


def gauges(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {family.name: family.samples[0].value for family in families if family.samples}


def test_live_calibration_counts_only_reviews_that_came_after_the_fit(fresh_api, service):
    fresh_api.record_all([*classroom(), {"user": "u", "item": "a", "result": 1}])
    warm_users(service)
    fit_now(service, activate=True)
    predicted = fresh_api.read("/v1/recall", user="new", item="a", quiz_type="recall")["recall"]
    fresh_api.record(user="new", item="a", result=0)
    found = gauges(fresh_api)
    assert (found["recall_live_reviews"], found["recall_live_observed_recall"]) == (1, 0)
    assert found["recall_live_calibration_error"] == pytest.approx(predicted)
    assert (found["recall_model_version"], found["recall_users_waiting"]) == (2, 13)
    assert found["recall_fit_age_seconds"] > 0


def test_an_unexpected_error_is_a_problem_that_tells_nothing(api, monkeypatch, caplog):
    monkeypatch.setattr(events, "undo", lambda *_: 1 / 0)
    response = api.delete("/v1/events?user=u&id=1")
    assert (response.status_code, response.json()["status"]) == (500, 500)
    assert "x-request-id" in response.headers
    assert "ZeroDivision" in caplog.text
    assert "ZeroDivision" not in response.text


def test_the_log_is_json_with_request_ids_and_no_names_or_keys(local_recall):
    with local_recall.serving() as api:
        api.post("/v1/events", json=review(user="private"), headers={"X-Request-ID": "trace-1"})
        given = api.get("/v1/users/private", headers={"X-Request-ID": 'a"b'}).headers[
            "x-request-id"
        ]
    lines = {
        line.get("request_id"): line for line in map(json.loads, local_recall.log().splitlines())
    }
    assert (lines["trace-1"]["route"], lines["trace-1"]["status"]) == ("/v1/events", 201)
    assert given != 'a"b'
    assert lines[given]["route"] == "/v1/users/{user}"
    assert "private" not in local_recall.log().replace(str(local_recall.folder), "")
    assert ADMIN_KEY not in local_recall.log()
