import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.events import at, review
from tests.support.running import Api


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def answer(user, item, days_ago, result=1, **more):
    return {"user": user, "item": item, "timestamp": ago(days_ago), "result": result, **more}


def names(memories):
    return [memory["item"] for memory in memories]


def test_memories_give_recall_and_sort_by_it_across_pages(api, user):
    tag, items = f"{user}-odd", [f"{user}-{n}" for n in range(7)]
    api.record_all(
        [
            review(item, (3 * n) % 7, n % 3 / 2, user, tags=[tag] * (n % 2))
            for n, item in enumerate(items)
        ]
    )
    api.change(f"/v1/items/{items[0]}", retired=True)
    asked = {"user": user, "at": at(9)}
    recall = {item: api.read("/v1/recall", item=item, **asked)["recall"] for item in items}
    weakest, cursor = [], 0
    while cursor is not None:
        page = api.read("/v1/memories", sort="weakest", limit=3, cursor=cursor, **asked)
        weakest, cursor = weakest + page["memories"], page["next_cursor"]
    assert {m["item"]: m["recall"] for m in weakest} == pytest.approx(recall)
    in_order = sorted(items[1:], key=recall.get)
    assert names(weakest) == [*in_order, items[0]]
    assert weakest[-1]["retired"]
    assert names(api.read("/v1/memories", sort="strongest", **asked)["memories"])[0] == in_order[-1]
    first = api.read("/v1/memories", user=user, tag=tag, limit=2)
    rest = api.read("/v1/memories", user=user, tag=tag, cursor=first["next_cursor"])
    assert (names(first["memories"] + rest["memories"]), first["total"]) == (items[1::2], 3)


def test_readiness_of_a_user_alone_covers_what_their_queue_could_offer(api, user):
    assert api.get("/v1/readiness", params={"user": user}).status_code == 404
    met, new, retired, suspended = items = [f"{user}-{n}" for n in range(4)]
    api.change(f"/v1/items/{new}", tags=[user])
    api.change(f"/v1/users/{user}", enrolled_tags=[user])
    api.record_all([review(item, user=user) for item in items if item != new])
    api.record(user=user, item=suspended, action="suspend")
    api.change(f"/v1/items/{retired}", retired=True)
    asked = {"user": user, "at": at(3000), "plan": False}
    assert api.read("/v1/readiness", **asked) == api.read("/v1/readiness", item=[met, new], **asked)


def test_activity_follows_the_users_own_days(api, user):
    api.change(f"/v1/users/{user}", timezone="Asia/Tokyo")  # a day ends at 19:00 UTC
    api.record_all(
        [
            review("a", 0, 1, user, duration_ms=30_000),
            review("b", 0.4, 0, user, duration_ms=3_600_000),
            review("a", 0.45, 1, user),
            {"user": user, "item": "c", "timestamp": at(2), "quiz_type": "study"},
            {"user": user, "item": "c", "timestamp": at(3), "action": "suspend"},
            review("a", 3, 1, user, id="undone"),
            review("a", 4, 1, user),
            review("a", 5, 0.5, user),
        ]
    )
    api.undo(user, "undone")
    found = api.read("/v1/activity", user=user, at=at(6))
    days = [(day["reviews"], day["studies"], day["pass_rate"]) for day in found["days"]]
    rest = [(0, 1, None), (0, 0, None), (1, 0, 1), (1, 0, 0.5), (0, 0, None)]
    assert days == [(2, 0, 0.5), (1, 0, 1), *rest]
    assert (found["days"][0]["date"], found["days"][0]["minutes"]) == ("2025-03-01", 2.5)
    assert (found["streak"], found["longest_streak"]) == (2, 3)
    later = api.read("/v1/activity", user=user, at=at(7), days=2)
    assert (len(later["days"]), later["streak"], later["longest_streak"]) == (2, 0, 3)
    assert api.read("/v1/activity", user=f"{user}-new")["streak"] == 0


def test_a_lessons_mastery_is_its_mean_recall_with_unseen_cards_and_it_fades(fresh_api):
    api, cards = fresh_api, [f"card {n}" for n in range(20)]
    api.change("/v1/items", items=[{"item": card, "tags": ["t"]} for card in cards])

    def mastery_after(user, seen, days_ago):
        api.record_all(
            [answer(user, card, days_ago + 0.01, 0) for card in seen]
            + [answer(user, card, days_ago + 0.005 * n, 1) for n in (1, 0) for card in seen]
        )
        return api.read(f"/v1/users/{user}")["mastery"]["t"]

    half, recall = (
        mastery_after("half", cards[:10], 0.1),
        api.read("/v1/recall", user="half", tag="t"),
    )
    assert half["low"] < half["value"] == pytest.approx(recall["recall"], abs=1e-3)
    assert not half["mastered"]
    assert mastery_after("all", cards, 0.01)["mastered"]
    assert not mastery_after("away", cards, 1100)["mastered"]


def test_a_class_shows_who_is_at_risk_and_why(fresh_api):
    api, chance = fresh_api, random.Random(0)

    def work(user, count=40, days_ago=1.0, good=(0.8, 0.8)):
        return [
            answer(user, f"q{n}", days_ago - n / 1e3, int(chance.random() < good[n % 2]))
            | {"tags": [["sums", "fractions"][n % 2]]}
            for n in range(count)
        ]

    events = [event for n in range(6) for event in work(f"steady-{n}")]
    events += (
        work("away", days_ago=8, good=(1, 1)) + work("slow", 10) + work("weak", good=(0.9, 0.1))
    )
    events += work("backlog", days_ago=90) + work("backlog", 1)
    api.record_all(events)
    for user in {event["user"] for event in events} | {"absent"}:
        api.change(f"/v1/users/{user}", cohorts=["7/b"])
    api.change("/v1/items/q39", retired=True)

    found = api.read("/v1/cohorts/7%2Fb")
    members = {member["user"]: member for member in found["members"]}
    risks = {user: member["at_risk"] for user, member in members.items() if member["at_risk"]}
    assert "inactive" in risks.pop("away")
    assert "falling_behind" in risks.pop("backlog")  # and perhaps weak, having forgotten much
    assert risks == {
        "absent": ["not_started"],
        "slow": ["falling_behind"],
        "weak": ["struggling", "weak_on_tag"],
    }
    assert members["weak"]["weak_tags"] == ["fractions"]
    last = found["members"][-1]
    assert (last["user"], last["mean_recall"], last["mastery"]) == ("absent", None, {})
    forgotten = members["backlog"]["weak_tags"]
    assert {t["tag"]: (t["users"], t["weak"] - (t["tag"] in forgotten)) for t in found["tags"]} == {
        "fractions": (10, 1),
        "sums": (10, 0),
    }
    for user in ("backlog", "weak"):
        member, asked = members[user], {"user": user, "at": found["at"]}
        recall = [
            m["recall"] for m in api.read("/v1/memories", **asked)["memories"] if not m["retired"]
        ]
        assert (member["items_seen"], member["items_known"]) == (39, pytest.approx(sum(recall)))
        assert member["overdue"] == api.read("/v1/queue", **asked)["due_count"]
        for tag, own in api.read(f"/v1/users/{user}")["mastery"].items():
            assert member["mastery"][tag] == pytest.approx(own, abs=1e-3)
        sums = api.read("/v1/memories", **asked, tag="sums")["memories"]
        sums = [m["recall"] for m in sums if m["in_study"]]
        assert member["tag_recall"]["sums"] == pytest.approx(sum(sums) / len(sums))
    for tag in found["tags"]:
        own = [m["tag_recall"][tag["tag"]] for m in found["members"] if m["items_seen"]]
        assert tag["mean_recall"] == pytest.approx(sum(own) / 10)
    assert [t["tag"] for t in api.read("/v1/cohorts/7%2Fb", tag="sums")["tags"]] == ["sums"]
    assert api.get("/v1/cohorts/7c").status_code == 404
    api.change("/v1/users/absent", cohorts=["7c"])
    assert api.read("/v1/cohorts/7c")["members"][0]["at_risk"] == ["not_started"]


def test_leaving_a_course_takes_its_items_out_until_it_is_taken_again(fresh_api):
    api = fresh_api
    tags = {"fr": ["french"], "both": ["french", "latin"], "la": ["latin"]}
    api.record_all([review(item, tags=own) for item, own in tags.items()])
    api.change("/v1/items/fr-new", tags=["french"])
    api.change("/v1/users/u", enrolled_tags=["french", "latin"])

    def offered():
        queue = api.read("/v1/queue", user="u")
        [reminder] = api.read("/v1/due")["users"]
        assert reminder["due_count"] == queue["due_count"]
        assert api.read("/v1/forecast", user="u")["overdue"] == queue["due_count"]
        assert api.read("/v1/readiness", user="u")["item_count"] == len(queue["items"])
        return set(names(queue["items"]))

    assert api.change("/v1/users/u", left_tags=["french"])["enrolled_tags"] == ["latin"]
    assert offered() == {"both", "la"}
    assert api.change("/v1/users/u", enrolled_tags=["french"])["left_tags"] == []
    assert offered() == {"fr", "fr-new", "both", "la"}
    both = {"enrolled_tags": ["latin"], "left_tags": ["latin"]}
    assert api.put("/v1/users/u", json=both).status_code == 422
    with Api(api.port, api.post("/v1/tokens", json={"user": "u"}).json()["token"]) as learner:
        assert learner.put("/v1/users/u", json={"left_tags": []}).status_code == 403


def test_a_setting_that_names_nothing_is_stored_with_a_warning(fresh_api):
    api = fresh_api
    api.record(**review(tags=["French"], quiz_type="typed"))
    changed = api.change(
        "/v1/users/v", enrolled_tags=["frnch", "French"], policy={"quiz_type": "typd"}
    )
    assert changed["enrolled_tags"] == ["frnch", "French"]
    assert changed["warnings"] == [
        "policy.quiz_type: neither the model nor recent reviews have the type 'typd'",
        "enrolled_tags: no item has the tag 'frnch'; did you mean 'French'?",
    ]
    assert len(api.change("/v1/tags/german", quiz_type="typd")["warnings"]) == 2
    assert api.change("/v1/policy", deadline=at())["warnings"] == ["deadline: has already passed"]
    assert "typd" in api.change("/v1/policy", quiz_type="typd")["warnings"][0]
    for quiz_type in ("typed", "recall", "recognition", None):
        assert "warnings" not in api.change("/v1/tags/French", quiz_type=quiz_type)
