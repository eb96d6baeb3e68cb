"""Work that a class is set."""

import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from app.events import times
from app.service.training.jobs import fit_now
from tests.support.events import classroom
from tests.support.running import Api, checked

ITEMS = 6


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def moment(text):
    return datetime.fromisoformat(text)


def make_class(api, name, size=ITEMS):
    """A cohort and a tag with one name, and one member with that name too."""
    items = [f"{name}-{n}" for n in range(size)]
    api.change("/v1/items", items=[{"item": item, "tags": [name]} for item in items])
    api.change(f"/v1/users/{name}", cohorts=[name])
    path = f"/v1/cohorts/{name}/assignments/week 1"

    def work(user, days, result=1, count=size):
        events = [
            {"user": user, "item": item, "timestamp": in_days(day + n / 1e4), "result": result}
            for day in days
            for n, item in enumerate(items[:count])
        ]
        api.record_all(events)
        return events

    return SimpleNamespace(
        name=name,
        path=path,
        items=items,
        work=work,
        assign=lambda days=5, **more: api.change(path, tags=[name], due_at=in_days(days), **more),
        join=lambda user: api.change(f"/v1/users/{user}", cohorts=[name]),
        members=lambda: {each["user"]: each for each in api.read(path)["members"]},
        offered=lambda user: [e["item"] for e in api.read("/v1/queue", user=user)["items"]],
    )


@pytest.fixture
def school(api, user):
    return make_class(api, user)


@pytest.fixture
def phone(api, user):
    with Api(api.port, checked(api.post("/v1/tokens", json={"user": user}))["token"]) as client:
        yield client


def test_it_enrols_members_and_later_ones_with_a_deadline_and_nobody_else(api, school, user):
    later, other = f"{user}-later", f"{user}-other"
    api.change(f"/v1/users/{other}", cohorts=[other], enrolled_tags=[user])
    school.work(other, [-20, -10, -1])
    untouched = api.read("/v1/memories", user=other, at=in_days(0))
    assert school.offered(user) == []

    due_at = school.assign(2)["due_at"]
    school.join(later)
    for member in (user, later):
        assert school.offered(member) == school.items
        assert api.read("/v1/readiness", user=member, tag=user)["at"] == due_at
    due_times = [m["due_at"] for m in api.read("/v1/memories", user=other)["memories"]]
    assert due_times == [m["due_at"] for m in untouched["memories"]]
    assert api.read("/v1/readiness", user=other, tag=user)["at"] < due_at
    assert api.read(f"/v1/users/{user}")["enrolled_tags"] == []

    api.change(f"/v1/users/{later}", cohorts=[])
    assert (school.offered(later), [*school.members()]) == ([], [user])
    assert api.delete(school.path).status_code == 204
    assert school.offered(user) == []
    assert [api.get(school.path).status_code, api.delete(school.path).status_code] == [404, 404]


def test_two_assignments_on_one_tag_are_met_in_turn(api, school, user):
    first = school.assign(2)["due_at"]
    second = api.change(f"{school.path}b", tags=[user], due_at=in_days(30))["due_at"]
    assert api.read("/v1/readiness", user=user, tag=user, plan=False)["at"] == first
    school.assign(-1)
    assert api.read("/v1/readiness", user=user, tag=user, plan=False)["at"] == second
    listed = api.read(f"/v1/cohorts/{user}/assignments")["assignments"]
    assert [each["name"] for each in listed] == ["week 1", "week 1b"]


def test_each_status_means_what_it_says(api, user):
    school = make_class(api, user, size=40)
    work = {
        "done": ([-9, -7, -4, -0.1], 1, 40),
        "steady": ([-3, -2, -1, -0.1], 1, 30),
        "slow": ([-13], 1, 2),
        "wrong": ([-5, -4, -3, -2, -1, -0.1], 0, 40),
    }
    for name, done in work.items():
        school.join(f"{user}-{name}")
        school.work(f"{user}-{name}", *done)
    school.assign(4)
    found = api.read(school.path)
    statuses = {m["user"].removeprefix(user): m["status"] for m in found["members"]}
    assert statuses == {
        "-wrong": "behind",
        "-slow": "behind",
        "": "not_started",
        "-steady": "on_track",
        "-done": "done",
    }
    assert [*statuses.values()] == ["behind", "behind", "not_started", "on_track", "done"]
    assert found["counts"] == {"behind": 2, "not_started": 1, "on_track": 1, "done": 1}
    for member in found["members"]:
        ready = api.read("/v1/readiness", user=member["user"], tag=user, plan=False)
        assert member["score"] == pytest.approx(ready["without_study"]["value"])
        assert (member["completed_at"] is not None) == (member["status"] == "done")
    page = api.read(school.path, status="behind", offset=1, limit=1)
    assert (page["members"], page["total"]) == (found["members"][1:2], 2)

    at_risk = api.read(f"/v1/cohorts/{user}", risk="behind_on_assignment")["members"]
    assert {member["user"] for member in at_risk} == {f"{user}-wrong", f"{user}-slow"}
    school.assign(-0.01)
    assert school.members()[f"{user}-steady"]["status"] == "behind"


def test_a_skill_is_assigned_as_a_whole_and_judged_on_fresh_questions(fresh_api):
    api, school = fresh_api, make_class(fresh_api, "sums", size=60)
    api.change("/v1/tags/sums", skill=True)
    school.assign(4, goal=0.7)
    assert [each["skill"] for each in api.read("/v1/queue", user="sums")["items"]] == ["sums"]
    for user, result, count in (("begun", 1, 1), ("wrong", 0, 30), ("right", 1, 30)):
        school.join(user)
        school.work(user, [-0.1], result, count)
    members = school.members()
    assert [(user, each["status"], each["covered"]) for user, each in members.items()] == [
        ("wrong", "behind", 1),
        ("sums", "not_started", 0),
        ("begun", "on_track", 0),
        ("right", "done", 1),
    ]
    ready = api.read("/v1/readiness", user="begun", tag="sums")
    assert members["begun"]["score"] == pytest.approx(ready["without_study"]["value"])
    for member in api.read("/v1/cohorts/sums")["members"]:
        assert member["overdue"] == api.read("/v1/queue", user=member["user"])["due_count"]


def test_whoever_rightly_answers_all_that_the_queue_asks_on_a_skill_is_done(api, school, user):
    api.change(f"/v1/tags/{user}", skill=True)
    school.assign(0.8)
    while offered := school.offered(user):
        api.record(user=user, item=offered[0], result=1)
    assert school.members()[user]["status"] == "done"


def test_a_placement_test_covers_what_it_asked_and_the_queue_asks_the_rest(api, user):
    school = make_class(api, user, 30)
    school.assign(1)
    for item in school.items[1::2]:
        api.record(user=user, item=item, result=1, placement=True)
    member = school.members()[user]
    assert (member["status"], member["covered"]) == ("not_started", 0.5)
    assert api.read(f"/v1/cohorts/{user}")["members"][0]["at_risk"] == []
    asked = api.read("/v1/queue", user=user)["items"]
    assert {(e["item"], e["quiz_type"]) for e in asked} >= {
        (item, "recall") for item in school.items[::2]
    }

    for item in school.items[::2]:
        api.record(user=user, item=item, result=1, placement=True, id=item)
    assert school.members()[user]["status"] == "done"
    api.undo(user, item)
    assert school.members()[user]["status"] != "done"


def test_its_date_sets_the_pace_of_what_it_requires_whatever_the_token_says(
    api, school, user, phone
):
    basics = [f"{user}-basic-{n}" for n in range(60)]
    api.change("/v1/items", items=[{"item": item, "tags": [f"{user}-basics"]} for item in basics])
    api.change(f"/v1/tags/{user}", requires=[f"{user}-basics"])
    school.assign(1)
    phone.change(f"/v1/users/{user}", policy={"new_per_day": 0})
    assert [e["item"] for e in api.read("/v1/queue", user=user, limit=99)["items"]] == basics
    assert [each["new_count"] for each in api.read("/v1/due", cohort=user)["users"]] == [60]


def test_a_reset_hides_no_misses_from_the_teacher(api, school, user, phone):
    school.work(user, [-5, -3, -1], result=0)
    for item in school.items:
        phone.record(user=user, item=item, action="reset")
    assert api.read(f"/v1/cohorts/{user}")["members"][0]["at_risk"] == ["struggling"]


def test_a_holiday_is_neither_absence_nor_a_slow_pace(api, user):
    school, truant = make_class(api, user, size=60), f"{user}-truant"
    school.join(truant)
    holiday = f"{in_days(-16)[:10]}/{in_days(1)[:10]}"
    api.change(f"/v1/users/{user}", policy={"days_off": [holiday]})
    for each in (user, truant):
        school.work(each, [-19, -18, -17, -16.99], result=1, count=30)
        api.record(user=each, item=school.items[30], result=0, timestamp=in_days(-16.98))
    school.assign(21)
    risks = {m["user"]: m["at_risk"] for m in api.read(f"/v1/cohorts/{user}")["members"]}
    assert risks == {user: [], truant: ["behind_on_assignment", "inactive", "falling_behind"]}


def test_reading_everything_or_answering_most_of_it_is_not_done(api, school, user):
    school.assign(1, goal=0.3)
    school.work(user, [-3, -1], count=ITEMS - 1)
    api.record(user=user, item=school.items[-1], quiz_type="study")
    member = school.members()[user]
    assert (member["status"], member["score"] > 0.3) == ("on_track", True)
    api.record(user=user, item=school.items[-1], result=1, id="last")
    assert school.members()[user]["status"] == "done"
    api.undo(user, "last")
    assert school.members()[user]["status"] == "on_track"


def test_completion_comes_from_the_log_and_stays(fresh_api, service):
    api, school = fresh_api, make_class(fresh_api, "7b")
    school.assign(-5)
    school.join("unwatched")
    for user in ("7b", "unwatched"):
        school.work(user, [-30], count=2)
        passes = school.work(user, [-6])
        assert user == "unwatched" or school.members()[user]["status"] == "done"
        school.work(user, [-3, -2, -1], result=0)
    before = {user: member["completed_at"] for user, member in school.members().items()}
    for completed_at in before.values():
        assert abs(moment(completed_at) - moment(passes[-1]["timestamp"])) < timedelta(seconds=30)

    api.change("/v1/items/added-later", tags=["7b"])
    api.record_all(classroom(users=6))
    fit_now(service, activate=True)
    after = school.members()
    assert {user: member["completed_at"] for user, member in after.items()} == before
    assert {(m["status"], m["late"], m["score"] < 0.8) for m in after.values()} == {
        ("done", False, True)
    }
    school.assign(-5, goal=0.99)
    assert school.members()["7b"]["status"] == "behind"
    assert api.delete("/v1/users/unwatched").is_success


def test_answers_that_sync_late_can_complete_it_in_the_past(api, school, user):
    school.assign(-5)
    school.work(user, [-40, -2], result=0)
    assert school.members()[user]["status"] == "behind"
    passes = school.work(user, [-12, -9, -7, -5.1])
    member = school.members()[user]
    assert (member["status"], member["late"]) == ("done", False)
    assert moment(member["completed_at"]) == moment(passes[-1]["timestamp"])


@pytest.mark.parametrize("is_before", [True, False], ids=["before", "after"])
def test_a_learners_token_cannot_undo_it(api, school, phone, user, is_before):
    twin = f"{user}-twin"
    school.join(twin)
    for each in (user, twin):
        school.work(each, [-20], count=3)
    is_before or school.assign(1)
    policy = {"deadline": "2035-01-01T00:00:00Z", "new_per_day": 0, "daily_minutes": 0.01}
    phone.change(f"/v1/users/{user}", policy=policy | {"min_interval_days": 3000})
    for item in school.items[::3]:
        phone.record(user=user, item=item, action="suspend")
    phone.record(user=user, item=school.items[1], action="reschedule", due_at=in_days(900))
    is_before and school.assign(1)
    assert sorted(school.offered(user)) == sorted(school.offered(twin)) == school.items

    api.delete(school.path)
    assert school.offered(user) == []


def test_a_learners_own_choices_hold_again_after_the_date(api, school, phone, user, monkeypatch):
    school.assign(1)
    phone.record(user=user, item=school.items[0], action="suspend")
    assert school.offered(user) == school.items
    later_ns = time.time_ns() + 2 * 86_400 * 10**9
    monkeypatch.setattr(times, "time", SimpleNamespace(time_ns=lambda: later_ns))
    assert school.offered(user) == school.items[1:]


def test_a_limit_that_the_app_set_for_a_learner_still_holds(api, school, user):
    school.assign(1)
    api.change(f"/v1/users/{user}", policy={"new_per_day": 2})
    assert len(school.offered(user)) == 2


def test_a_token_syncs_offline_answers_but_cannot_back_date_one(api, school, phone, user):
    school.assign()
    offline, forged, unassigned = (
        {"user": user, "item": item, "result": 1, "timestamp": in_days(-days)}
        for item, days in ((school.items[0], 12), (school.items[1], 300), (user, 300))
    )
    refusal = phone.post("/v1/events", json=forged)
    assert (refusal.status_code, "timestamp" in refusal.text) == (422, True)
    synced = phone.record_all([offline, forged, unassigned], partial=True)
    assert [each["status"] for each in synced["results"]] == ["created", "invalid", "created"]
    api.record(**forged)


def test_reminders_reach_those_who_have_not_started(fresh_api):
    api, school = fresh_api, make_class(fresh_api, "7b")
    api.change("/v1/users/enrolled", enrolled_tags=["7b"], policy={"deadline": in_days(1)})
    api.change("/v1/users/idle", cohorts=["other"])
    school.join("begun")
    school.work("begun", [-30])
    assert [each["user"] for each in api.read("/v1/due")["users"]] == ["begun", "enrolled"]

    school.assign(1)
    due = api.read("/v1/due")["users"]
    assert [(each["user"], each["count"], each["new_count"]) for each in due] == [
        ("7b", 0, ITEMS),
        ("begun", ITEMS, 0),
        ("enrolled", 0, ITEMS),
    ]
    first = api.read("/v1/due", cohort="7b", limit=1)
    rest = api.read("/v1/due", cohort="7b", cursor=first["next_cursor"])
    assert first["users"] + rest["users"] == due[:2]
    assert api.read("/v1/due", cohort="7b", risk="not_started")["users"] == due[:1]
    assert api.get("/v1/due", params={"risk": "any"}).status_code == 422
