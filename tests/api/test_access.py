import re
import time

import pytest
from fastapi import Depends
from sqlalchemy import select

from app.api.access import Needs
from app.api.routing import direct, new_router
from app.scopes import Scope
from app.service.admin.auth import create_key, revoke_key
from app.store.tables import api_keys
from tests.support.running import Api

OPEN = {"GET /healthz", "GET /readyz", "GET /v1/xapi/about"}
ADMIN = {
    "DELETE /v1/users/{user}",
    "PUT /v1/policy",
    "GET /v1/overview",
    "GET /v1/users",
    "GET /v1/items",
    "GET /v1/experiments",
    "GET /v1/experiments/{name}",
    "PUT /v1/experiments/{name}",
    "DELETE /v1/experiments/{name}",
    "GET /v1/models",
    "POST /v1/models",
    "POST /v1/models/{version}/activate",
    "DELETE /v1/models/hold",
}


def statuses(api, key):
    """Every documented route's answer to this key."""
    found = {}
    with Api(api.port, key) as client:
        for path, operations in api.read("/openapi.json")["paths"].items():
            for method in map(str.upper, operations):
                address, naming = re.sub(r"{\w+}", "1", path), {"user": "1"}
                response = client.request(method, address, params=naming, json=naming)
                found[f"{method} {path}"] = response.status_code
    return found


def test_every_data_route_needs_a_live_key(api):
    key, secret = create_key(api.service, "to revoke", Scope.ADMIN)
    with Api(api.port, secret) as client:
        client.read("/v1/policy")
    revoke_key(api.service, key.id)
    time.sleep(1)  # the promise: a revoked key stops working within a second
    for bad_key in (None, "guess", secret):
        answers = statuses(api, bad_key)
        assert {route for route, status in answers.items() if status != 401} == OPEN


def test_an_app_key_is_refused_on_admin_routes_only(api):
    answers = statuses(api, create_key(api.service, "app", Scope.APP)[1])
    assert {route for route, status in answers.items() if status in (401, 403)} == ADMIN


def test_an_app_key_may_set_up_a_course_but_not_a_tags_policy(api, user):
    with Api(api.port, create_key(api.service, "app", Scope.APP)[1]) as app:
        assert app.change(f"/v1/tags/{user}", skill=True, label="Sums")["label"] == "Sums"
        refused = app.put(f"/v1/tags/{user}", json={"skill": False, "new_per_day": 1})
        assert (refused.status_code, app.read(f"/v1/tags/{user}")["skill"]) == (403, True)
        app.change(f"/v1/tags/{user}", skill=None)


def test_a_token_is_refused_on_every_route_about_another_user(api):
    answers = statuses(api, api.post("/v1/tokens", json={"user": "2"}).json()["token"])
    assert {route for route, status in answers.items() if status != 403} == OPEN


def test_keys_are_stored_hashed(api):
    _, secret = create_key(api.service, "app", Scope.APP)
    with api.service.database.read() as connection:
        assert secret[-30:] not in repr(
            [tuple(row) for row in connection.execute(select(api_keys))]
        )


def test_the_docs_page_loads_everything_from_this_server(api):
    with Api(api.port, key=None) as stranger:
        page = stranger.get("/docs").text
        links = re.findall(r'(?:src|href)="([^"]+)"', page)
        assert len(links) >= 2
        assert all(link.startswith("./") and stranger.get(link).is_success for link in links)
        assert "//" not in page


def test_a_route_must_say_who_may_call_it_and_a_direct_one_has_no_dependencies():
    async def handler() -> None: ...

    with pytest.raises(TypeError, match="who may call it"):
        new_router().get("/")(handler)
    with pytest.raises(TypeError, match="skip its dependencies"):
        new_router().get("/", dependencies=[Depends(handler)])(Needs.TOKEN(direct(handler)))
