"""A long history is replayed from near its end, and gives what a whole replay gives."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from app.service.admin.verify import verify
from app.service.state import reader, saving
from app.service.state.snapshot import to_snapshot
from app.service.training.warming import warm_users
from app.store.derived.snapshots import save_snapshots
from tests.support.events import at, days_between, review


@pytest.fixture
def events_read(monkeypatch):
    """With every size scaled down. Lists how many events each replay reads."""
    sizes = {"LONG_HISTORY_EVENTS": 60, "LAG_EVENTS": 8, "EVENTS_READ": 4, "EVENTS_ADDED": 9}
    for name, value in sizes.items():
        monkeypatch.setattr(saving, name, value)
    sizes, read = [], reader.event_columns

    def counted(*arguments):
        sizes.append(len((found := read(*arguments)).arrival))
        return found

    monkeypatch.setattr(reader, "event_columns", counted)
    return sizes


@pytest.mark.parametrize("item_count", [8, 120])
def test_any_mix_of_changes_ends_as_a_whole_replay_does(
    fresh_api, service, events_read, item_count
):
    api, chance, log = fresh_api, random.Random(item_count), {}

    def post(day):
        event = review(f"item-{chance.randrange(item_count)}", day, chance.choice([0, 1, 1]))
        if chance.random() < 0.1:
            event = event | {
                "result": None,
                "action": chance.choice(["reset", "suspend", "resume"]),
            }
        log[api.record(**event, id=f"{chance.random()}")["id"]] = event

    log |= {f"{n}": review(f"item-{n % item_count}", n / 10) for n in range(140)}
    api.record_all([event | {"id": name} for name, event in log.items()])
    for step in range(120):
        now = 14 + step // 2 / 10
        match chance.choice(
            ["in order"] * 4 + ["late"] * 3 + ["undo"] * 2 + ["very late", "policy"]
        ):
            case "in order":
                post(now)
            case "late" | "very late" as how:
                post(now - chance.choice([0.1, 0.3, 0.6] if how == "late" else [1.5, 9]))
            case "undo":
                del log[name := chance.choice(list(log)[-4:])]
                api.undo("u", name)
            case "policy":
                api.change("/v1/users/u", policy={"target_recall": chance.uniform(0.7, 0.95)})
        if chance.random() < 0.7:
            service.learners.saver.save()
        assert verify(service).differing_users == []

    for day in (now - 0.15, now - 0.45, 5):
        twin, policy = (
            f"until {day}",
            {"target_recall": api.read("/v1/users/u")["policy"]["target_recall"]},
        )
        api.change(f"/v1/users/{twin}", policy=policy)
        api.record_all(
            [e | {"user": twin, "id": name} for name, e in log.items() if e["timestamp"] <= at(day)]
        )
        asked = {"items": [f"item-{n}" for n in range(item_count + 1)], "at": at(day)}
        ours, theirs = (
            [
                api.post("/v1/recall/batch", json={"user": user, **asked}).json(),
                api.read("/v1/queue", user=user, at=at(day), ahead=True, limit=200),
            ]
            for user in ("u", twin)
        )
        assert ours == theirs


def test_verify_finds_and_repairs_a_snapshot_that_is_whole_but_wrong(fresh_api, service):
    fresh_api.record_all([review(f"item-{n % 20}", n) for n in range(30)])
    wrong = service.learners.one("u")
    wrong.table.stats["reviews"][0] += 1
    with service.database.write() as connection:
        save_snapshots(connection, [to_snapshot(wrong)])
    service.learners._copies.clear()
    assert verify(service, repair=True).differing_users == ["u"]
    assert verify(service).differing_users == []


def test_a_recent_change_or_question_reads_only_recent_events(fresh_api, service, events_read):
    api = fresh_api
    api.record_all([review(f"item-{n % 20}", n) for n in range(400)])
    for day in range(400, 440):  # a second device is always a little behind
        service.learners.saver.save()
        api.record(**review("recent", day))
        late = api.record(**review("item-1", day - 0.5))["id"]
    api.undo("u", late)
    api.record(**review("newest", 438))
    api.read("/v1/recall", user="u", item="item-1", at=at(437))
    api.read("/v1/queue", user="u", at=at(437))
    assert len(api.read("/v1/curve", user="u", item="recent", **{"from": at(437)})["events"]) == 3
    assert len(api.read("/v1/curve", user="u", item="newest")["events"]) == 1
    assert max(events_read) < 25


def test_a_change_of_policy_replays_nobody(fresh_api, service, events_read):
    api = fresh_api
    api.record_all([review(item, day, tags=[item]) for day in (0, 3, 12) for item in "ab"])
    warm_users(service)
    for path, change in (
        ("/v1/tags/unused", {"new_per_day": 3}),
        ("/v1/tags/a", {"max_interval_days": 2}),
        ("/v1/items/b", {"label": "B"}),
        ("/v1/policy", {"target_recall": 0.7}),
        ("/v1/tags/a", {"max_interval_days": None}),
        ("/v1/users/u", {"policy": {"spread": 0}}),
    ):
        api.change(path, **change)
        api.read("/v1/queue", user="u")
        assert events_read == []
        assert verify(service).differing_users == []
        events_read.clear()


def test_an_event_from_a_fast_clock_counts_from_its_arrival(fresh_api, service, events_read):
    api, now = fresh_api, datetime.now(UTC)
    api.change("/v1/users/u", policy={"daily_minutes": 5})
    fast = [
        {
            "user": "u",
            "item": "a",
            "result": result,
            "duration_ms": 60_000,
            "timestamp": stamp.isoformat(),
        }
        for result, stamp in ((1, now + timedelta(hours=23)), (0, now + timedelta(hours=22)))
    ]
    assert api.record_all(fast)["created"] == 2
    assert api.read("/v1/next-review", user="u", item="a")["reason"] != "retry"  # the pass is last
    assert api.read("/v1/queue", user="u")["minutes_left_today"] == 3

    again = api.read("/v1/preview", user="u", item="a")["answers"][0]
    missed = api.record(user="u", item="a", grade="again")
    for due_at in (again["due_at"], missed["due_at"]):
        assert days_between(now.isoformat(), due_at) * 1440 == pytest.approx(10, abs=1)
    assert api.record_all(fast)["duplicates"] == 2
    stamps = {event["timestamp"] for event in api.read("/v1/events", user="u")["events"]}
    assert {fast[0]["timestamp"].replace("+00:00", "Z")} < stamps
    assert events_read == []
    assert verify(service).differing_users == []
