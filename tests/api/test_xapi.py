import uuid
from datetime import timedelta

import pytest
import tincan

from tests.support.events import START, at
from tests.support.running import ADMIN_KEY, Api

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
        ({"success": True, "score": {"scaled": 0}}, 0),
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


def test_a_password_opens_only_the_xapi_routes(api):
    with Api(api.port, key=None) as store:
        assert store.post(PATH, json=[], auth=("any", ADMIN_KEY)).status_code == 200
        assert store.post(PATH, json=[], auth=(ADMIN_KEY, "wrong")).status_code == 401
        assert store.get("/v1/policy", auth=("any", ADMIN_KEY)).status_code == 401
