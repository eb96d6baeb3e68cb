from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from app.service.training.warming import warm_users
from tests.support.events import at, days_between, review


def soon(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def pin(api, user, item, due_at):
    api.record(user=user, item=item, action="reschedule", due_at=due_at, timestamp=at(0))


def test_a_preview_is_what_each_answer_then_gives(api, user):
    api.record_all([review("a", 0, 1, user), review("a", 4, 1, user), review("b", 12, 1, user)])
    answers = api.read("/v1/preview", user=user, item="a", at=at(12.001))["answers"]
    assert [answer["grade"] for answer in answers] == ["again", "hard", "good", "easy"]
    assert api.read(f"/v1/users/{user}")["events"] == 3
    for answer in answers:
        grade = answer["grade"]
        real = api.record(user=user, item="a", id=grade, grade=grade, timestamp=at(12.001))
        api.undo(user, grade)
        assert (real["due_at"], real["strength_days"]) == (
            answer["due_at"],
            answer["strength_days"],
        )
    assert len(api.read("/v1/preview", user=f"{user}-new", item=user)["answers"]) == 4


def test_a_curve_is_recall_at_each_time_and_jumps_at_events(api, user):
    api.record_all([review("a", 0, 1, user), review("a", 9, 1, user), review("b", 20, 0, user)])
    curve = api.read("/v1/curve", user=user, item="a", points=12, **{"from": at(-1), "to": at(40)})
    asked = [{"item": "a", "at": point["at"]} for point in curve["points"]]
    batch = api.post("/v1/recall/batch", json={"user": user, "items": asked}).json()
    assert [p["recall"] for p in curve["points"]] == [p["recall"] for p in batch["predictions"]]
    rises = [b["at"] for a, b in pairwise(curve["points"]) if b["recall"] > a["recall"] + 0.01]
    assert rises == [event["at"] for event in curve["events"]]

    whole = api.read("/v1/curve", user=user, item="a")
    assert whole["points"][0]["at"] == whole["events"][0]["at"]
    assert whole["points"][-1]["at"] > whole["due_at"]
    assert api.read("/v1/curve", user=user, item=user)["events"] == []


@pytest.mark.parametrize(
    ("hour", "first", "hours"),
    [(4, "2025-03-08", [23, 24]), (2, "2025-03-08", [24, 23]), (4, "2025-11-01", [25, 24])],
)
def test_forecast_days_follow_the_clocks(api, user, hour, first, hours):
    api.change(f"/v1/users/{user}", timezone="America/New_York", rollover_hour=hour)
    query = {"user": user, "at": f"{first}T20:00:00Z", "days": 3}
    days = api.read("/v1/forecast", **query)["days"]
    assert days[0]["date"] == first
    lengths = [24 * days_between(a["starts_at"], b["starts_at"]) for a, b in pairwise(days)]
    assert lengths == pytest.approx(hours)

    edge = datetime.fromisoformat(days[2]["starts_at"])
    pin(api, user, "overdue", at(1))
    pin(api, user, "before", (edge - timedelta(seconds=1)).isoformat())
    pin(api, user, "on", edge.isoformat())
    assert [day["reviews"] for day in api.read("/v1/forecast", **query)["days"]] == [1, 1, 1]


def test_a_budget_moves_work_to_later_days_and_a_plan_adds_the_repeats(api, user):
    api.record_all([review(f"item-{n}", 0, 1, user) for n in range(40)])
    api.change(f"/v1/users/{user}", policy={"daily_minutes": 2})
    known, played = (
        api.read("/v1/forecast", user=user, at=at(100), days=40, plan=plan)["days"]
        for plan in (False, True)
    )
    assert 1.5 < known[0]["minutes"] <= max(day["minutes"] for day in known + played) <= 2
    assert sum(day["reviews"] for day in played) > sum(day["reviews"] for day in known) == 40


def test_readiness_counts_unseen_items_and_study_raises_it(api, user):
    course = [f"{user}-{n}" for n in range(12)]
    for item in course:
        api.change(f"/v1/items/{item}", tags=[user])
    api.record_all(
        [{"user": user, "item": i, "result": 1, "timestamp": soon(-3)} for i in course[:8]]
    )
    date = soon(20)
    api.change(f"/v1/users/{user}", enrolled_tags=[user], policy={"deadline": date})

    found = api.read("/v1/readiness", user=user, tag=user, weakest=3)
    recalls = [api.read("/v1/recall", user=user, item=i, at=date)["recall"] for i in course]
    idle, planned = found["without_study"], found["with_plan"]
    assert (found["item_count"], found["unseen_count"]) == (12, 4)
    assert idle["low"] < idle["value"] == pytest.approx(sum(recalls) / 12)
    assert idle["value"] < planned["value"] < planned["high"] <= 1
    assert [weak["recall"] for weak in found["weakest"]] == pytest.approx(sorted(recalls)[:3])
    assert idle == api.read("/v1/readiness", user=user, item=course)["without_study"]
    assert api.read("/v1/readiness", user=user, item=["?", course[0]])["unseen_count"] == 1


def test_readiness_is_for_the_nearest_deadline_of_any_of_the_items(fresh_api, service):
    fresh_api.record_all([review("a", tags=["near"]), review("b", tags=["far", "part"])])
    dates = {"unmet": soon(5), "near": soon(10), "far": soon(20)}
    for tag, date in dates.items():
        fresh_api.change(f"/v1/tags/{tag}", deadline=date)
    warm_users(service)
    for query, tag in ({}, "near"), ({"item": "b"}, "far"), ({"tag": "part"}, "far"):
        found = fresh_api.read("/v1/readiness", user="u", plan=False, **query)
        assert days_between(found["at"], dates[tag]) == 0


def test_a_cohorts_readiness_is_the_mean_of_its_members(api, user):
    members, query = [f"{user}-a", f"{user}-b"], {"item": ["a", "b"], "at": at(5)}
    for result, member in enumerate([*members, user]):
        api.record_all([review("a", 0, result % 2, member), review("a", 9, 1, member)])
        api.change(f"/v1/users/{member}", cohorts=[user])
    api.change(f"/v1/users/{user}", cohorts=None)
    each = [api.read("/v1/readiness", user=m, **query)["without_study"] for m in members]
    whole = api.read("/v1/readiness", cohort=user, **query)
    assert [score["without_study"] for score in whole["users"]] == each
    assert whole["without_study"]["value"] == pytest.approx(sum(e["value"] for e in each) / 2)
    assert api.get("/v1/readiness", params={"cohort": f"{user}?", **query}).status_code == 404


def test_items_far_apart_in_a_large_catalog_are_planned_like_any_others(api, user):
    first, last = f"{user}-first", f"{user}-last"
    api.change(f"/v1/items/{first}", tags=[user], group=user)
    api.record_all([review(f"{user}-{n}", user=f"{user}-other", tags=["x"]) for n in range(50)])
    api.change(f"/v1/items/{last}", tags=[user], group=user)
    api.record_all([review(first, 0, 1, user), review(last, 0, 1, user)])
    queue = api.read("/v1/queue", user=user, tag=user, at=at(100))
    assert (queue["due_count"], len(queue["items"])) == (2, 1)
    found = api.read("/v1/readiness", user=user, tag=user, at=soon(3))
    assert {weak["item"] for weak in found["weakest"] if weak["seen"]} == {first, last}
