"""Every read is the same whatever the order of arrival, the later events, the replica, and the
state of any cache or snapshot.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from app.service.state import saving
from app.service.training import warming
from app.service.training.warming import warm_users
from tests.conftest import open_service
from tests.support.events import at, review
from tests.support.running import checked, serving

ITEMS = [f"item-{n}" for n in range(12)]
TAGS = [["p"], ["q"], ["p", "q"], []]
POLICIES = [
    {"daily_minutes": 2},
    {"target_recall": 0.8},
    {"max_interval_days": 3},
    {"deadline": at(33)},
    {"days_off": ["monday", "2025-03-12/2025-03-19"]},
    dict.fromkeys(["daily_minutes", "target_recall", "max_interval_days", "deadline", "days_off"]),
]
LAST_DAY = 30


def reads(api, user, day):
    """All that is told of a user as of that day."""
    asked = {"user": user, "at": at(day)}
    found = {
        path: api.read(f"/v1/{path}", **asked)
        for path in ("queue", "forecast", "memories", "activity")
    }
    found["recall"] = checked(api.post("/v1/recall/batch", json={**asked, "items": ITEMS}))
    found["tag"] = api.read("/v1/recall", **asked, tag="q")
    found["due"] = [
        (each["count"], each["due_count"])
        for each in api.read("/v1/due", at=at(day))["users"]
        if each["user"] == user
    ]
    return found


def present_reads(api, user):
    asked, profile = {"user": user, "item": ITEMS[0]}, api.read(f"/v1/users/{user}")
    return [
        [profile[field] for field in ("ability", "mastery", "last_event_at", "policy")],
        api.read("/v1/next-review", **asked),
        api.read("/v1/next-review", user=user, tag="q"),
        api.read("/v1/preview", **asked, at=at(LAST_DAY + 1)),
        api.read("/v1/curve", **asked, **{"from": at(0)}, to=at(40), points=9),
    ]


class World:
    """Makes changes on either replica, and keeps what a clean install would have to be told."""

    def __init__(self, replicas, chance):
        self.replicas, self.chance, self.steps = replicas, chance, 0
        self.shared = [
            (
                "/v1/items",
                {"items": [{"item": i, "tags": TAGS[n % 4]} for n, i in enumerate(ITEMS)]},
            )
        ]
        self.api.change("/v1/items", **self.shared[0][1])
        self.events, self.user_now, self.merged_items = [], {}, set()
        for _ in range(3):
            self.add_user()

    @property
    def api(self):
        return self.chance.choice(self.replicas)

    @property
    def users(self):
        return sorted({*self.user_now.values()})

    def add_user(self):
        name = f"user-{self.steps}-{len(self.user_now)}"
        self.api.change(f"/v1/users/{name}", enrolled_tags=["p"])
        self.user_now[name] = name

    def step(self):
        self.steps += 1
        kinds = [self.post] * 10 + [self.undo] * 3 + [self.retry, self.retag, self.set_policy]
        kinds += [self.set_up_course]
        rare = [self.merge_users, self.merge_items, self.erase]
        self.chance.choice(rare if self.steps % 15 == 0 else kinds)()

    def post(self):
        chance, new = self.chance, []
        for _ in range(chance.choice([1, 1, 1, 25])):
            user, now = chance.choice([*self.user_now]), min(self.steps / 3, LAST_DAY - 1)
            day = now + chance.random() / 3 - chance.choice([0] * 20 + [0.5, 9])
            own_id = str(sum(event["user"] == user for event in self.events + new))
            event = review(chance.choice(ITEMS), day, chance.choice([0, 1, 1]), user, id=own_id)
            other = [{"quiz_type": "recognition"}, {"duration_ms": 40_000}, {}, {"placement": True}]
            other += [{"result": None, "action": name} for name in ("suspend", "resume", "reset")]
            new.append(event | chance.choices(other, [6, 6, 9, 3, 1, 1, 1])[0])
        self.api.record(**new[0]) if len(new) == 1 else self.api.record_all(new)
        self.events += new

    def retry(self):
        for event in self.chance.sample(self.events, min(len(self.events), 2)):
            sent = {name: value for name, value in event.items() if name != "undone"}
            assert self.api.post("/v1/events", json=sent).status_code == 200

    def undo(self):
        for event in self.events[-self.chance.choice([1, 4, 50]) :][:1]:
            self.api.undo(event["user"], event["id"])
            event["undone"] = True

    def change_shared(self, path, changes):
        self.api.change(path, **changes)
        self.shared.append((path, changes))

    def retag(self):
        item = self.chance.choice(sorted({*ITEMS} - self.merged_items))
        changes = [{"tags": self.chance.choice(TAGS)}, {"group": "g"}, {"retired": True}]
        changes += [{"position": self.chance.random()}]
        self.change_shared(f"/v1/items/{item}", self.chance.choice(changes))

    def set_up_course(self):
        changes = [{"tag": "q", "skill": self.chance.random() < 0.7}]
        changes += [{"tag": "p", "requires": self.chance.choice([[], ["q"]])}]
        self.change_shared("/v1/tags", {"tags": changes})

    def set_policy(self):
        path, policy = (
            self.chance.choice(["policy", "tags/p", "users"]),
            self.chance.choice(POLICIES),
        )
        if path == "users":
            self.api.change(f"/v1/users/{self.chance.choice(self.users)}", policy=policy)
        else:
            self.change_shared(f"/v1/{path}", policy)

    def merge_users(self):
        source, into = self.chance.sample(self.users, 2)
        checked(self.api.post("/v1/merges", json={"user": source, "into": into}))
        self.user_now = {k: into if now == source else now for k, now in self.user_now.items()}
        self.add_user()

    def merge_items(self):
        source, into = self.chance.sample(sorted({*ITEMS} - self.merged_items), 2)
        body = {"item": source, "into": self.chance.choice([into, f"{source} renamed"])}
        checked(self.api.post("/v1/merges", json=body))
        self.merged_items.add(source)
        self.shared.append(("/v1/merges", body))

    def erase(self):
        gone = self.chance.choice(self.users)
        assert self.api.delete(f"/v1/users/{gone}").status_code == 204
        self.events = [event for event in self.events if self.user_now[event["user"]] != gone]
        self.user_now = {name: now for name, now in self.user_now.items() if now != gone}
        self.add_user()


def tell(clean, world, told):
    for path, body in world.shared[told:]:
        checked(clean.request("POST" if path == "/v1/merges" else "PUT", path, json=body))
    return len(world.shared)


def as_new_user(clean, world, service, user, day):
    """One who is told just the events that count up to that day, in order and at once."""
    stored = service.learners.one(user).user
    clean.delete(f"/v1/users/{user}")
    policy = {k: at(33) if k == "deadline" else v for k, v in stored.policy.items()}
    clean.change(f"/v1/users/{user}", policy=policy, **stored.profile)
    own = [e for e in world.events if world.user_now[e["user"]] == user and "undone" not in e]
    own = sorted((e for e in own if e["timestamp"] <= at(day)), key=lambda e: e["timestamp"])
    clean.record_all([event | {"user": user, "id": None} for event in own])


def test_any_mix_of_changes_on_two_processes_reads_as_a_clean_replay(
    fresh_api, service, recall, tmp_path, monkeypatch
):
    sizes = {"LONG_HISTORY_EVENTS": 40, "LAG_EVENTS": 6, "EVENTS_READ": 3, "EVENTS_ADDED": 7}
    for name, value in sizes.items():
        monkeypatch.setattr(saving, name, value)
    # Live item effects come from other users, whom the clean install is not told of.
    monkeypatch.setattr(warming, "note_first_answers", lambda *_: 0)
    with (
        recall.serving("--no-worker") as other_process,
        open_service(None, tmp_path / "clean") as clean_service,
        serving(clean_service) as clean,
    ):
        chance, told = random.Random(service.database.is_sqlite), 0
        world = World([fresh_api, other_process], chance)
        for _ in range(90):
            world.step()
            chance.choice([service.learners.saver.save] * 3 + [lambda: warm_users(service)])()
            if chance.random() < 0.2:
                service.learners._copies.clear()
            told, user, api = tell(clean, world, told), chance.choice(world.users), world.api
            day = chance.choice([LAST_DAY, chance.uniform(0, world.steps / 3)])
            as_new_user(clean, world, service, user, day)
            assert reads(api, user, day) == reads(clean, user, day)
            if day == LAST_DAY:
                assert present_reads(api, user) == present_reads(clean, user)


def test_old_events_that_come_late_do_not_give_back_todays_minutes(api, user):
    last_year = datetime.now(UTC) - timedelta(days=365)
    api.change(f"/v1/users/{user}", policy={"daily_minutes": 5})
    api.record_all([{"user": user, "item": "a", "result": 1, "duration_ms": 60_000}] * 5)
    stamps = [(last_year + timedelta(minutes=n)).isoformat() for n in range(2100)]
    api.record_all([review(user=user) | {"timestamp": stamp} for stamp in stamps])
    assert api.read("/v1/queue", user=user)["minutes_left_today"] == 0


def test_a_past_queue_does_not_change_with_a_later_event(api, user):
    types = ["recall"] * 500 + ["recognition"] * 1000
    api.record_all(
        [review(f"{n % 40}", n / 100, 1, user, quiz_type=t) for n, t in enumerate(types)]
    )
    before = api.read("/v1/queue", user=user, at=at(400))
    api.record(**review("later", 500, user=user))
    assert before["items"]
    assert api.read("/v1/queue", user=user, at=at(400)) == before


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_course_that_is_put_on_one_replica_shows_on_another(fresh_api, database_url, tmp_path):
    course = [{"item": f"word-{n}", "tags": ["course"]} for n in range(3000)]
    fresh_api.change("/v1/users/student", enrolled_tags=["course"])
    with (
        open_service(database_url, tmp_path) as service,
        serving(service) as other,
        ThreadPoolExecutor(1) as pool,
    ):
        putting, made = pool.submit(fresh_api.change, "/v1/items", items=course), 0
        while not putting.done():
            other.record(**review(f"made-{(made := made + 1)}", tags=["other"]))
            other.read("/v1/queue", user="student")
        assert other.read("/v1/queue", user="student")["items"][0]["item"] == "word-0"
        assert other.read("/v1/readiness", user="student", tag="course")["item_count"] == 3000
