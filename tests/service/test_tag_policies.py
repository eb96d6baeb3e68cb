import pytest

from app.service.sweep import roll_out, verify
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
    roll_out(service)
    assert (interval(api), interval(api, "b")) == (pytest.approx(2), untagged)
    api.change("/v1/users/u", policy={"max_interval_days": 4})
    assert interval(api) == pytest.approx(4)


def test_stored_state_matches_the_log_at_every_stage_of_a_retagging(api, service):
    free = interval(api)
    api.change("/v1/tags/x", max_interval_days=2)
    roll_out(service)
    for item, tags in (("a", []), ("b", ["x"]), ("b", []), ("b", ["x", "other"])):
        api.change(f"/v1/items/{item}", tags=tags)
        assert not verify(service).differing_users
    roll_out(service)
    assert not verify(service).differing_users
    assert (interval(api), interval(api, "b")) == (free, pytest.approx(2))

    api.change("/v1/tags/x", max_interval_days=None)
    api.change("/v1/items/b", tags=[])
    assert not verify(service).differing_users


def test_a_tags_quiz_type_is_what_its_items_are_asked_about(api, service):
    api.change("/v1/tags/x", quiz_type="recognition")
    roll_out(service)
    due = api.record(**review("a", 40))
    asked = api.read("/v1/recall", user="u", item="a", at=due["due_at"])
    assert asked["quiz_type"] == "recognition"
    assert asked["recall"] == pytest.approx(due["expected_recall"])
    assert api.read("/v1/recall", user="u", item="b")["quiz_type"] == "recall"
