import pytest
from sqlalchemy import delete, insert

from app.service.admin.verify import verify
from app.service.training import live_items
from app.service.training.jobs import fit_now
from app.service.training.live_items import Publisher
from app.service.training.warming import warm_users
from app.store import tables
from tests.conftest import open_service
from tests.support.events import at, classroom, read_rows, review, write_events
from tests.support.running import serving, wait_until


@pytest.fixture
def api(fresh_api):
    return fresh_api


@pytest.fixture
def publish(service):
    def as_the_worker_does():
        warm_users(service)
        return publisher.round()

    publisher = Publisher(service)
    return as_the_worker_does


def class_answers(item="new", result=0, learners=30):
    return [review(item, n / 1440, result, f"pupil-{n}", id="first") for n in range(learners)]


def recall_of(api, user="stranger", item="new", days=1):
    return api.read("/v1/recall", user=user, item=item, at=at(days))["recall"]


def events_and_due_times(api):
    return api.read("/v1/events", user="pupil-1"), api.read(
        "/v1/next-review", user="pupil-1", item="new"
    )


def test_a_running_worker_shows_a_stranger_what_a_class_found(recall):
    with recall.serving() as api:
        before = recall_of(api)
        api.record_all(class_answers())
        wait_until(lambda: recall_of(api) < before - 0.3, seconds=60, pause=0.2)
        assert api.read("/v1/models")["active_version"] == 1


def test_an_answer_is_published_while_its_learner_is_still_in_the_sitting(api, service):
    publisher, before = Publisher(service), recall_of(api)
    for n in range(5):
        api.record(user=f"pupil-{n}", item="new", result=0)
    assert (publisher.round(), publisher.round()) == (1, 0)
    assert recall_of(api) < before - 0.1


def test_every_route_shows_it_and_no_user_changes(api, service, publish):
    api.change("/v1/items/new", tags=["unit"])
    api.change("/v1/users/stranger", enrolled_tags=["unit"])
    asked = {"user": "stranger", "at": at(1)}

    def answers():
        return [
            recall_of(api),
            api.read("/v1/queue", **asked)["items"][0]["recall"],
            api.read("/v1/curve", user="stranger", item="new")["points"][0]["recall"],
            1 - api.read("/v1/items/new")["difficulty"]["value"],
            1 - api.read("/v1/items")["items"][0]["difficulty"]["value"],
        ]

    before = answers()
    api.record_all(class_answers())
    stored = events_and_due_times(api)
    assert answers() == before
    assert publish() == 1
    assert publish() == 0
    assert answers() == pytest.approx([recall_of(api)] * len(before), abs=0.01)
    assert recall_of(api) < 0.2
    assert events_and_due_times(api) == stored
    assert verify(service).differing_users == []


def test_it_agrees_with_the_live_evaluation(api, publish, local_recall, tmp_path):
    events = [*class_answers(learners=12), *class_answers("other", 1, 5)[::2]]
    events = [
        {**e, "id": e["item"], "result": n % 3 // 2, "choices": 4} for n, e in enumerate(events)
    ]
    for event in events:
        api.record(**event)
    publish()
    last = [review("new", 1, 1, "stranger"), review("new", 400, 1, "pupil-2")]
    out = tmp_path / "out.csv"
    local_recall(
        "evaluate",
        write_events(tmp_path / "log.csv", events + last),
        "--live",
        "--predictions",
        out,
    )
    stranger, pupil = (float(row["recall"]) for row in read_rows(out)[-2:])
    assert recall_of(api) == pytest.approx(stranger)
    assert recall_of(api, "pupil-2", days=400) == pytest.approx(pupil, abs=0.005)


def test_one_learner_has_one_say(api, publish):
    api.record_all([review("new", 0, 0, user) for user in ("keen", "a")])
    api.record_all([review("twin", 0, 0, user) for user in ("once", "b")])
    for n in range(1, 20):
        reset = {"user": "keen", "item": "new", "timestamp": at(n), "action": "reset"}
        api.record_all([reset, review("new", n + 0.5, 0, "keen")])
    publish()
    assert recall_of(api) == recall_of(api, item="twin") < recall_of(api, item="unanswered")


def test_practice_still_never_hurts_on_an_item_that_proves_easy(api, publish):
    studied = {"user": "studied", "item": "new", "timestamp": at(0), "quiz_type": "study"}
    api.record_all([*class_answers(result=1, learners=100), studied])
    publish()
    for days in (0.01, 60, 3000):
        assert recall_of(api, "studied", days=days) >= recall_of(api, days=days) > 0.9


def test_erasure_and_undo_take_answers_back(api, publish):
    api.change("/v1/items/new", tags=[])
    before = recall_of(api)
    api.record_all(class_answers(learners=3))
    publish()
    both = recall_of(api)
    api.delete("/v1/users/pupil-0")
    assert both < recall_of(api) < before
    api.undo("pupil-1", "first")
    api.undo("pupil-2", "first")
    wait_until(publish)
    assert recall_of(api) == before


def test_only_an_items_latest_answers_count(api, publish, monkeypatch):
    monkeypatch.setattr(live_items, "MOST_ANSWERS", 5)
    for n, event in enumerate(class_answers(learners=12)):
        api.record(**event | {"result": int(n >= 7)})
    for event in class_answers("twin", 1, 5):
        api.record(**event | {"user": f"other-{event['user']}"})
    publish()
    assert recall_of(api) == recall_of(api, item="twin") > recall_of(api, item="unanswered")


def test_a_fit_takes_over_what_it_saw_and_a_rollback_gives_it_back(api, service, publish):
    api.record_all(classroom() + class_answers())
    publish()
    live = recall_of(api)
    assert fit_now(service, activate=True).message == "activated"
    warm_users(service)
    fitted = recall_of(api)
    assert publish() == 0
    api.record_all([review("new", 2, 1, user) for user in ("late", "later")])
    assert publish() == 1
    assert recall_of(api) > fitted
    api.post("/v1/models/1/activate")
    warm_users(service)
    publish()
    assert live < recall_of(api) < live + 0.15
    assert verify(service).differing_users == []


def test_verify_checks_first_answers_and_what_was_published(api, service, publish):
    api.record_all(class_answers(learners=3))
    publish()
    right = recall_of(api)
    assert verify(service).live_items_behind == 0
    with service.database.write() as connection:
        own = tables.first_answers.c.user_name == "pupil-1"
        connection.execute(delete(tables.first_answers).where(own))
        connection.execute(insert(tables.unpublished_items).values(item_id=1))
    assert (publish(), recall_of(api) > right) == (1, True)
    assert verify(service, repair=True).live_items_behind == 1
    assert recall_of(api) == right


def test_a_copy_has_them(api, publish, database_url, local_recall, tmp_path):
    api.record_all(class_answers())
    publish()
    url = f"sqlite:///{tmp_path / 'copy.db'}"
    local_recall("--database-url", url, "copy", database_url)
    with open_service(url, tmp_path) as copied, serving(copied) as other:
        assert recall_of(other) == recall_of(api) < 0.2
        assert Publisher(copied).round() == 0
