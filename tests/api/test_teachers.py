"""What a teacher's token reaches."""

import time

import pytest

from app.scopes import Scope
from app.service.admin.auth import create_key, revoke_key
from tests.api.test_access import OPEN, statuses
from tests.support.events import at, review
from tests.support.running import Api, checked

WORK = {"tags": ["french"], "due_at": at(9000)}


def teacher_of(api, *cohorts, **more):
    return Api(
        api.port, checked(api.post("/v1/tokens", json={"cohorts": cohorts, **more}))["token"]
    )


@pytest.fixture
def teacher(fresh_api):
    """Of ada, and not of anything with `secret` in its name."""
    tags = {"mot": ["french", "lesson 1"], "verbe": ["french", "lesson 2"], "secret": ["secret"]}
    fresh_api.change("/v1/items", items=[{"item": n, "label": n, "tags": tags[n]} for n in tags])
    fresh_api.change("/v1/users/ada", cohorts=["7b", "secret"], enrolled_tags=["french"])
    fresh_api.change("/v1/users/secret", cohorts=["secret"], enrolled_tags=["secret"])
    fresh_api.change("/v1/cohorts/secret/assignments/secret", **WORK)
    fresh_api.change("/v1/experiments/secret", arms={arm: {"policy": {}} for arm in "ab"})
    fresh_api.record_all([review("mot", user="ada"), review("secret", user="secret")])
    with teacher_of(fresh_api, "7b") as client:
        yield client


def test_it_is_refused_on_every_route_about_anything_else(api):
    token = checked(api.post("/v1/tokens", json={"cohorts": ["none of them"]}))["token"]
    allowed = {route for route, status in statuses(api, token).items() if status != 403}
    assert allowed == OPEN


def test_it_reads_its_members_and_sets_their_work_and_no_answer_tells_of_more(teacher):
    path = "/v1/cohorts/7b/assignments"
    answers = [
        teacher.change(f"{path}/week 1", **WORK),
        teacher.change(f"{path}/week 2", **WORK | {"tags": ["secre"]}),
        *map(teacher.read, (path, f"{path}/week 1", "/v1/cohorts/7b", "/v1/users/ada")),
        *(teacher.read(f"/v1/{read}", user="ada") for read in ("queue", "memories", "events")),
        *(teacher.read(f"/v1/{read}", user="ada") for read in ("activity", "forecast")),
        teacher.read("/v1/curve", user="ada", item="mot"),
        teacher.read("/v1/readiness", cohort="7b", tag="french", plan=False),
    ]
    assert "secret" not in str(answers)
    assert teacher.read("/v1/memories", user="ada")["memories"][0]["label"] == "mot"
    assert teacher.read("/v1/cohorts") == {"cohorts": [{"cohort": "7b", "users": 1}], "total": 1}
    tags = teacher.read("/v1/tags")
    assert [each["tag"] for each in tags["tags"]] == ["french", "lesson 1", "lesson 2"]
    for listing in ("cohorts", "tags"):
        assert teacher.read(f"/v1/{listing}", search="secret") == {listing: [], "total": 0}
    assert teacher.delete(f"{path}/week 1").status_code == 204


def test_what_is_hidden_is_refused_in_the_same_words_as_what_does_not_exist(teacher):
    for path in (
        "users/{}",
        "cohorts/{}",
        "cohorts/{0}/assignments/{0}",
        "memories?user={}",
        "users/{}?user=ada",
        "memories?user=ada&tag={}",
        "readiness?user=ada&item={}",
        "readiness?cohort={}&tag=french",
        "readiness?cohort=7b&tag={}",
    ):
        hidden, absent = (teacher.get(f"/v1/{path.format(name)}") for name in ("secret", "absent"))
        assert (hidden.status_code, hidden.json()) == (403, absent.json()), path


def test_it_changes_nothing_of_a_member(teacher):
    attempts = [
        teacher.post("/v1/events", json=review(user="ada")),
        teacher.post("/v1/events/batch", json={"events": [review(user="ada")]}),
        teacher.delete("/v1/events", params={"user": "ada", "id": "x"}),
        teacher.put("/v1/users/ada", json={"timezone": "UTC"}),
        teacher.delete("/v1/users/ada"),
        teacher.post("/v1/tokens", json={"user": "ada"}),
        teacher.post("/v1/tokens", json={"cohorts": ["7b"]}),
    ]
    assert [response.status_code for response in attempts] == [403] * len(attempts)


def test_the_app_can_say_which_tags_it_may_set(fresh_api, teacher):
    with teacher_of(fresh_api, "7b", tags=["lesson 2"]) as limited:
        assert [each["tag"] for each in limited.read("/v1/tags")["tags"]] == ["lesson 2"]
        for tag, status in (("lesson 2", 200), ("secret", 403), ("absent", 403)):
            sent = limited.put("/v1/cohorts/7b/assignments/a", json=WORK | {"tags": [tag]})
            assert sent.status_code == status


def test_it_ends_with_its_time_its_key_a_withdrawal_or_a_member_leaving(
    fresh_api, service, teacher
):
    key, secret = create_key(service, "issuer", Scope.APP)
    with (
        Api(fresh_api.port, secret) as issuer,
        teacher_of(issuer, "7b", expires_in=100 * 86_400) as orphaned,
        teacher_of(fresh_api, "7b", expires_in=1) as expiring,
        teacher_of(fresh_api, "7b", "8a") as withdrawn,
    ):
        revoke_key(service, key.id)
        assert fresh_api.delete("/v1/tokens", params={"cohort": "8a"}).status_code == 204
        time.sleep(1)
        for client in (orphaned, expiring, withdrawn):
            assert client.get("/v1/cohorts").status_code == 401
    teacher.read("/v1/users/ada")
    fresh_api.change("/v1/users/ada", cohorts=[])
    assert teacher.get("/v1/users/ada").status_code == 403


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"cohorts": []},
        {"user": "ada", "cohorts": ["7b"]},
        {"user": "ada", "tags": ["french"]},
        {"user": "ada", "expires_in": 86_401},
    ],
)
def test_a_token_is_for_a_user_or_for_cohorts(api, body):
    assert api.post("/v1/tokens", json=body).status_code == 422
