import json
import uuid
from datetime import timedelta

import pytest
import tincan

from app.files.read import LogFile
from app.service.ingest.importing import import_events
from tests.conftest import open_service
from tests.support.events import START, at
from tests.support.running import ADMIN_KEY, Api, serving

PATH = "/v1/xapi/statements"
VERBS = "http://adlnet.gov/expapi/verbs/"
QUESTION = "https://example.com/questions/1"


@pytest.fixture
def learner(user):
    return f"mailto:{user}@example.com"


def statement(learner, verb="answered", **more):
    return {
        "id": str(uuid.uuid4()),
        "actor": {"mbox": learner},
        "verb": {"id": VERBS + verb},
        "object": {"id": QUESTION},
        "timestamp": at(),
        "result": {"success": True},
        **more,
    }


def voiding(target):
    reference = {"objectType": "StatementRef", "id": target["id"].upper()}
    return statement("mailto:admin@example.com", "voided", object=reference)


def history(api, learner):
    return api.read("/v1/events", user=learner)["events"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_the_tincan_client_saves_and_voids(api, user):
    store = tincan.RemoteLRS(
        endpoint=str(api.base_url.join("/v1/xapi")),
        version="1.0.3",
        username="recall",
        password=ADMIN_KEY,
    )
    actor = tincan.Agent(account=tincan.AgentAccount(home_page="https://example.com", name=user))

    def made(verb, target=None, **more):
        target = target or tincan.Activity(id=QUESTION)
        return tincan.Statement(
            actor=actor, verb=tincan.Verb(id=VERBS + verb), object=target, **more
        )

    result = tincan.Result(score=tincan.Score(scaled=0.75), duration=timedelta(seconds=4.5))
    answered = made("answered", id=uuid.uuid4(), result=result, timestamp=START)
    assert store.save_statements([made("experienced"), made("launched")]).success
    assert store.save_statement(answered).success
    assert store.save_statement(made("voided", tincan.StatementRef(id=answered.id))).success
    studied, reviewed = history(api, f"https://example.com|{user}")
    assert (studied["quiz_type"], studied["item"], studied["undone"]) == ("study", QUESTION, False)
    assert (reviewed["id"], reviewed["timestamp"]) == (
        str(answered.id),
        "2025-03-01T09:00:00.000000Z",
    )
    assert (reviewed["result"], reviewed["duration_ms"], reviewed["undone"]) == (0.75, 4500, True)


@pytest.mark.parametrize(
    ("result", "meant"),
    [
        ({"success": False}, 0),
        ({"success": True, "score": {"scaled": 0.25}}, 1),
        ({"success": False, "score": {"scaled": 0.75}}, 0),
        ({"success": False, "score": {"scaled": 0.25}}, 0.25),
        ({"score": {"scaled": -0.5}}, 0),
        ({"score": {"raw": 4, "min": 2, "max": 10}}, 0.25),
        ({"score": {"raw": 0, "max": 5e-324}, "duration": "P30D"}, 0),
        ({"response": "blue"}, None),
    ],
)
def test_results(api, learner, result, meant):
    assert api.post(PATH, json=statement(learner, result=result)).status_code == 200
    assert history(api, learner)[0]["result"] == meant


def test_definitions_and_parents_give_choices_and_tags(api, learner):
    question = {
        "id": f"{QUESTION}/{learner}",
        "definition": {"interactionType": "choice", "choices": [{"id": n} for n in "abc"]},
    }
    context = {"contextActivities": {"parent": {"id": "https://example.com/quiz"}}}
    api.post(PATH, json=statement(learner, object=question, context=context))
    [event] = history(api, learner)
    assert (event["quiz_type"], event["choices"], event["tags"]) == (
        "choice",
        3,
        ["https://example.com/quiz"],
    )


def test_a_statement_may_be_voided_before_it_comes(api, learner):
    early, together = statement(learner), statement(learner)
    for sent in (voiding(early), early, [voiding(together), together], early):
        assert api.post(PATH, json=sent).status_code == 200
    assert [event["undone"] for event in history(api, learner)] == [True, True]


@pytest.mark.parametrize(
    "change", [{"result": {"success": False}}, {"actor": {"openid": "https://example.com/x"}}]
)
def test_a_repeat_is_harmless_and_a_conflict_refuses_the_batch(api, learner, change):
    first = statement(learner)
    assert api.post(PATH, json=first).json() == api.post(PATH, json=[first]).json() == [first["id"]]
    assert (
        api.post(PATH, json=[statement(learner), voiding(first), first | change]).status_code == 409
    )
    assert api.post(PATH, json=first).status_code == 200
    assert [event["undone"] for event in history(api, learner)] == [False]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"id": "7"}, "id"),
        ({"actor": {"name": "no identifier"}}, "actor"),
        ({"object": {}}, "object.id"),
        ({"result": {"score": {"scaled": 2}}}, "result.score.scaled"),
        ({"result": {"duration": "4 seconds"}}, "result.duration"),
        ({"timestamp": "2025-03-01T09:00:00"}, "timestamp"),
        ({"verb": {"id": VERBS + "voided"}}, "object.objectType"),
    ],
)
def test_an_invalid_statement_is_a_400_that_stores_nothing(api, learner, change, field):
    response = api.post(PATH, json=[statement(learner), statement(learner) | change])
    assert (response.status_code, response.json()["errors"][0]["field"]) == (400, f"[1].{field}")
    assert response.headers["x-experience-api-version"] == "1.0.3"
    assert history(api, learner) == []


def test_a_put_may_have_its_id_in_the_body_alone(api, learner):
    sent = statement(learner)
    assert api.put(PATH, json=sent).status_code == 204
    assert [event["id"] for event in history(api, learner)] == [sent.pop("id")]
    assert api.put(PATH, json=sent).status_code == 400


def test_a_statement_that_is_not_stored_needs_no_zone(api, learner):
    launched = statement(learner, "launched", timestamp="2025-03-01T09:00:00")
    assert api.post(PATH, json=[launched, statement(learner)]).status_code == 200
    assert len(history(api, learner)) == 1


def test_statements_that_xapi_calls_equal_are_repeats(api, learner):
    first = statement(
        learner.replace("example", "Example"),
        timestamp="2025-03-01T09:00:00.1236Z",
        result={"success": True, "duration": "PT4.567S"},
    )
    definition = {"interactionType": "true-false"}
    changes = [
        {},
        {"actor": {"mbox": learner}},
        {"object": {"id": QUESTION, "definition": definition}},
        {"timestamp": "2025-03-01T10:00:00.123+01:00"},
        {"timestamp": "2025-03-01T09:00:00.124Z"},
        {"timestamp": None, "stored": at(5)},
        {"result": {"success": True, "duration": "PT4.56S"}},
    ]
    assert {api.post(PATH, json=first | change).status_code for change in changes} == {200}
    assert api.post(PATH, json=first | {"timestamp": "2025-03-01T09:00:00.126Z"}).status_code == 409
    assert len(history(api, learner)) == 1


@pytest.mark.parametrize(
    "dump",
    [
        json.dumps,
        lambda statements: json.dumps({"statements": statements, "more": ""}, indent=1),
        lambda statements: "\n".join(json.dumps({"statement": each}) for each in statements),
    ],
)
def test_a_dump_and_the_api_share_their_statements(fresh_api, service, learner, tmp_path, dump):
    posted, sent_twice, kept, voided_here, voided_later = (statement(learner) for _ in range(5))
    fresh_api.post(PATH, json=[posted, sent_twice])
    sent_twice["object"]["definition"] = {"interactionType": "choice"}
    del kept["id"]
    kept |= {"timestamp": "2025-03-01T09:00:00", "result": {"success": False}}
    others = [voiding(voided_here), voiding(posted), statement(learner, "launched")]
    (path := tmp_path / "dump").write_text(
        dump([*others, sent_twice, kept, voided_here, voided_later])
    )
    assert import_events(service, LogFile(path)) == (3, 1, 0, 1)
    assert import_events(service, LogFile(path)) == (0, 4, 0, 1)
    fresh_api.post(PATH, json=voiding(voided_later))
    assert [event["result"] for event in history(fresh_api, learner) if not event["undone"]] == [
        1,
        0,
    ]


@pytest.mark.parametrize("quote", ["", '"'])
def test_multipart_as_learning_locker_sends_it(api, learner, quote):
    boundary = "abcABC0123'()+_,-./:=?"
    kind = f"multipart/mixed; charset=UTF-8; boundary={quote}{boundary}{quote}"
    parts = [
        b"Content-Type:application/json\r\n\r\n" + json.dumps(statement(learner)).encode(),
        b"Content-Type:image/png\r\nContent-Transfer-Encoding:binary\r\n\r\n\x89\xff",
    ]
    line = f"\r\n--{boundary}".encode()
    body = b"".join(line + b"\r\n" + part for part in parts) + line + b"--"
    assert api.post(PATH, content=body[:90], headers={"Content-Type": kind}).status_code == 400
    assert api.post(PATH, content=body, headers={"Content-Type": kind}).status_code == 200
    assert len(history(api, learner)) == 1


def test_a_browser_client_can_connect(tmp_path):
    origin = {"Origin": "https://app.example.com"}
    asking = {
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization,content-type,x-experience-api-version",
    }
    with (
        open_service(None, tmp_path, RECALL_CORS_ORIGINS=origin["Origin"]) as service,
        serving(service) as api,
        Api(api.port, key=None) as browser,
    ):
        assert browser.options(PATH, headers=origin | asking).is_success
        about = browser.get("/v1/xapi/about", headers=origin)
    assert about.headers["x-experience-api-version"] in about.json()["version"]
    assert "X-Experience-API-Version" in about.headers["access-control-expose-headers"]


def test_a_password_opens_only_the_xapi_routes(api):
    with Api(api.port, key=None) as store:
        assert store.post(PATH, json=[], auth=("any", ADMIN_KEY)).status_code == 200
        assert store.post(PATH, json=[], auth=(ADMIN_KEY, "wrong")).status_code == 401
        assert store.get("/v1/policy", auth=("any", ADMIN_KEY)).status_code == 401
