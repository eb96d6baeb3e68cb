import time

import pytest

from app.scopes import Scope
from app.service.admin.auth import create_key, revoke_key
from tests.conftest import open_service
from tests.support.events import review
from tests.support.running import Api, checked, serving


def token_client(api, user, **more):
    return Api(api.port, checked(api.post("/v1/tokens", json={"user": user, **more}))["token"])


@pytest.fixture
def phone(api, user):
    with token_client(api, user) as client:
        yield client


def test_a_token_does_its_own_users_work(phone, user):
    recorded = phone.record(**review(user=user))
    assert phone.record_all([review("b", user=user)])["created"] == 1
    assert phone.read("/v1/recall", user=user, item="a")["seen"]
    assert phone.change(f"/v1/users/{user}", timezone="Asia/Tokyo")["events"] == 2
    assert phone.undo(user, recorded["id"])["undone"]


def test_another_user_cannot_be_slipped_in_beside_ones_own(api, phone, user):
    other = f"{user}-other"
    attempts = [
        phone.post("/v1/events", json=review(user=other), params={"user": user}),
        phone.post(
            "/v1/events/batch?partial=true",
            json={"events": [review(user=user), review(user=other)]},
        ),
        phone.post(
            "/v1/events",
            content=f'{{"user": "{user}", "user": "{other}", "item": "a", "result": 1}}',
            headers={"Content-Type": "application/json"},
        ),
        phone.get("/v1/events", params=[("user", other), ("user", user)]),
        phone.get("/v1/events", params=[("user", user), ("user", other)]),
        phone.put(f"/v1/users/{other}", params={"user": user}, json={}),
    ]
    assert [response.status_code for response in attempts] == [403] * len(attempts)
    assert api.get(f"/v1/users/{other}").status_code == 404


def test_a_token_changes_nothing_shared(phone, user):
    attempts = [
        phone.post("/v1/events", json=review(user, user=user, tags=["t"])),
        phone.post("/v1/events/batch", json={"events": [review(user, user=user, tags=["t"])]}),
        phone.put(f"/v1/users/{user}", json={"cohorts": ["7b"]}),
        phone.put(f"/v1/users/{user}", json={"enrolled_tags": ["someone's deck"]}),
        phone.put("/v1/items/a", json={"user": user}),
        phone.post("/v1/tokens", json={"user": user}),
    ]
    assert [response.status_code for response in attempts] == [403] * len(attempts)


def test_a_token_ends_with_its_time_its_user_or_its_key(api, user):
    key, secret = create_key(api.service, "issuer", Scope.APP)
    with (
        Api(api.port, secret) as issuer,
        token_client(api, user, expires_in=1) as expiring,
        token_client(api, f"{user}-erased") as erased,
        token_client(issuer, user) as orphaned,
    ):
        clients = [(erased, f"{user}-erased"), (orphaned, user)]
        for client, name in clients:
            client.record(**review(user=name))
        api.delete(f"/v1/users/{user}-erased")
        revoke_key(api.service, key.id)
        for client, name in clients:
            assert client.post("/v1/events", json=review(user=name)).status_code == 401
        time.sleep(1)
        assert expiring.get("/v1/events", params={"user": user}).status_code == 401


def test_a_token_cannot_be_edited_into_anothers(api, phone, user):
    token = phone.headers["Authorization"].removeprefix("Bearer ")
    for name in (b"other".hex(), "00", "ff", "zz"):
        with Api(api.port, token.replace(user.encode().hex(), name)) as forger:
            assert forger.get("/v1/events", params={"user": "other"}).status_code == 401


def test_only_listed_origins_may_call_from_a_browser(api, tmp_path):
    def allowed(client, origin):
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        response = client.options(
            "/v1/events", headers={"Origin": origin, "Authorization": "", **asking}
        )
        return response.is_success and response.headers.get("access-control-allow-origin") == origin

    assert not allowed(api, "https://app.example.com")
    listing = {"RECALL_CORS_ORIGINS": "https://app.example.com, http://localhost:5173"}
    with open_service(None, tmp_path, **listing) as service, serving(service) as open_api:
        assert allowed(open_api, "https://app.example.com")
        assert not allowed(open_api, "https://other.example.com")


def test_a_token_does_not_learn_the_names_of_others_items(api, phone, user):
    api.record_all([review(f"{user}-{who}", user=who, tags=[user]) for who in (user, "other")])
    api.change(f"/v1/users/{user}", enrolled_tags=[user])
    for client, named in ((api, 2), (phone, 1)):
        assert len(client.read("/v1/readiness", user=user, tag=user)["weakest"]) == named


def test_no_tag_filter_tells_a_token_whether_a_hidden_tag_exists(api, phone, user):
    own, hidden, absent = (f"{user}-{name}" for name in ("own", "hidden", "absent"))
    api.record(**review(user, user=user, tags=[own, hidden]))
    api.change(f"/v1/users/{user}", enrolled_tags=[own])
    paths = [
        path
        for path, routes in api.read("/openapi.json")["paths"].items()
        if {"user", "tag"} <= {each["name"] for each in routes.get("get", {}).get("parameters", ())}
    ]
    assert {"/v1/memories", "/v1/readiness", "/v1/queue"} <= set(paths)
    for path in paths:
        allowed, *refused = (
            phone.get(path, params={"user": user, "tag": tag}) for tag in (own, hidden, absent)
        )
        assert [each.status_code == 403 for each in (allowed, *refused)] == [False, True, True]
        assert refused[0].json() == refused[1].json()


def test_a_token_sees_only_the_labels_of_its_users_courses(api, phone, user):
    own, private = f"{user}-own", f"{user}-private"
    listed = [{"item": item, "label": item, "tags": [item]} for item in (own, private)]
    api.change("/v1/items", items=listed)
    api.change(f"/v1/users/{user}", enrolled_tags=[own])
    for client, shown in (api, private), (phone, None):
        weakest = client.read("/v1/readiness", user=user, item=[own, private])["weakest"]
        assert {weak["item"]: weak["label"] for weak in weakest} == {own: own, private: shown}
    phone.record_all([review(item, user=user) for item in (own, private)])
    for path, field in ("queue", "items"), ("memories", "memories"), ("readiness", "weakest"):
        for client, shown in (api, private), (phone, None), (api, private):
            entries = client.read(f"/v1/{path}", user=user)[field]
            assert {each["item"]: each["label"] for each in entries} == {own: own, private: shown}


def test_a_token_sees_only_the_tags_that_its_user_is_enrolled_in(api, phone, user):
    api.record(**review(user, user="other", tags=["private", f"{user}-course"]))
    api.change(f"/v1/users/{user}", enrolled_tags=[f"{user}-course"])
    phone.record(**review(user, user=user))
    for client, count in ((phone, 1), (api, 2)):
        shown = [
            client.read("/v1/events", user=user)["events"][0]["tags"],
            client.read(f"/v1/users/{user}")["mastery"],
            client.change(f"/v1/users/{user}")["mastery"],
        ]
        assert [sorted(tags) for tags in shown] == [["private", f"{user}-course"][-count:]] * 3


def test_a_token_that_meets_an_item_first_leaves_its_tags_open(api, phone, user):
    by_token, by_key, cleared = names = [f"{user}-{n}" for n in range(3)]
    phone.record(**review(by_token, user=user))
    phone.record_all([review(cleared, user=user)])
    api.record(**review(by_key, user=user))
    api.change(f"/v1/items/{cleared}", tags=[])
    for tag in ("first", "second"):
        api.record_all([review(name, user=f"{user}-{tag}", tags=[tag]) for name in names])
    assert [api.read(f"/v1/items/{name}")["tags"] for name in names] == [["first"], [], []]
