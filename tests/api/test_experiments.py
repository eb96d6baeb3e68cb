import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from app.service.admin.exporting import export_events
from app.service.admin.verify import verify
from tests.support.events import at, read_rows, review

PATH = "/v1/experiments/trial"
ARMS = {"present": {"external": True}, "ours": {"policy": {}}}
TARGETS = {"low": {"policy": {"target_recall": 0.7}}, "high": {"policy": {"target_recall": 0.95}}}
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)


def names(count, prefix="u"):
    return [f"{prefix}{n}" for n in range(count)]


def arms_of(api, users, experiment="trial"):
    return {user: api.read(f"/v1/users/{user}")["experiments"].get(experiment) for user in users}


def seen(api, users, items="a"):
    api.record_all([review(item, day, user=u) for u in users for item in items for day in (0, 3)])


def due(api, user):
    return api.read("/v1/next-review", user=user, item="a")["due_at"]


def probe(api, user="u", **more):
    return api.read("/v1/probe", user=user, **more)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def test_users_keep_their_arm_and_later_ones_get_one(fresh_api):
    api, early, late = fresh_api, names(30), names(200, "late")
    seen(api, early[:15])
    api.change(PATH, arms=ARMS)
    seen(api, early[15:])
    before = arms_of(api, early)
    assert {*[*before.values()][:15]} == {*[*before.values()][15:]} == {*ARMS}

    api.delete("/v1/users/u0")
    assert sum(arm["users"] for arm in api.read(PATH)["arms"].values()) == 29
    seen(api, ["u0"])
    api.change(PATH, arms=ARMS | {"ours": {"policy": {}, "share": 0.9}})
    assert arms_of(api, early) == before
    seen(api, late)
    [listed] = api.read("/v1/experiments")["experiments"]
    assert 165 < listed["arms"]["ours"]["users"] - Counter(before.values())["ours"] < 195


@on_sqlite
def test_a_change_keeps_what_it_does_not_send(fresh_api):
    assert fresh_api.put(PATH, json={"cohort": "7b"}).json()["errors"][0]["field"] == "arms"
    uneven = ARMS | {"ours": {"policy": {}, "share": 0.9}}
    started = fresh_api.change(PATH, arms=uneven, cohort="7b", probes_per_day=5)
    assert started.pop("warnings") == ["cohort: no user is in '7b' yet"]
    assert fresh_api.change(PATH, arms=ARMS) == started
    assert fresh_api.change(PATH, probes_per_day=1) == started | {"probes_per_day": 1}
    assert fresh_api.put(PATH, json={"cohort": None}).status_code == 409


def test_an_arms_policy_sets_due_times_until_the_experiment_ends(fresh_api, service):
    api, users = fresh_api, names(12)
    expected = {}
    for arm, settings in TARGETS.items():
        api.change(f"/v1/users/{arm}", **settings)
        seen(api, [arm])
        expected[arm] = due(api, arm)
    seen(api, users[:6])
    usual = due(api, "u0")
    assert len({usual, *expected.values()}) == 3

    api.change(PATH, arms=TARGETS)
    seen(api, users[6:])
    assert [due(api, u) for u in users] == [expected[arm] for arm in arms_of(api, users).values()]
    assert {arm: due(api, arm) for arm in TARGETS} == expected  # a user's own settings win
    assert verify(service).differing_users == []

    assert api.delete(PATH).status_code == 204
    assert {due(api, user) for user in users} == {usual}
    assert api.read("/v1/users/u0")["experiments"] == {}
    assert api.get(PATH).status_code == api.delete(PATH).status_code == 404
    assert verify(service).differing_users == []


def test_a_cohorts_users_join_when_they_enter_it_and_stay(fresh_api, service):
    api = fresh_api
    seen(api, ["u"])
    usual = due(api, "u")
    api.change(PATH, arms=TARGETS, cohort="7b")
    assert (arms_of(api, ["u"]), probe(api)["empty_reason"]) == ({"u": None}, "no_experiment")
    joined = api.change("/v1/users/u", cohorts=["7b"])["experiments"]
    assert joined["trial"] in TARGETS
    assert due(api, "u") != usual
    assert api.change("/v1/users/u", cohorts=[])["experiments"] == joined
    assert verify(service).differing_users == []


def test_a_merged_account_keeps_its_arm_unless_it_is_new(fresh_api, service):
    api, guests, accounts = fresh_api, names(8, "guest"), names(8)
    api.change(PATH, arms=TARGETS)
    seen(api, guests + accounts[:4])
    before = arms_of(api, accounts[:4] + guests[4:])
    api.record_all([review("a", 5, user=guest, probe=True) for guest in guests])
    for guest, account in zip(guests, accounts, strict=True):
        assert api.post("/v1/merges", json={"user": guest, "into": account}).is_success
    assert [*arms_of(api, accounts).values()] == [*before.values()]
    arms = api.read(PATH)["arms"]
    for count in ("users", "probes"):
        assert {name: arm[count] for name, arm in arms.items()} == Counter(before.values())
    assert verify(service).differing_users == []


@on_sqlite
def test_nobody_is_in_two_experiments_that_vary_one_setting(fresh_api):
    api = fresh_api
    api.change(PATH, arms=TARGETS, cohort="7b")
    api.change("/v1/users/in", cohorts=["7b"])
    modes = {"a": {"policy": {"mode": "efficient"}}, "b": {"policy": {}}}
    assert api.put("/v1/experiments/x", json={"arms": modes, "cohort": "7b"}).status_code == 409
    api.change("/v1/experiments/modes", arms=modes)
    api.change("/v1/experiments/other", arms=ARMS)
    assert api.read("/v1/users/in")["experiments"].keys() == {"trial", "other"}
    assert api.change("/v1/users/out")["experiments"].keys() == {"modes", "other"}


@on_sqlite
def test_bad_settings_are_refused(fresh_api):
    for arms, field in [
        ({"a": {"policy": {}}}, "arms"),
        (ARMS | {"c": {}}, "arms.c.policy"),
        (ARMS | {"c": {"policy": {}, "external": True}}, "arms.c.policy"),
        (ARMS | {"c": {"policy": {"target_recall": 2}}}, "arms.c.policy.target_recall"),
        (ARMS | {"c": {"policy": {}, "share": 0}}, "arms.c.share"),
    ]:
        assert fresh_api.put(PATH, json={"arms": arms}).json()["errors"][0]["field"] == field
    fresh_api.change(PATH, arms=ARMS)
    for changed in ({"arms": TARGETS}, {"arms": ARMS, "cohort": "7b"}):
        assert fresh_api.put(PATH, json=changed).status_code == 409
    study = {"user": "u", "item": "a", "quiz_type": "study", "probe": True}
    assert fresh_api.post("/v1/events", json=study).json()["errors"][0]["field"] == "probe"


def test_a_probe_waits_for_its_answer_and_a_day_has_only_so_many(fresh_api):
    api = fresh_api
    api.change(PATH, arms=ARMS)
    api.change("/v1/users/u")
    assert probe(api)["empty_reason"] == "no_items"
    seen(api, ["u"], "abcdefgh")
    first, second, *rest = api.read("/v1/queue", user="u", at=at(9))["items"]
    assert first["kind"] == second["kind"] == "probe"
    assert not {first["item"], second["item"]} & {entry["item"] for entry in rest}

    api.record_all([review(item, 9) for item in names(40, "new")])
    assert probe(api, at=at(9))["item"] == first["item"]
    answer = api.record(**review(first["item"], 9, 0, probe=True))
    assert probe(api, at=at(9))["item"] == second["item"]
    api.record(**review(second["item"], 9, probe=True))
    assert probe(api, at=at(9))["empty_reason"] == "used_up"
    assert "probe" not in {e["kind"] for e in api.read("/v1/queue", user="u", at=at(9))["items"]}
    assert probe(api, at=at(10))["left_today"] == 2
    api.undo("u", answer["id"])
    assert probe(api, at=at(9))["item"] == first["item"]


@on_sqlite
def test_probes_are_even_over_seen_items_whatever_the_schedule(fresh_api):
    api = fresh_api
    seen(api, ["u"], "abcdsr")
    api.record(user="u", item="a", action="reschedule", due_at=at(9000), timestamp=at(4))
    api.record(user="u", item="unseen", action="reschedule", due_at=at(5), timestamp=at(4))
    api.record(user="u", item="s", action="suspend", timestamp=at(4))
    api.change("/v1/items/r", retired=True)
    api.record(**review("of a course left", tags=["left"]))
    api.change("/v1/users/u", left_tags=["left"])

    def draws():
        return [probe(api, at=at(day))["item"] for day in range(5, 165)]

    api.change(PATH, arms=ARMS)
    drawn = draws()
    assert Counter(drawn) == pytest.approx(dict.fromkeys("abcd", 40), abs=17)
    api.change("/v1/users/u", policy={"target_recall": 0.6, "quiz_type": "typed"})
    assert draws() == drawn
    assert api.read("/v1/queue", user="u", limit=1)["items"][0]["quiz_type"] == "recall"
    api.record(user="u", item="a", result=1, probe=True)
    assert 4 in {arm["items_seen"]["value"] for arm in api.read(PATH)["arms"].values()}


@on_sqlite
def test_an_app_that_never_marks_probes_still_gets_through_its_queue(fresh_api):
    fresh_api.change(PATH, arms=ARMS)
    seen(fresh_api, ["u"], "abcd")
    for _ in range(4):
        [entry] = fresh_api.read("/v1/queue", user="u", limit=1)["items"]
        fresh_api.record(user="u", item=entry["item"], result=1)
    assert fresh_api.read("/v1/queue", user="u")["items"] == []


def test_the_report_finds_a_planted_difference(fresh_api):
    api, users, chance = fresh_api, names(60), random.Random(1)
    seen(api, users, "abcdefghij")
    api.record_all([review("a", 4, 0, user=user, probe=True) for user in users])  # from before
    api.change(PATH, arms=ARMS)
    empty = api.read(PATH)
    assert (empty["verdict"]["state"], empty["calibration"]) == ("waiting", None)
    assert empty["arms"]["ours"]["recall"] == {"value": None, "low": None, "high": None}

    arm, true = arms_of(api, users), {"present": 0.55, "ours": 0.85}
    answers = [
        {
            "user": user,
            "item": chance.choice("abcdefghij"),
            "timestamp": days_ago(day),
            "result": int(chance.random() < true[arm[user]]),
            "duration_ms": 6000,
            "probe": True,
        }
        for user in users
        for day in range(20)
    ]
    api.record_all(answers + [review("a", 9, user=user) for user in users])  # and an old history
    found = api.read(PATH)
    for name, own in found["arms"].items():
        assert own["recall"]["low"] < true[name] < own["recall"]["high"]
        assert own["items_known"]["value"] == pytest.approx(10 * own["recall"]["value"])
        assert own["minutes"]["value"] == pytest.approx(2)
        assert own["probes"] / 20 == own["users"] == own["active_users"] == own["probed_users"]
    [difference] = found["differences"]
    assert (difference["arm"], difference["versus"]) == ("ours", "present")
    assert 0 < difference["recall"]["low"] < 0.3 < difference["recall"]["high"]
    assert (found["verdict"]["state"], found["verdict"]["better"]) == ("different", "ours")
    calibration = found["calibration"]
    assert calibration["probes"] == sum(each["probes"] for each in calibration["bins"]) == 1200
    assert calibration["observed"] == pytest.approx(sum(e["result"] for e in answers) / 1200)


@on_sqlite
def test_who_stayed_does_not_depend_on_the_day_of_reading(fresh_api):
    fresh_api.change(PATH, arms=ARMS)
    fresh_api.record_all(
        [
            {"user": user, "item": "a", "timestamp": days_ago(day), "result": 1, "probe": True}
            for n, user in enumerate(names(8))
            for day in range(50, 30 if n < 5 else 45, -2)
        ]
    )
    assert sum(arm["active_users"] for arm in fresh_api.read(PATH)["arms"].values()) == 5


@on_sqlite
def test_a_very_large_experiment_is_reported_from_a_steady_sample(fresh_api, monkeypatch):
    monkeypatch.setattr("app.service.state.groups.GROUP_USERS", 10)
    monkeypatch.setattr("app.service.experiments.reading._MOST_PROBED", 30)
    fresh_api.change(PATH, arms=ARMS)
    fresh_api.record_all(
        [review(user=u, result=n / 50, probe=True) for n, u in enumerate(names(50))]
    )
    arms = fresh_api.read(PATH)["arms"]
    assert [sum(arm[n] for arm in arms.values()) for n in ("users", "users_read")] == [50, 30]
    assert min(arm["users_read"] for arm in arms.values()) >= 9
    assert fresh_api.read(PATH)["arms"] == arms


@on_sqlite
def test_calibration_uses_the_prediction_from_before_the_probe(fresh_api):
    fresh_api.change(PATH, arms=ARMS)
    seen(fresh_api, ["u"], "ab")
    predicted = fresh_api.read("/v1/recall", user="u", item="b", at=at(40))["recall"]
    fresh_api.record(**review("b", 40, 0, probe=True))
    assert fresh_api.read(PATH)["calibration"]["error"]["value"] == pytest.approx(predicted)


@on_sqlite
def test_probes_are_listed_exported_and_imported(fresh_api, service, local_recall, tmp_path):
    fresh_api.record_all([review("a", 0), review("a", 1, probe=True)])
    assert [e["probe"] for e in fresh_api.read("/v1/events", user="u")["events"]] == [False, True]
    export_events(service, tmp_path / "first.csv")
    local_recall("import", "first.csv")
    local_recall("export", "second.csv")
    assert [row["probe"] for row in read_rows(tmp_path / "second.csv")] == ["false", "true"]
