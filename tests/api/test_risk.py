"""Who needs help."""

import random

import pytest

from tests.api.test_progress import answer

pytestmark = pytest.mark.parametrize("api", ["sqlite"], indirect=True)


@pytest.fixture
def join(api, user):
    """Puts a pupil with these results in the test's class, on fresh questions unless named."""

    def join(name, results=(), tag="sums", days_ago=1.0, items=None, **more):
        items = items or range(len(results))
        events = [
            answer(f"{user} {name}", f"{user}-{tag}-{item}", days_ago - n / 1e4, result, **more)
            | {"tags": [f"{user} {tag}"]}
            for n, (item, result) in enumerate(zip(items, results, strict=True))
        ]
        api.record_all(events)
        api.change(f"/v1/users/{user} {name}", cohorts=[user])

    return join


def at_risk(api, user, **more):
    members = api.read(f"/v1/cohorts/{user}", **{"risk": "any"} | more)["members"]
    return {member["user"].removeprefix(f"{user} "): member for member in members}


def results(right, count=40):
    return random.Random(right).sample([1] * right + [0] * (count - right), count)


def test_a_whole_class_that_guesses_is_at_risk_and_the_lowest_is_first(api, user, join):
    scores = [20, 10, 14, 18, 12, 16, 11, 19]
    for n, right in enumerate(scores):
        join(n, results(right), choices=4)
    found = [member["concerns"][0] for member in at_risk(api, user).values()]
    assert [(each["risk"], each["value"]) for each in found] == [
        ("struggling", right / 40) for right in sorted(scores)
    ]
    assert found[0]["text"] == "25% right in the last 40 answers"
    page = api.read(f"/v1/cohorts/{user}", risk="struggling", offset=1, limit=2)
    assert ([m["pass_rate"] for m in page["members"]], page["total"]) == ([11 / 40, 12 / 40], 8)


def test_retries_hide_no_trouble_and_first_sights_of_cards_make_none(api, user, join):
    join("retries", [0, 1, 1] * 20, items=[n // 3 for n in range(60)])
    for days_ago, result in ((3, 0), (2, 1)):
        join("cards", [result] * 20, days_ago=days_ago)
    join("unlucky", [0, 1, 0, 1])
    assert [*at_risk(api, user, risk="struggling")] == ["retries"]


def test_being_away_matters_only_with_reviews_due_and_less_than_failing(api, user, join):
    for days_ago in (400, 390, 360, 280, 150, 8):
        join("a rested", [1] * 20, days_ago=days_ago)
    join("b away", [1] * 20, days_ago=60)
    join("z failing", results(5, 20))
    found = at_risk(api, user)
    assert [*found] == ["z failing", "b away"]
    assert "away for 60 days, with 20 reviews due" in str(found["b away"]["concerns"])


def test_a_course_never_opened_is_a_risk_and_one_miss_is_no_topic_to_reteach(api, user, join):
    for name in "abcde":
        join(name, results(18, 20))
    for name in "abc":
        join(name, results(8, 10), "fractions")
    join("a", [0], "latin")
    api.change(f"/v1/users/{user} e", left_tags=[f"{user} fractions"])
    [(name, member)] = at_risk(api, user).items()
    assert (name, member["at_risk"]) == ("d", ["tag_not_started"])
    assert member["concerns"][0]["subject"] == f"{user} fractions"
    tags = api.read(f"/v1/cohorts/{user}")["tags"]
    assert [(each["tag"].split()[1], each["judged"]) for each in tags] == [
        ("fractions", True),
        ("sums", True),
        ("latin", False),
    ]
    work = {"tags": [f"{user} fractions"], "due_at": "2999-01-01T00:00:00Z"}
    api.change(f"/v1/cohorts/{user}/assignments/fractions", **work)
    assert at_risk(api, user)["d"]["at_risk"] == ["tag_not_started"]
