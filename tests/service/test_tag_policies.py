import pytest

from app.service.admin.verify import verify
from app.service.training.warming import warm_users
from tests.support.events import at, days_between, review


def interval(api, item="a"):
    return days_between(at(30), api.read("/v1/next-review", user="u", item=item)["due_at"])


@pytest.fixture
def api(fresh_api):
    for item, tags in {"a": ["x", "y/z"], "b": []}.items():
        fresh_api.record_all([review(item, days, tags=tags) for days in (0, 2, 8, 30)])
    return fresh_api


def test_the_earliest_tag_wins_and_a_user_beats_both(api, service):
    untagged = interval(api, "b")
    for tag, days in (("x", 3), ("y/z", 2)):
        assert api.put(f"/v1/tags/{tag}", json={"max_interval_days": days}).status_code == 202
    assert api.read("/v1/tags/y/z")["own_settings"] == ["max_interval_days"]
    assert (interval(api), interval(api, "b")) == (pytest.approx(2), untagged)
    api.change("/v1/users/u", policy={"max_interval_days": 4})
    assert interval(api) == pytest.approx(4)


def test_what_is_served_matches_the_log_at_every_stage_of_a_retagging(api, service):
    free = interval(api)
    api.change("/v1/tags/x", max_interval_days=2)
    warm_users(service)
    for item, tags in (("a", []), ("b", ["x"]), ("b", []), ("b", ["x", "other"])):
        api.change(f"/v1/items/{item}", tags=tags)
        assert not verify(service).differing_users
    assert not verify(service).differing_users
    assert (interval(api), interval(api, "b")) == (pytest.approx(free, rel=0.05), pytest.approx(2))

    api.change("/v1/tags/x", max_interval_days=None)
    api.change("/v1/items/b", tags=[])
    assert not verify(service).differing_users


def test_a_tags_quiz_type_is_what_its_items_are_asked_about(api, service):
    api.change("/v1/tags/x", quiz_type="recognition")
    due = api.record(**review("a", 40))
    asked = api.read("/v1/recall", user="u", item="a", at=due["due_at"])
    assert asked["quiz_type"] == "recognition"
    assert asked["recall"] == pytest.approx(due["expected_recall"])
    assert api.read("/v1/recall", user="u", item="b")["quiz_type"] == "recall"


def test_a_tags_budget_and_cap_hold_for_its_items_alone(fresh_api, service):
    api = fresh_api
    for tag, new_items in (("exam", 60), ("hobby", 4)):
        api.record_all([review(f"{tag} {n}", tags=[tag]) for n in range(20)])
        api.record_all([review(f"{tag} new{n}", user="v", tags=[tag]) for n in range(new_items)])
    api.change("/v1/users/u", enrolled_tags=["exam", "hobby"])
    api.change("/v1/policy", new_per_day=3)
    api.change("/v1/tags/exam", daily_minutes=2, new_per_day=1)

    def queued(**query):
        return api.read("/v1/queue", user="u", at=at(6.01), limit=99, **query)

    exam, hobby = ([e for e in queued()["items"] if tag in e["item"]] for tag in ("exam", "hobby"))
    assert 90 < sum(entry["seconds"] for entry in exam) <= 120
    assert [sum(e["kind"] == "new" for e in each) for each in (exam, hobby)] == [0, 3]
    assert len(hobby) == 23
    today, tomorrow = api.read("/v1/forecast", user="u", at=at(6), days=2)["days"]
    assert (today["reviews"], today["new_items"]) == (len(exam + hobby) - 3, 3)
    assert tomorrow["reviews"] == 20 - len(exam)

    api.record_all([review(item, 6, duration_ms=30_000) for item in ("exam 0", "hobby 0")])
    assert queued(tag="exam")["minutes_left_today"] == 1.5
    assert queued()["minutes_left_today"] is None
    api.change("/v1/tags/exam", daily_minutes=20)
    assert sum(entry["kind"] == "new" for entry in queued(tag="exam")["items"]) == 1
