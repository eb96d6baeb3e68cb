import pytest

from app.service.training.warming import warm_users
from tests.support.events import at, review


def queued(api, user, days, **query):
    return api.read("/v1/queue", user=user, at=at(days), **query)["items"]


def names(entries):
    return [entry["item"] for entry in entries]


def learn(api, user, items, **more):
    api.record_all([review(item, n / 10_000, 1, user, **more) for n, item in enumerate(items)])


def test_the_queue_holds_what_is_due_and_agrees_with_the_other_routes(api, user):
    learn(api, user, "abc")
    api.record(**review("c", 99.99, 1, user))
    entries = queued(api, user, 100)
    assert sorted(names(entries)) == ["a", "b"]
    for entry in entries:
        asked = {"user": user, "item": entry["item"]}
        assert entry["recall"] == api.read("/v1/recall", at=at(100), **asked)["recall"]
        assert entry["due_at"] == api.read("/v1/next-review", **asked)["due_at"]
    assert sorted(names(queued(api, user, 90))) == ["a", "b", "c"]  # as things stood then
    assert queued(api, user, -1) == queued(api, f"{user}-unknown", 0) == []


def test_a_miss_comes_back_first_in_the_same_sitting(api, user):
    learn(api, user, "abc")
    api.record(**review("b", 100, 0, user))
    first = queued(api, user, 100 + 11 / 1440)[0]
    assert (first["item"], first["kind"]) == ("b", "retry")


def test_suspended_items_stay_out_and_rescheduled_ones_come_when_told(api, user):
    learn(api, user, "ab")
    api.record(user=user, item="a", action="suspend", timestamp=at(1))
    api.record(user=user, item="b", action="reschedule", due_at=at(200), timestamp=at(1))
    assert [names(queued(api, user, days)) for days in (199, 200)] == [[], ["b"]]


def test_ahead_offers_items_only_when_none_is_due(api, user):
    learn(api, user, "ab")
    assert queued(api, user, 0.01) == []
    assert {entry["kind"] for entry in queued(api, user, 0.01, ahead=True)} == {"ahead"}
    api.record(**review("a", 0.02, 0, user))
    assert names(queued(api, user, 0.03, ahead=True)) == ["a"]


def test_the_tag_filter_follows_a_change_at_once(api, user):
    one, other = f"{user}-1", f"{user}-2"
    learn(api, user, [one], tags=[user])
    learn(api, user, [other])
    assert names(queued(api, user, 100, tag=user)) == [one]
    api.change(f"/v1/items/{one}", tags=[])
    api.change(f"/v1/items/{other}", tags=[user])
    assert names(queued(api, user, 100, tag=user)) == [other]


def test_minutes_are_counted_at_the_users_own_pace_and_the_budget_is_used_up(api, user):
    learn(api, user, [f"item-{n}" for n in range(60)], duration_ms=30_000)
    entries = queued(api, user, 100, minutes=5, limit=100)
    assert 4 * 60 < sum(entry["seconds"] for entry in entries) <= 5 * 60
    assert len(entries) <= 10
    assert len(queued(api, user, 100, limit=3)) == 3

    api.change(f"/v1/users/{user}", policy={"daily_minutes": 5})
    api.record_all([review(f"item-{n}", 100, 1, user, duration_ms=60_000) for n in range(5)])
    assert api.read("/v1/queue", user=user, at=at(100.1))["minutes_left_today"] == 0
    assert queued(api, user, 100.1) == []
    assert queued(api, user, 101)


def test_new_items_come_only_from_enrolled_tags_up_to_the_days_cap(api, user):
    course = [f"{user}-{n}" for n in range(5)]
    for item in course:
        api.change(f"/v1/items/{item}", tags=[user])
    assert queued(api, user, 0) == []
    api.change(f"/v1/users/{user}", enrolled_tags=[user], policy={"new_per_day": 2})
    entries = queued(api, user, 0)
    assert [(e["item"], e["kind"], e["quiz_type"]) for e in entries] == [
        (item, "new", "study") for item in course[:2]
    ]
    api.record(**review(course[0], 0, 1, user))
    assert names(queued(api, user, 0.001)) == [course[1]]
    assert [e["item"] for e in queued(api, user, 1) if e["kind"] == "new"] == course[1:3]


def test_siblings_wait_for_another_day(api, user):
    pair = [f"{user}-front", f"{user}-back"]
    for item in pair:
        api.change(f"/v1/items/{item}", group=user)
    learn(api, user, pair)
    [first] = names(queued(api, user, 100))
    days = api.read("/v1/forecast", user=user, at=at(100), days=3)["days"]
    assert [day["reviews"] for day in days] == [1, 1, 0]
    api.record(**review(first, 100, 1, user))
    assert queued(api, user, 100.01) == []
    assert {*pair} - {first} <= {*names(queued(api, user, 101))}


def test_a_weak_memory_is_offered_an_easier_quiz_than_a_strong_one(api, user):
    api.record_all([review("strong", days, 1, user) for days in (0, 2, 8, 30, 100)])
    api.record_all([review("weak", days, 0, user) for days in (0, 1, 2, 3)])
    api.record(user=user, item="strong", action="reschedule", due_at=at(101), timestamp=at(100))
    entries = queued(api, user, 101, quiz_type=["recall", "recognition"])
    assert {e["item"]: e["quiz_type"] for e in entries} == {
        "strong": "recall",
        "weak": "recognition",
    }


def test_users_with_reviews_waiting_are_listed_by_cursor(fresh_api):
    for count, user in enumerate(["é/1", "b", "c", "d"], start=1):
        learn(fresh_api, user, "wxyz"[:count])
    fresh_api.record(**review("other", 99.999, 1, "d"))
    fresh_api.change("/v1/users/c", timezone="Asia/Tokyo")

    def listed(**query):
        found, cursor = [], {}
        while True:
            page = fresh_api.read("/v1/due", at=at(100), limit=1, **query, **cursor)
            found += [(u["user"], u["count"], u["timezone"]) for u in page["users"]]
            if not page["next_cursor"]:
                return found
            cursor = {"cursor": page["next_cursor"]}

    assert [user for user, _, _ in listed()] == ["b", "c", "d", "é/1"]
    assert listed(min_count=3) == [("c", 3, "Asia/Tokyo"), ("d", 4, "UTC")]
    assert listed(active_since=at(50)) == [("d", 4, "UTC")]


@pytest.mark.parametrize(
    ("route", "query", "field"),
    [
        ("queue", {"limit": 0}, "limit"),
        ("queue", {"minutes": "nan"}, "minutes"),
        ("queue", {"at": "9999-12-31T23:00:00Z"}, "at"),
        ("forecast", {"days": 367}, "days"),
        ("curve", {"item": "a", "from": at(2), "to": at(1)}, "to"),
        ("preview", {"item": "a", "quiz_type": "study"}, "quiz_type"),
        ("readiness", {"item": "a", "tag": "t"}, "tag"),
        ("readiness", {"item": "a", "cohort": "c"}, "user"),
        ("readiness", {"item": "a", "at": "2999-01-01T00:00:00Z", "plan": True}, "plan"),
        ("due", {"cursor": "00"}, "cursor"),
    ],
)
def test_bad_questions_name_the_field(api, user, route, query, field):
    response = api.get(f"/v1/{route}", params=query if route == "due" else {"user": user, **query})
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)


def test_a_backlog_starts_with_what_has_faded_most(api, user):
    api.record_all([review("firm", days, 1, user) for days in (0, 2, 8, 30, 90)])
    api.record(**review("faded", 91, 1, user))
    api.record(user=user, item="firm", action="reschedule", due_at=at(92), timestamp=at(91))
    assert names(queued(api, user, 150)) == ["faded", "firm"]


def test_last_reviews_that_would_overflow_the_eve_are_brought_forward(api, user):
    api.change(f"/v1/users/{user}", policy={"deadline": at(40), "target_recall": 0.3})
    api.record_all([review(f"item-{n}", day, 1, user) for day in (0, 10) for n in range(30)])
    assert queued(api, user, 37) == []
    api.change(f"/v1/users/{user}", policy={"daily_minutes": 1})
    assert queued(api, user, 20) == []
    assert 45 < sum(entry["seconds"] for entry in queued(api, user, 37)) <= 60


def test_on_the_eve_the_budget_is_filled_even_with_items_that_are_not_due(api, user):
    policy = {"deadline": at(40), "min_interval_days": 100, "daily_minutes": 5}
    api.change(f"/v1/users/{user}", policy=policy)
    learn(api, user, "ab")
    assert [len(queued(api, user, day)) for day in (38, 39, 41)] == [0, 2, 0]


def test_the_spread_is_the_same_for_any_user_and_order_of_posting(api, user):
    history = [(f"{user}-{n}", day + n / 5000) for day in (0, 3, 12) for n in range(6)]
    api.record_all([review(item, day, 1, user) for item, day in reversed(history)])
    for item, day in history:
        api.record(**review(item, day, 1, f"{user}-twin"))
    first, twin = (
        api.read("/v1/memories", user=u, at=at(20))["memories"] for u in (user, f"{user}-twin")
    )
    assert first == twin
    assert "spread" in {memory["reason"] for memory in first}


def enrol(api, user, count, **policy):
    api.change("/v1/items", items=[{"item": f"{user}-{n}", "tags": [user]} for n in range(count)])
    api.change(f"/v1/users/{user}", enrolled_tags=[user], policy=policy)


def kinds(entries):
    return [entry["kind"] for entry in entries]


def test_a_new_learner_gets_their_due_reviews_before_more_new_items(api, user):
    enrol(api, user, 50)
    learn(api, user, names(queued(api, user, 0)))
    assert kinds(queued(api, user, 14, limit=100)) == ["review"] * 20 + ["new"] * 20


def study_for_months(api, user):
    """Twenty more items a day. One answer in seven is a miss, which is put right."""
    events = []
    for n in range(200):
        for nth, day in enumerate(n // 20 + n / 1e4 + wait for wait in (0, 1, 3, 6, 12)):
            if (n + 3 * nth) % 7 == 0:
                events.append(review(f"old-{n}", day - 0.01, 0, user))
            events.append(review(f"old-{n}", day, 1, user))
    api.record_all(events)


def test_new_items_pass_reviews_that_can_wait(api, user):
    enrol(api, user, 20, daily_minutes=600)  # so that there is no backlog
    study_for_months(api, user)
    order = kinds(queued(api, user, 200, limit=1000))
    assert order.count("new") == 20
    assert order[0] == order[-1] == "review"


def test_new_items_do_not_pass_the_first_review_of_what_was_begun(api, user):
    enrol(api, user, 20, daily_minutes=600)
    study_for_months(api, user)
    api.record_all([review(f"begun-{n}", 30 + n / 1e3, 1, user) for n in range(20)])
    entries = queued(api, user, 40, limit=1000)
    begun = [n for n, entry in enumerate(entries) if entry["item"].startswith("begun")]
    assert len(begun) > 10
    assert max(begun) < kinds(entries).index("new")


def test_a_backlog_holds_new_items_back_and_takes_as_long_as_was_said(api, user):
    enrol(api, user, 20)
    api.record_all([review(f"old-{n}", n // 20 + n / 1e4, 1, user) for n in range(120)])
    queue = api.read("/v1/queue", user=user, at=at(200), limit=1000)
    assert kinds(queue["items"]) == ["review"] * 120
    seconds = sum(entry["seconds"] for entry in queue["items"])
    assert queue["backlog_days"] == -(-seconds // (20 * 8))  # they gave 20 passes a day

    api.change(f"/v1/users/{user}", policy={"daily_minutes": 5})
    days = api.read("/v1/forecast", user=user, at=at(200))["days"]
    said = api.read("/v1/queue", user=user, at=at(200))["backlog_days"]
    assert said == pytest.approx(sum(day["reviews"] > 0 for day in days), abs=1)
    assert api.read("/v1/queue", user=user, at=at(0.5))["backlog_days"] == 0


def test_a_leech_rests_and_comes_back_flagged(api, user):
    api.record_all([review("leech", n / 144, 0, user) for n in range(30)])
    api.record(**review("plain", 0.3, 0, user))
    memories = api.read("/v1/memories", user=user)["memories"]
    assert {m["item"]: (m["leech"], m["reason"]) for m in memories} == {
        "leech": (True, "resting"),
        "plain": (False, "retry"),
    }
    assert names(queued(api, user, 0.301, ahead=True)) == names(queued(api, user, 20)) == ["plain"]
    assert {e["item"]: e["leech"] for e in queued(api, user, 31)} == {"leech": True, "plain": False}


def test_only_quiz_types_in_use_are_suggested(api, user):
    api.record_all([review(f"item-{n}", n / 100, n % 2, user, quiz_type="typed") for n in range(8)])
    assert {entry["quiz_type"] for entry in queued(api, user, 100)} == {"typed"}


@pytest.mark.parametrize(
    ("count", "policy", "met"),
    [(200, {"daily_minutes": 10}, 200), (300, {}, 300), (200, {"new_per_day": 5}, 70)],
)
def test_every_item_is_met_before_a_deadline_unless_a_cap_was_set(api, user, count, policy, met):
    enrol(api, user, count, deadline=at(13.5), **policy)
    days = api.read("/v1/forecast", user=user, at=at(0), days=14, plan=True)["days"]
    assert sum(day["new_items"] for day in days) == met
    assert met < count or days[-1]["new_items"] == 0
    assert max(day["minutes"] for day in days) <= policy.get("daily_minutes", 60)


@pytest.mark.parametrize("size", [2, 4, 7])
def test_siblings_are_all_met_before_a_deadline_too(api, user, size):
    enrol(api, user, 240, deadline=at(7.5))
    groups = [{"item": f"{user}-{n}", "group": f"{user}-{n // size}"} for n in range(240)]
    api.change("/v1/items", items=groups)
    days = api.read("/v1/forecast", user=user, at=at(0), days=8, plan=True)["days"]
    assert sum(day["new_items"] for day in days) == 240


def test_a_deadline_just_after_another_gets_its_items_met_too(fresh_api, service):
    items = [{"item": f"{tag}-{n}", "tags": [tag]} for tag in "ab" for n in range(100)]
    fresh_api.change("/v1/items", items=items)
    fresh_api.change("/v1/users/u", enrolled_tags=["a", "b"], policy={"daily_minutes": 10})
    for tag, day in ("a", 13.2), ("b", 13.7):
        fresh_api.change(f"/v1/tags/{tag}", deadline=at(day))
    warm_users(service)
    days = fresh_api.read("/v1/forecast", user="u", at=at(0), days=14, plan=True)["days"]
    assert sum(day["new_items"] for day in days) == 200


def test_what_is_safe_for_a_deadline_leaves_the_budget_to_other_reviews(fresh_api, service):
    known = [review(n, day, tags=["exam"]) for day in (0, 3, 10, 30, 90) for n in range(30)]
    fresh_api.record_all([*known, review("other", 80)])
    fresh_api.change("/v1/users/u", policy={"daily_minutes": 1})
    fresh_api.change("/v1/tags/exam", deadline=at(100))
    warm_users(service)
    assert kinds(queued(fresh_api, "u", 95))[:2] == ["review", "ahead"]


def test_a_miss_that_was_never_retried_comes_first_the_next_day(api, user):
    learn(api, user, [f"old-{n}" for n in range(60)])
    api.record_all([review("old-0", 40 + n / 100, 0, user) for n in range(3)])
    assert names(queued(api, user, 41))[0] == "old-0"


def test_a_short_first_day_does_not_make_a_backlog_of_one_review(api, user):
    api.record(**review(user=user, duration_ms=1500))
    assert api.read("/v1/queue", user=user, at=at(5))["backlog_days"] == 1


def test_a_leech_rests_though_it_is_shown_after_each_miss_until_it_is_studied_later(api, user):
    def study(day):
        return api.record(user=user, item="a", quiz_type="study", timestamp=at(day))["reason"]

    for n in range(8):
        api.record(**review("a", n / 144, 0, user))
        reason = study(n / 144 + 1e-4)
    assert reason == "resting" != study(0.5)


def test_a_tags_quiz_type_is_suggested_for_its_items_alone(fresh_api, service):
    fresh_api.record_all([review(tag, result=0, tags=[tag], quiz_type="typed") for tag in "ab"])
    fresh_api.change("/v1/tags/b", quiz_type="recognition")
    warm_users(service)
    suggested = {entry["item"]: entry["quiz_type"] for entry in queued(fresh_api, "u", 50)}
    assert suggested == {"a": "typed", "b": "recognition"}


def test_an_unseen_sibling_is_given_as_the_reason(api, user):
    enrol(api, user, 2)
    api.change("/v1/items", items=[{"item": f"{user}-{n}", "group": user} for n in range(2)])
    learn(api, user, [f"{user}-0"])
    assert api.read("/v1/queue", user=user, at=at(0.01))["empty_reason"] == "siblings_wait"


@pytest.mark.parametrize("by_events", [False, True])
def test_new_items_come_in_the_order_that_they_were_given(api, user, by_events):
    course = [f"{user}-{name}" for name in ("one", "two", "three", "four", "10", "9")]
    if by_events:
        api.record_all([review(item, user=f"{user}-first", tags=[user]) for item in course])
    else:
        api.change("/v1/items", items=[{"item": item, "tags": [user]} for item in course])
    api.change(f"/v1/users/{user}", enrolled_tags=[user])
    assert names(queued(api, user, 0)) == course


def study(api, user, items, day=0):
    events = [{"item": item, "timestamp": at(day + n / 1e4)} for n, item in enumerate(items)]
    api.record_all([{**event, "user": user, "quiz_type": "study"} for event in events])


def test_study_is_suggested_only_for_new_items_and_only_if_the_app_can_show_it(api, user):
    enrol(api, user, 2)
    api.record(**review(f"{user}-0", 0, 0, user))

    def suggested(*listed):
        return [entry["quiz_type"] for entry in queued(api, user, 5, quiz_type=listed)]

    assert suggested("study", "typed") == ["typed", "study"]
    assert suggested("typed", "recognition") == ["recognition", "recognition"]
    assert suggested("study") == ["study", "study"]


def test_a_first_sitting_goes_on_to_test_what_it_has_shown(api, user):
    enrol(api, user, 30)
    first = names(queued(api, user, 0))
    study(api, user, first[:5])
    assert names(queued(api, user, 0.001)) == first[5:] + first[:5]
    study(api, user, first[5:], 0.001)
    tests = queued(api, user, 0.003)
    assert {(e["kind"], e["quiz_type"]) for e in tests} == {("review", "recall")}
    assert sorted(names(tests)) == sorted(first)
    assert queued(api, user, 0.003, quiz_type="study") == []
    api.record_all([review(item, 0.003, 1, user) for item in first[1:]])
    study(api, user, first[:1], 0.003)  # an app that never tests is not sent round in circles
    assert queued(api, user, 0.004) == []


def test_long_questions_count_in_full_but_walking_away_does_not(api, user):
    learn(api, user, [f"item-{n}" for n in range(20)], duration_ms=300_000)
    assert len(queued(api, user, 20, minutes=30)) in (4, 5)
    quick = f"{user}-quick"
    learn(api, quick, [f"item-{n}" for n in range(20)], duration_ms=5000)
    api.record(**review("item-0", 1, 1, quick, duration_ms=3_600_000))
    assert max(entry["seconds"] for entry in queued(api, quick, 20)) < 20
