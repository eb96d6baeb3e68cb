"""The queue, the forecast, reminders and readiness tell one story, whatever the settings."""

import uuid
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.service.training.warming import warm_users
from tests.conftest import DATABASES, open_service, shared_server
from tests.support.events import at, days_between, review
from tests.support.running import serving

NOW = 100.2  # days; the learner's day began at 99.8


def soon(**wait):
    return (datetime.now(UTC) + timedelta(**wait)).isoformat()


def put_items(api, names, **settings):
    api.change("/v1/items", items=[{"item": name, **settings} for name in names])


def queued(api, user, days=NOW, **query):
    return api.read("/v1/queue", user=user, at=at(days), limit=1000, **query)


def names(queue):
    return [entry["item"] for entry in queue["items"]]


policies = st.fixed_dictionaries(
    {},
    optional={
        "daily_minutes": st.sampled_from([0.1, 1, 3]),
        "new_per_day": st.sampled_from([0, 2, 20]),
        "deadline": st.sampled_from([at(90), at(101), at(103), at(160)]),
        "quiz_type": st.just("recognition"),
        "target_recall": st.just(0.6),
    },
)
item_settings = st.fixed_dictionaries(
    {"tags": st.sets(st.sampled_from("ab")), "group": st.sampled_from([None, None, "g", "h"])},
    optional={"retired": st.sampled_from([False, False, True])},
)
answers = st.lists(
    st.tuples(st.sampled_from([0, 60, 97, 100.1]), st.sampled_from([0, 1, 1])), max_size=3
)


@st.composite
def learners(draw):
    """Makes a user with some history, in a course whose tags have policies."""
    own, by_tag = draw(policies), {tag: draw(policies) for tag in "ab"}
    course = draw(st.lists(st.tuples(item_settings, answers), min_size=4, max_size=25))

    def make(api):
        user = uuid.uuid4().hex
        for tag, policy in by_tag.items():
            api.change(f"/v1/tags/{user}{tag}", **policy)
        items, events = [], []
        for n, (item, history) in enumerate(course):
            tags, group = [user, *(user + tag for tag in sorted(item["tags"]))], item["group"]
            items.append(
                item | {"item": f"{user}{n}", "tags": tags, "group": group and user + group}
            )
            events += [review(f"{user}{n}", day + n / 1e4, result, user) for day, result in history]
        api.change("/v1/items", items=items)
        api.change(f"/v1/users/{user}", enrolled_tags=[user], policy=own)
        api.record_all(events)
        return user

    return make


@pytest.fixture(scope="module", params=DATABASES)
def api(request, tmp_path_factory):
    """Of its own, since tags get policies."""
    with shared_server(request, tmp_path_factory.mktemp("story")) as client:
        yield client


@given(learners())
def test_todays_forecast_is_the_queue(api, make):
    user = make(api)
    last_moment = 100.79
    for days in (NOW, last_moment):
        items = queued(api, user, days)["items"]
        new = sum(entry["kind"] == "new" for entry in items)
        plain, played = (
            api.read("/v1/forecast", user=user, at=at(days), days=5, plan=plan)["days"][0]
            for plan in (False, True)
        )
        assert plain == played
        assert plain["new_items"] == new
        assert plain["reviews"] >= len(items) - new
    assert plain["reviews"] == len(items) - new
    assert 60 * plain["minutes"] == pytest.approx(sum(entry["seconds"] for entry in items))


@given(learners())
def test_the_queue_agrees_with_recall_and_reminders(api, make):
    user = make(api)
    queue = queued(api, user)
    for entry in queue["items"][:6]:
        asked = {"user": user, "item": entry["item"]}
        assert entry["recall"] == api.read("/v1/recall", at=at(NOW), **asked)["recall"]
        assert entry["due_at"] == api.read("/v1/next-review", **asked)["due_at"]
    cursor = user[:-1].encode().hex()
    listed = api.read("/v1/due", at=at(NOW), cursor=cursor, limit=1)["users"]
    reviews = sum(entry["kind"] != "new" for entry in queue["items"])
    own = [each for each in listed if each["user"] == user]
    new = sum(each["new_count"] for each in own)  # those with a deadline
    assert new <= len(queue["items"]) - reviews
    counts = [(each["count"], each["due_count"]) for each in own]
    assert counts == ([(reviews, queue["due_count"])] if reviews or new else [])


@given(learners())
def test_an_empty_queue_says_when_the_next_item_comes(api, make):
    user, days = make(api), NOW
    for _ in range(40):
        if not (queue := queued(api, user, days))["items"]:
            break
        days += 1e-4
        api.record_all([review(item, days, 1, user) for item in names(queue)])
    assert queue["empty_reason"]
    next_days = days_between(at(0), queue["next_at"]) if queue["next_at"] else 5000
    assert next_days > days
    assert queued(api, user, next_days - 1e-4)["items"] == []
    assert bool(queued(api, user, next_days + 1e-9)["items"]) == bool(queue["next_at"])


@settings(max_examples=15)
@given(learners(), st.data())
def test_a_past_queue_is_what_it_was_and_a_kept_copy_is_as_good_as_a_fresh_one(
    api, replica, make, data
):
    user = make(api)
    before = queued(api, user)
    for step in range(4):
        item, days = f"{user}{data.draw(st.integers(0, 3))}", 101 + step
        change = data.draw(st.sampled_from(["answer", "answer", "undo", "late", "item", "user"]))
        if change == "item":
            replica.change(f"/v1/items/{item}", label=f"label {step}")
            before = queued(api, user)
        elif change == "user":
            replica.change(f"/v1/users/{user}", policy={"new_per_day": step})
            before = queued(api, user)
        else:
            replica.record(**review(item, 100.9 if change == "late" else days, 1, user, id=step))
            if change == "undo":
                replica.undo(user, step)
        kept = queued(api, user, days + 0.5)
    assert kept == queued(replica, user, days + 0.5)
    assert queued(api, user) == before


@pytest.fixture(scope="module")
def replica(api, tmp_path_factory):
    url = api.service.settings.resolved_database_url()
    with (
        open_service(url, tmp_path_factory.mktemp("replica")) as service,
        serving(service) as other,
    ):
        yield other


@pytest.mark.parametrize("cap", [19, 20, 21])
def test_a_tags_own_cap_is_its_own_even_where_it_equals_the_general_one(api, user, cap):
    put_items(api, [f"{user}-old{n:02}" for n in range(30)], tags=[user])
    put_items(api, [f"{user}-own{n:02}" for n in range(30)], tags=[user, f"{user}-own"])
    api.change(f"/v1/tags/{user}-own", new_per_day=cap)
    api.change(f"/v1/users/{user}", enrolled_tags=[user])
    offered = names(queued(api, user))
    assert [sum(kind in item for item in offered) for kind in ("-old", "-own")] == [20, cap]


def test_a_large_group_does_not_starve_other_new_items(api, user):
    put_items(api, [f"{user}-a{n:02}" for n in range(25)], tags=[user], group=user)
    put_items(api, [f"{user}-b", f"{user}-c"], tags=[user])
    api.change(f"/v1/users/{user}", enrolled_tags=[user], policy={"new_per_day": 2})
    assert names(queued(api, user)) == [f"{user}-a00", f"{user}-b"]


def test_a_new_item_and_a_retired_one_show_at_once(api, user):
    api.change(f"/v1/users/{user}", enrolled_tags=[user])
    assert queued(api, user)["empty_reason"] == "no_items"
    api.record(**review(f"{user}-1", user=f"{user}-other", tags=[user]))
    api.record(**review(f"{user}-2", user=user, tags=[user]))
    assert names(queued(api, user)) == [f"{user}-2", f"{user}-1"]
    put_items(api, [f"{user}-1", f"{user}-2"], retired=True)
    assert (names(queued(api, user)), queued(api, user)["due_count"]) == ([], 0)
    api.change(f"/v1/items/{user}-2", retired=False, label="Two")
    assert [entry["label"] for entry in queued(api, user)["items"]] == ["Two"]
    assert api.read("/v1/readiness", user=user, tag=user)["item_count"] == 1


def test_the_forecast_starts_on_last_reviews_when_the_queue_does(api, user):
    policy = {"deadline": at(40), "target_recall": 0.3, "daily_minutes": 1}
    api.change(f"/v1/users/{user}", policy=policy)
    api.record_all([review(f"item-{n}", day, 1, user) for day in (0, 10) for n in range(30)])
    days = api.read("/v1/forecast", user=user, at=at(30), days=14)["days"]
    before = [day["reviews"] for day in days if day["starts_at"] < at(40)]
    assert sum(before) == 30
    days = api.read("/v1/forecast", user=user, at=at(37), days=4)["days"]
    assert days[0]["reviews"] == len(names(queued(api, user, 37))) > 0


def test_a_far_deadline_changes_nothing_on_the_eve_of_a_near_one(api, user):
    near, far, items = f"{user}-near", f"{user}-far", [f"{user}-{n}" for n in range(5)]
    put_items(api, items, tags=[near])
    api.change(f"/v1/items/{items[0]}", tags=[near, far])
    api.change(f"/v1/tags/{near}", deadline=at(40), daily_minutes=30)
    api.record_all([review(item, day, 1, user) for day in (0, 2, 9, 20) for item in items[1:]])
    api.record(**review(items[0], 21, 1, user))
    order = names(queued(api, user, 39))
    api.change(f"/v1/tags/{far}", deadline=at(400))
    warm_users(api.service)
    assert names(queued(api, user, 39)) == order
    assert order[0] == items[0]


def test_a_spent_budget_is_named_and_brings_no_reminder(api, user):
    api.change(f"/v1/users/{user}", policy={"daily_minutes": 1})
    api.record_all([review(f"item-{n}", 0, 1, user) for n in range(20)])
    api.record(**review("item-0", 100, 1, user, duration_ms=60_000))
    queue = queued(api, user)
    assert (queue["empty_reason"], queue["due_count"]) == ("budget_spent", 19)
    assert (
        queue["next_at"] == api.read("/v1/forecast", user=user, at=at(NOW))["days"][1]["starts_at"]
    )


@pytest.fixture
def candidate(api, user):
    """A learner with 120 shaky items."""
    items = [f"{user}-{n}" for n in range(120)]
    put_items(api, items, tags=[user])
    api.record_all(
        [
            {
                "user": user,
                "item": item,
                "result": n % 3 and 1,
                "timestamp": soon(days=-day, seconds=n),
            }
            for day in (300, 299)
            for n, item in enumerate(items)
        ]
    )
    return user


def test_a_plan_fits_in_the_time_before_the_exam(api, candidate):
    found = api.read("/v1/readiness", user=candidate, tag=candidate, at=soon(minutes=1))
    assert 0 < found["plan_minutes"] <= 1
    assert 0 < found["with_plan"]["value"] - found["without_study"]["value"] < 0.05


def test_a_plan_holds_still_and_more_time_never_scores_less(api, candidate):
    date, scores = soon(days=10), []
    for minutes in (1, 3, 10, 30, 600):
        api.change(f"/v1/users/{candidate}", policy={"daily_minutes": minutes, "deadline": date})
        once, again = (api.read("/v1/readiness", user=candidate, tag=candidate) for _ in range(2))
        scores.append(once["with_plan"]["value"])
        assert again["with_plan"]["value"] == pytest.approx(scores[-1], abs=0.001)
    assert scores[0] > once["without_study"]["value"]
    assert all(more > less - 0.001 for less, more in pairwise(scores))  # luck, if plans are alike


def test_a_cohort_does_not_divide_the_doubt_that_it_shares(api, user):
    for n in range(30):
        api.change(f"/v1/users/{user}-{n}", cohorts=[user])
    query = {"item": [f"question-{n}" for n in range(200)]}
    one, whole = (
        api.read("/v1/readiness", **query, **who)["without_study"]
        for who in ({"user": f"{user}-0"}, {"cohort": user})
    )
    assert 0.8 < (whole["high"] - whole["low"]) / (one["high"] - one["low"]) < 1


def test_clearing_the_dials_clears_the_mode_that_they_chose(api, user):
    def mode(**policy):
        return api.change(f"/v1/users/{user}", policy=policy)["policy"]["mode"]

    assert [mode(target_recall=0.8), mode(minute_price_days=50)] == ["target", "efficient"]
    assert mode(target_recall=None, minute_price_days=None) == "target"
    assert [mode(minute_price_days=50), mode(target_recall=0.8)] == ["efficient", "target"]
    assert mode(target_recall=None) == "efficient"
    assert [mode(mode="efficient"), mode(minute_price_days=None)] == ["efficient"] * 2


def test_repeated_tags_all_count(api, user):
    api.record_all([review(f"{user}-{tag}", user=user, tags=[user + tag]) for tag in "abc"])
    both = [f"{user}a", f"{user}b"]
    assert sorted(names(queued(api, user, tag=both))) == [f"{user}-a", f"{user}-b"]
    assert api.read("/v1/forecast", user=user, tag=both)["overdue"] == 2
    assert api.read("/v1/readiness", user=user, tag=both)["item_count"] == 2


def test_on_every_route_a_repeated_parameter_is_a_list_or_is_refused(api):
    for path, operations in api.read("/openapi.json")["paths"].items():
        for method, operation in operations.items():
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query" and parameter["schema"].get("type") != "array":
                    response = api.request(method, path, params={parameter["name"]: ["1", "2"]})
                    assert (
                        response.json()["detail"] == f"{parameter['name']}: must be given only once"
                    )


@settings(max_examples=15)
@given(learners())
def test_a_queue_asked_for_again_within_the_minute_is_as_good_as_a_fresh_one(api, replica, make):
    user, second = make(api), 1 / 86_400
    api.record(**review(f"{user}0", NOW - 590 * second, 0, user))  # its retry is due 10 s after NOW
    for days in (NOW + second, NOW + 5 * second, NOW + 20 * second):
        queued(replica, user, days + 1)
        assert queued(api, user, days) == queued(replica, user, days)
