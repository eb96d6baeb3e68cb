"""A learner's week: days off, and each day's items for a device that will be offline."""

from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.events import at, review

ZONE = "Pacific/Auckland"


def local_day(time):
    return (datetime.fromisoformat(time).astimezone(ZoneInfo(ZONE)) - timedelta(hours=4)).date()


@pytest.fixture
def learner(api, user):
    names = [f"{user}-{n}" for n in range(300)]
    api.change("/v1/items", items=[{"item": name, "tags": [user]} for name in names])
    api.change(f"/v1/users/{user}", enrolled_tags=[user], timezone=ZONE)
    history = [(n, -wait - n % 15 + n / 1e4) for n in range(150) for wait in (20, 15, 2)]
    api.record_all([review(names[n], day, 1, user) for n, day in history])
    return user


def due_days(api, user):
    memories = api.read("/v1/memories", user=user)["memories"]
    return {memory["item"]: local_day(memory["due_at"]) for memory in memories}


def test_weekends_are_kept_free_in_the_learners_time_zone(api, learner):
    before = due_days(api, learner)
    changed = api.change(f"/v1/users/{learner}", policy={"days_off": ["Sat", "sunday"]})
    assert changed["policy"]["days_off"] == ["saturday", "sunday"]
    moves = Counter(
        (before[item].weekday(), (day - before[item]).days)
        for item, day in due_days(api, learner).items()
        if day != before[item] or day.weekday() >= 5
    )
    assert {(5, -1), (6, 1)} <= moves.keys() <= {(5, -1), (5, 2), (6, -2), (6, 1)}
    for plan, count in (False, 366), (True, 30):
        days = api.read("/v1/forecast", user=learner, at=at(0), days=count, plan=plan)["days"]
        weekend = [day for day in days if local_day(day["starts_at"]).weekday() >= 5]
        assert sum(day["minutes"] for day in days) > 0 == sum(day["minutes"] for day in weekend)

    saturday = next(d["starts_at"] for d in weekend[4:] if local_day(d["starts_at"]).weekday() == 5)
    queue = api.read("/v1/queue", user=learner, at=saturday)
    assert (queue["empty_reason"], local_day(queue["next_at"]).weekday()) == ("day_off", 0)
    assert api.read("/v1/queue", user=learner, at=saturday, ahead=True)["items"]
    api.record(user=learner, item="extra", result=0, timestamp=saturday)
    later = (datetime.fromisoformat(saturday) + timedelta(minutes=11)).isoformat()
    assert [e["item"] for e in api.read("/v1/queue", user=learner, at=later)["items"]] == ["extra"]


def test_a_holidays_reviews_go_to_several_days_on_both_sides(api, learner):
    before = due_days(api, learner)
    first = sorted(before.values())[40]
    last = first + timedelta(13)
    api.change(f"/v1/users/{learner}", policy={"days_off": [f"{first}/{last}"]})
    moved = {day for item, day in due_days(api, learner).items() if first <= before[item] <= last}
    assert not any(first <= day <= last for day in moved)
    assert sum(day < first for day in moved) > 1 < sum(day > last for day in moved)


@pytest.mark.parametrize(
    "days",
    [["someday"], ["2030-02-30"], ["2030-02-02/2030-02-01"], ["2030-01-01/2032-01-01"],
     [f"{year}-01-01/{year}-12-31" for year in (2030, 2031, 2032)],
     ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]],
)  # fmt: skip
def test_bad_days_off_are_refused(api, user, days):
    response = api.put(f"/v1/users/{user}", json={"policy": {"days_off": days}})
    assert response.status_code == 422
    assert response.json()["errors"][0]["field"].startswith("policy.days_off")


def test_a_planned_week_lists_each_days_own_items(api, learner):
    days = api.read("/v1/forecast", user=learner, at=at(0), days=7, plan=True, items=True)["days"]
    new = [entry["item"] for day in days for entry in day["items"] if entry["kind"] == "new"]
    assert new == [f"{learner}-{n}" for n in range(150, 290)]
    assert all(len(day["items"]) == day["reviews"] + day["new_items"] for day in days)
    queue = [e["item"] for e in api.read("/v1/queue", user=learner, at=at(0), limit=500)["items"]]
    assert [entry["item"] for entry in days[0]["items"]][: len(queue)] == queue
    assert api.get("/v1/forecast", params={"user": learner, "items": True}).status_code == 422


def test_days_off_can_be_a_what_if_and_give_way_to_a_deadline(api, user):
    day = api.record(**review("a", 0, 1, user))["due_at"][:10]
    asked = {"user": user, "item": "a", "days_off": [f"2025-03-02/{day}", "2025-03-02/2025-04-30"]}
    moved = api.read("/v1/next-review", **asked)
    assert (moved["reason"], moved["due_at"][:10]) == ("days_off", "2025-05-01")
    assert api.read("/v1/next-review", **asked, deadline=at(20))["due_at"] < at(20)


def test_the_last_review_before_monday_morning_is_on_friday(api, user):
    policy = {"days_off": ["sat", "sun"], "deadline": "2025-03-10T09:00:00Z"}
    api.change(f"/v1/users/{user}", policy=policy)
    told = [api.record(**review("a", day, 1, user)) for day in (0, 2, 5)]
    assert (told[-1]["due_at"][:10], told[-1]["reason"]) == ("2025-03-07", "days_off")


def test_a_day_off_breaks_no_streak(api, user):
    api.record_all([review("a", day, 1, user) for day in (0, 4, 5, 6, 9, 10)])
    streaks = []
    for days_off in (None, ["sat", "sun"]):
        api.change(f"/v1/users/{user}", policy={"days_off": days_off})
        streaks.append(api.read("/v1/activity", user=user, at=at(10.1))["streak"])
    assert streaks == [2, 5]
