import math

import pytest

from tests.support.events import at, days_between, review
from tests.support.running import checked


def recall_of(api, user, when, item="a", **more):
    return api.read("/v1/recall", user=user, item=item, at=when, **more)["recall"]


def study_on_time(api, user, passes):
    """Pass an item each time it is due. Returns the intervals given, and the last event's time."""
    due_at, intervals = at(-3000), []
    for _ in range(passes):
        when, due_at = due_at, api.record(user=user, item="a", result=1, timestamp=due_at)["due_at"]
        intervals.append(days_between(when, due_at))
    return intervals, when


def test_asking_about_strangers_stores_nothing(api, user):
    answer = api.read("/v1/recall", user=user, item=user)
    assert 0 < answer["recall"] < 1
    assert (answer["seen"], answer["strength_days"], answer["quiz_type"]) == (False, 0, "recall")
    due = api.read("/v1/next-review", user=user, item=user)
    assert (due["due_at"], due["reason"]) == (None, "new")
    assert api.get(f"/v1/users/{user}").status_code == 404
    assert api.get(f"/v1/items/{user}").status_code == 404


def test_an_empty_install_gives_sensible_intervals(api, user):
    intervals, _ = study_on_time(api, user, passes=6)
    assert 0.25 < intervals[0] <= 5
    assert intervals == sorted(intervals)
    assert 10 < intervals[-1] < 1500


def test_recall_counts_only_events_at_or_before_the_time(api, user):
    api.record(**review(user=user))
    then = api.read("/v1/recall", user=user, item="a", at=at(2))
    api.record_all([review("a", 3, 0, user), review("b", 4, 0, user)])
    assert api.read("/v1/recall", user=user, item="a", at=at(2)) == then
    assert api.read("/v1/recall", user=user, item="a", at=at(0))["seen"]
    assert not api.read("/v1/recall", user=user, item="a", at=at(microseconds=-1))["seen"]


def test_easier_quizzes_and_guessing_raise_recall(api, user):
    api.record(**review(user=user, result=0))
    plain = recall_of(api, user, at(30))
    assert recall_of(api, user, at(30), quiz_type="recognition") > plain
    assert recall_of(api, user, at(30), choices=2) > plain
    assert recall_of(api, user, "9999-12-31T23:59:59Z", choices=4) >= 0.25


def test_strength_is_when_recall_falls_to_ninety_percent(api, user):
    _, last = study_on_time(api, user, passes=3)
    answer = api.read("/v1/recall", user=user, item="a")
    since_start = days_between(at(0), last)
    assert recall_of(api, user, at(since_start + answer["strength_days"])) == pytest.approx(0.9)
    assert answer["half_life_days"] > answer["strength_days"] > 0


def test_the_explanation_adds_up(api, user):
    api.record_all([review("a", 0, 1, user), review("b", 1, 0, user)])
    answer = api.read("/v1/recall", user=user, item="a", at=at(9), choices=4, explain=True)
    parts = answer["explanation"]
    floor = parts.pop("guessing_floor")
    assert parts.keys() == {"memory", "time", "learner", "item", "quiz_type"}
    assert parts["time"] < 0
    assert floor + (1 - floor) / (1 + math.exp(-sum(parts.values()))) == pytest.approx(
        answer["recall"]
    )


@pytest.mark.parametrize("days", [[-1, 0, 0.5, 1, 2.5, 99], [3, 99]])
def test_a_batch_gives_what_single_questions_give(api, user, days):
    api.record_all([review("a", 0, 1, user), review("b", 1, 0, user), review("a", 2, 0.5, user)])
    asked = [{"item": item, "at": at(day)} for item in ("b", "new", "a", "newer") for day in days]
    asked += [{"item": "a", "at": at(5), "quiz_type": "recognition", "choices": 3}]
    batch = {"user": user, "items": [*asked, "b"], "at": at(7)}
    assert checked(api.post("/v1/recall/batch", json=batch))["predictions"] == [
        api.read("/v1/recall", user=user, **question)
        for question in [*asked, {"item": "b", "at": at(7)}]
    ]


@pytest.mark.parametrize(
    ("what_if", "reason", "days"),
    [
        ({"min_interval_days": 400}, "min_interval", 400),
        ({"max_interval_days": 0.001}, "max_interval", 0.001),
        ({"target_recall": 0.01, "growth_limit": 2}, "growth_limit", 6),
        ({"target_recall": 0.999999}, "out_of_reach", 1),
    ],
)
def test_limits_are_kept_and_named(api, user, what_if, reason, days):
    api.record_all([review("a", 0, 1, user), review("a", 3, 1, user)])
    stored = api.read("/v1/next-review", user=user, item="a")
    due = api.read("/v1/next-review", user=user, item="a", **what_if)
    assert (due["reason"], days_between(at(3), due["due_at"])) == (reason, pytest.approx(days))
    assert recall_of(api, user, due["due_at"]) == pytest.approx(due["expected_recall"])
    assert api.read("/v1/next-review", user=user, item="a") == stored


def test_memories_page_by_cursor(api, user):
    api.record_all([review(f"item-{n % 3}", n, n % 2, user) for n in range(5)])
    first = api.read("/v1/memories", user=user, limit=2)
    second = api.read("/v1/memories", user=user, limit=2, cursor=first["next_cursor"])
    assert second["next_cursor"] is None
    memories = {memory["item"]: memory for memory in first["memories"] + second["memories"]}
    counts = {item: (memory["reviews"], memory["misses"]) for item, memory in memories.items()}
    assert counts == {"item-0": (2, 1), "item-1": (2, 1), "item-2": (1, 1)}
    for item, memory in memories.items():
        assert memory["due_at"] == api.read("/v1/next-review", user=user, item=item)["due_at"]


def test_actions_steer_the_schedule_and_are_not_answers(api, user):
    def act(action, days, **more):
        return api.record(user=user, item="a", action=action, timestamp=at(days), **more)

    planned = api.record(**review(user=user))["due_at"]
    recall = recall_of(api, user, at(9))
    assert (act("suspend", 1)["reason"], act("resume", 2)["due_at"]) == ("suspended", planned)
    assert days_between(at(40), act("reschedule", 3, due_at=at(40))["due_at"]) == 0
    assert recall_of(api, user, at(9)) == recall
    assert api.record(**review("a", 4, 1, user))["reason"] != "rescheduled"
    reset = act("reset", 5)
    assert reset["reason"] == "new"
    assert not api.read("/v1/recall", user=user, item="a")["seen"]
    api.undo(user, reset["id"])
    assert api.read("/v1/recall", user=user, item="a")["seen"]
