"""Skills, prerequisites, the order of new items, and where a placement test leaves a learner."""

from datetime import UTC, datetime, timedelta
from itertools import cycle, pairwise

import pytest

from tests.support.events import at, days_between, review

MINUTE = 1 / 1440


class Student:
    def __init__(self, api, user):
        self.api, self.user, self.day = api, user, 0.0

    def tag(self, name):
        return f"{self.user}/{name}"

    def items(self, name, count, *more, **settings):
        names = [self.tag(f"{name}-{n}") for n in range(count)]
        tags = [self.tag(tag) for tag in (name, *more)]
        self.api.change("/v1/items", items=[{"item": n, "tags": tags, **settings} for n in names])
        return names

    def set(self, skill=False, **requires):
        entries = [
            {"tag": self.tag(tag), "skill": skill, "requires": [*map(self.tag, needs)]}
            for tag, needs in requires.items()
        ]
        self.api.change("/v1/tags", tags=entries)

    def enrol(self, *tags, **policy):
        tags = [*map(self.tag, tags)]
        self.api.change(f"/v1/users/{self.user}", enrolled_tags=tags, policy=policy)

    def read(self, route, **query):
        return self.api.read(f"/v1/{route}", user=self.user, **query)

    def queue(self, **query):
        return self.read("queue", at=at(self.day), **query)

    def offered(self, **query):
        return [entry["item"] for entry in self.queue(**query)["items"]]

    def answer(self, item, result=1, **more):
        told = self.api.record(**review(item, self.day, result, self.user, **more))
        self.day += MINUTE / 4
        return told

    def sit(self, result=lambda entry: 1, most=100):
        """Follow the queue until it is empty."""
        asked = []
        while len(asked) < most and (entries := self.queue(limit=1)["items"]):
            asked += entries
            self.answer(entries[0]["item"], result(entries[0]))
        return asked

    def skills(self, entries):
        return "".join(entry["skill"].rpartition("/")[2] for entry in entries)


@pytest.fixture
def student(api, user):
    return Student(api, user)


@pytest.fixture
def maths(student):
    """Three skills in a chain, with the learner enrolled only in the tag that they share."""
    for skill in "abc":
        student.items(skill, 12, "maths")
    student.set(skill=True, a=[], b=["a"], c=["b"])
    student.enrol("maths")
    return student


def test_a_skill_is_kept_to_until_it_is_learnt_and_then_reviewed_at_growing_gaps(maths):
    asked = maths.sit()
    assert maths.skills(asked) == "aabbcc"
    assert [entry["kind"] for entry in asked[:3]] == ["new", "review", "new"]
    assert {entry["quiz_type"] for entry in asked} == {"recall"}
    days = [0]
    for day in range(1, 120):
        maths.day = day
        asked += (today := maths.sit())
        days += [day] * maths.skills(today).count("a")
    gaps = [later - earlier for earlier, later in pairwise(days)]
    assert 3 <= len(gaps) <= 6
    assert gaps == sorted(gaps)
    assert len({entry["item"] for entry in asked}) == len(asked)


def test_a_miss_brings_another_question_and_a_skill_that_is_not_coming_is_set_aside(maths):
    asked = maths.sit(lambda _: 0)
    assert maths.skills(asked) == "aaaa"
    assert [entry["kind"] for entry in asked] == ["new"] + ["retry"] * 3
    queue = maths.queue()
    assert (queue["empty_reason"], queue["blocked_by"]) == ("locked", [maths.tag("a")])
    for day in range(1, 10):
        maths.day = day + 0.1
        asked += maths.sit(lambda _: 0)
    assert maths.skills(asked) == "a" * 40  # daily, since there is no way round it
    names = [entry["item"] for entry in asked]
    assert (len({*names}), names[12:16]) == (12, names[:4])


def test_a_skill_that_holds_nothing_up_rests_for_longer_each_time(student):
    student.items("a", 12)
    student.set(skill=True, a=[])
    student.enrol("a")
    days = []
    for day in range(10):
        student.day = 1.01 * day
        days += [day] * bool(student.sit(lambda _: 0))
    assert days == [0, 1, 3, 7]


@pytest.mark.parametrize(("misses", "least", "most"), [(1, 40, 100), (2, 4, 15), (3, 1, 5)])
def test_a_slip_costs_a_skill_little_but_a_run_of_misses_brings_it_back(
    student, misses, least, most
):
    names = iter(student.items("a", 20))
    student.set(skill=True, a=[])
    for student.day in (0, MINUTE, 2, 7, 20, 51):
        student.answer(next(names))
    student.day = 130
    for result in [0] * misses + [1]:
        told = student.answer(next(names), result)
    assert least < days_between(at(130), told["due_at"]) < most


def test_every_route_tells_the_same_of_a_skill(maths):
    a, question = maths.tag("a"), maths.offered()[0]
    maths.answer(question)
    question = maths.offered()[0]
    preview = maths.read("preview", item=question, at=at(maths.day))
    told = maths.answer(question, grade=3)
    review_of = maths.read("next-review", tag=a)
    assert preview["skill"] == told["skill"] == a
    for field in ("due_at", "expected_recall", "reason"):
        assert preview["answers"][2][field] == told[field] == review_of[field]
    assert preview["answers"][0]["reason"] == "retry"
    of_question = maths.read("next-review", item=question)
    assert (of_question["due_at"], of_question["reason"]) == (None, "skill")

    [entry] = maths.read("queue", tag=a, at=told["due_at"])["items"]
    assert (entry["skill"], entry["due_at"]) == (a, told["due_at"])
    recall = maths.read("recall", tag=a, at=told["due_at"])["recall"]
    assert recall == pytest.approx(told["expected_recall"], abs=0.02)
    readiness = maths.read("readiness", tag=a, at=told["due_at"])
    assert readiness["without_study"]["value"] == pytest.approx(recall)
    assert (readiness["unseen_count"], readiness["weakest"][0]["skill"]) == (0, a)
    curve = maths.read("curve", tag=a, points=5)
    assert (len(curve["events"]), curve["due_at"]) == (2, told["due_at"])
    for point in curve["points"]:
        assert maths.read("recall", tag=a, at=point["at"])["recall"] == pytest.approx(
            point["recall"]
        )


def test_skills_are_in_forecasts_plans_and_reminders(fresh_api):
    student = Student(fresh_api, "u")
    for skill in "abc":
        student.items(skill, 30)
    student.set(skill=True, a=[], b=["a"], c=["b"])
    student.enrol("c")  # which takes in what it requires
    days = student.read("forecast", at=at(0), days=14, plan=True, items=True)["days"]
    planned = [entry for day in days for entry in day["items"]]
    assert student.skills(e for e in planned if e["kind"] == "new") == "abc"
    assert len({entry["item"] for entry in planned}) == len(planned) > 6
    assert planned[0]["item"] == student.offered()[0]

    student.sit()
    assert sum(day["reviews"] for day in student.read("forecast", at=at(0.5))["days"]) == 3
    for _ in range(2):  # the second time from a hint
        assert [
            [u["count"] for u in fresh_api.read("/v1/due", at=at(d))["users"]] for d in (0.5, 30)
        ] == [[], [3]]


def test_a_plan_raises_readiness_on_skills(maths):
    in_a_month = (datetime.now(UTC) + timedelta(30)).isoformat()
    readiness = maths.read("readiness", tag=maths.tag("maths"), at=in_a_month)
    assert readiness["item_count"] == readiness["unseen_count"] == 3
    assert readiness["with_plan"]["value"] > readiness["without_study"]["value"] + 0.05


def test_readiness_on_a_few_skills_is_not_taken_for_a_test_of_so_few_questions(maths):
    for skill in "abc":
        for n in range(12):
            maths.answer(maths.tag(f"{skill}-{n}"), int(n % 3 > 0))
    score = maths.read("readiness", tag=maths.tag("maths"), at=at(1))["without_study"]
    assert 0.1 < score["high"] - score["low"] < 0.5


def test_readiness_on_what_is_all_unseen_has_a_wide_interval_that_is_not_everything(student):
    student.items("a", 200)
    score = student.read("readiness", tag=student.tag("a"))["without_study"]
    assert 0.02 < score["low"] < 0.2 < 0.8 < score["high"] < 0.98


def test_a_question_that_was_once_missed_recovers_with_its_skill(student):
    missed, *others = student.items("a", 40)
    student.set(skill=True, a=[])
    student.answer(missed, 0)
    for n, item in enumerate(others):
        student.day = 5 * (1 + n // 4) + n * MINUTE
        student.answer(item)
    skill = student.read("recall", tag=student.tag("a"), at=at(student.day + 1))["recall"]
    own = student.read("recall", item=missed, at=at(student.day + 1))["recall"]
    assert skill > 0.85
    assert skill - 0.1 < own < skill


def test_a_question_on_several_skills_waits_for_them_all_and_then_serves_both(student):
    both = student.items("b", 6, "a")
    only = student.items("a", 6)
    student.set(skill=True, a=[], b=["a"])
    student.enrol("a", "b")
    asked = [entry["item"] for entry in student.sit()]
    assert {*asked[:2]} < {*only}
    assert {*asked[2:]} < {*both}
    student.day = 60
    assert student.offered(tag=student.tag("a"))[0] in both


def test_an_app_may_make_up_its_questions(student):
    student.set(skill=True, sums=[])
    student.enrol("sums")
    [entry] = student.queue()["items"]
    assert (entry["item"], entry["skill"]) == (None, student.tag("sums"))
    told = [student.answer(student.tag(f"{n}+1"), tags=[entry["skill"]]) for n in range(2)]
    assert [each["reason"] == "retry" for each in told] == [True, False]
    assert student.queue()["empty_reason"] == "nothing_due"


def test_items_that_become_questions_count_for_their_skill_at_once(student):
    names = student.items("old", 3)
    for name in names:
        student.answer(name)
    student.set(skill=True, old=[])
    student.day = 100
    assert [entry["skill"] for entry in student.queue()["items"]] == [student.tag("old")]
    student.set(skill=False, old=[])
    assert sorted(student.offered()) == names


def test_cards_and_long_questions_share_a_budget_at_their_own_times(student):
    cards = student.items("cards", 20)
    questions = [name for skill in "abcdefgh" for name in student.items(skill, 3)[:2]]
    student.set(skill=True, **dict.fromkeys("abcdefgh", ()))
    timed = [(name, 5000) for name in cards] + [(name, 300_000) for name in questions]
    student.api.record_all([review(n, 0, 1, student.user, duration_ms=ms) for n, ms in timed])
    student.day = 60
    entries = student.queue(limit=100)["items"]
    assert {(bool(e["skill"]), e["seconds"] >= 300, e["seconds"] < 30) for e in entries} == {
        (True, True, False),
        (False, False, True),
    }


def lessons(student):
    names = [student.items(f"l{n}", 8) for n in range(3)]
    student.set(l1=["l0"], l2=["l1"])
    student.enrol("l0", "l1", "l2")
    return names


def test_a_lesson_is_held_back_while_the_queue_works_on_what_it_requires(student):
    first, *_ = lessons(student)
    for day in range(4):
        student.day = day
        assert {entry["item"] for entry in student.sit(lambda _: 0, 16)} <= {*first}
    queue = student.queue(tag=student.tag("l2"))
    assert (queue["empty_reason"], queue["blocked_by"]) == ("locked", [student.tag("l0")])


def test_a_lesson_opens_on_mastery_and_is_not_locked_again(student):
    first, second, _ = lessons(student)
    student.enrol("l0", "l1", "l2", target_recall=0.5)  # so that little falls due by itself
    while second[0] not in (offered := student.offered()):
        assert student.day < 6
        assert {*offered} <= {*first}
        student.answer(offered[0]) if offered else setattr(student, "day", student.day + 1)
    assert student.read("recall", tag=student.tag("l0"), at=at(student.day))["recall"] >= 0.85
    student.answer(second[0])
    student.day = 3000
    assert student.offered(tag=student.tag("l1")) == second


@pytest.mark.parametrize("results", [[None] * 6, [1, 0, 0] * 2, [1, 1, 0] * 2], ids=str)
def test_a_lesson_is_not_mastered_by_having_just_been_shown_its_answers(student, results):
    student.items("next", 3)
    student.set(next=["first"])
    student.enrol("next")
    for item, result in zip(student.items("first", 6), results, strict=True):
        student.answer(item, result, quiz_type="study" if result is None else "recall")
    assert student.queue()["blocked_by"] == [student.tag("first")]


def test_a_learner_who_keeps_nothing_overnight_gets_no_further_lessons(student):
    lessons = [student.items(name, 10) for name in "abcd"]
    student.set(b=["a"], c=["b"], d=["c"])
    student.enrol("d", new_per_day=10)
    met = set()
    for day in range(4):
        student.day, today = day, set()
        for _ in range(2):  # the second is for retries
            while entries := student.queue(limit=1)["items"]:
                item, quiz_type = entries[0]["item"], entries[0]["quiz_type"]
                result = None if quiz_type == "study" else int(item in today)
                student.answer(item, result, quiz_type=quiz_type)
                today.add(item)
            student.day += 11 * MINUTE
        met |= today
    assert met == {*lessons[0]}


def test_a_better_grade_gives_a_skill_longer(maths):
    maths.sit()
    answers = maths.read("preview", item=maths.tag("a-9"), at=at(3))["answers"]
    assert all(worse["due_at"] < better["due_at"] for worse, better in pairwise(answers))


def test_a_weak_skill_comes_daily_in_the_week_before_a_deadline(student):
    student.items("a", 99)
    student.set(skill=True, a=[])
    student.enrol("a", deadline=at(30.5))
    results, days = cycle([0, 1, 1, 0, 1]), []
    for day in range(31):
        student.day = 1.001 * day
        days += [day] * bool(student.sit(lambda _: next(results)))
    assert days[-7:] == [*range(24, 31)]
    assert len(days) < 16


def test_reviews_do_not_take_the_time_for_a_new_cards_first_test(student):
    for item in student.items("old", 100):
        student.answer(item, duration_ms=8000)
    student.items("new", 30)
    student.enrol("old", "new", daily_minutes=5, deadline=at(20))
    student.day, asked = 10, []
    while entries := student.queue(limit=1)["items"]:
        asked.append(quiz_type := entries[0]["quiz_type"])
        result = None if quiz_type == "study" else 1
        student.answer(entries[0]["item"], result, quiz_type=quiz_type, duration_ms=8000)
    new = student.read("memories", tag=student.tag("new"))["memories"]
    assert sum(memory["reviews"] for memory in new) == asked.count("study") > 1


def test_a_position_puts_a_late_item_in_its_lesson(student):
    first, second = (student.items(name, 3, "course") for name in ("one", "two"))
    place = student.api.read(f"/v1/items/{first[0]}")["position"]
    late = student.items("late", 1, "one", "course", position=place + 0.5)
    student.enrol("one", "two")
    assert student.offered() == [first[0], *late, *first[1:], *second]


def test_two_courses_take_turns_however_far_each_has_got(student):
    one, two = student.items("one", 40), student.items("two", 40)
    student.api.record_all([review(name, -1, 1, student.user) for name in one[:25]])
    student.enrol("one", "two", new_per_day=6, target_recall=0.3)
    new = [entry["item"] for entry in student.sit() if entry["kind"] == "new"]
    assert new == [one[25], two[0], one[26], two[1], one[27], two[2]]


def test_a_token_does_not_set_the_order(student):
    api, names = student.api, [student.tag(f"w-{n}") for n in range(6)]
    token = api.post("/v1/tokens", json={"user": student.tag("early")}).json()["token"]
    for name in reversed(names[1:5]):
        event = review(name, 0, 1, student.tag("early"))
        api.post(
            "/v1/events", json=event, headers={"Authorization": f"Bearer {token}"}
        ).raise_for_status()
    assert student.items("w", 6) == names
    student.enrol("w")
    assert student.offered() == names


def place(student, results):
    student.api.record_all([review(n, 0, r, student.user, placement=True) for n, r in results])
    student.day += MINUTE


def test_after_placement_the_queue_begins_at_the_edge_and_checks_what_it_skipped(student):
    words = student.items("words", 600)
    student.enrol("words")
    place(student, [(words[n], int(n < 300 and n != 100)) for n in range(10, 600, 30)])
    student.day += 20 * MINUTE
    entries = student.queue()["items"]
    assert {entry["kind"] for entry in entries} == {"new"}
    taught = [words.index(e["item"]) for e in entries if e["quiz_type"] == "study"]
    checks = [words.index(e["item"]) for e in entries if e["quiz_type"] != "study"]
    assert taught == [100, *range(281, 298)]
    assert len(checks) == 2
    assert max(checks) < 280


def test_failed_checks_bring_back_what_was_skipped(student):
    words = student.items("words", 600)
    student.enrol("words")
    place(student, [(words[n], int(n < 300)) for n in (200, 250, 290, 310, 400)])
    assert student.offered()[0] == words[291]
    student.sit(lambda _: 0, 20)
    student.day = 1
    new = [e["item"] for e in student.queue(limit=100)["items"] if e["kind"] == "new"]
    assert {*new} < {*words[:40]}


def test_a_skipped_skill_is_checked_when_the_one_that_builds_on_it_is_not_coming(maths):
    place(maths, [(maths.tag(f"a-{n}"), 1) for n in range(2)])
    assert maths.skills(maths.sit(lambda e: int(e["skill"] == maths.tag("a")))) == "bbbbaa"


def test_a_deadline_does_not_call_for_all_that_was_skipped(student):
    words = student.items("words", 300)
    student.enrol("words", deadline=at(1))
    place(student, [(name, 1) for name in words[19::20]])
    assert len(student.sit()) == 20


def test_placement_opens_lessons_and_skills(student, maths):
    place(maths, [(maths.tag(f"{skill}-{n}"), 1) for skill in "ab" for n in range(2)])
    assert maths.skills(maths.queue()["items"]) == "c"
    first, second, third = lessons(student)
    place(student, [(first[2], 1), (first[6], 1), (second[3], 1), (second[7], 1), (third[1], 0)])
    assert student.offered() == third


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ([("a", ["a"])], "makes a cycle: 'a' requires 'a'"),
        ([("a", ["b"]), ("b", ["c"]), ("c", ["a"])], "'a' requires 'b'"),
    ],
)
def test_a_cycle_is_refused_and_changes_nothing(fresh_api, tags, cause):
    body = {"tags": [{"tag": tag, "requires": needs} for tag, needs in tags]}
    response = fresh_api.put("/v1/tags", json=body)
    assert response.status_code == 422
    assert cause in response.json()["errors"][0]["cause"]
    assert fresh_api.read("/v1/tags/a")["requires"] == []


def test_a_skill_too_many_is_refused(fresh_api):
    fresh_api.change("/v1/tags", tags=[{"tag": f"w{n}", "skill": True} for n in range(10_000)])
    response = fresh_api.put("/v1/tags/more", json={"skill": True})
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, "skill")
    assert fresh_api.change("/v1/tags/w0", label="First")["skill"] is True


@pytest.mark.parametrize("route", ["recall", "next-review", "curve"])
def test_a_question_names_an_item_or_a_tag(api, user, route):
    for query in ({}, {"item": "a", "tag": "t"}):
        assert api.get(f"/v1/{route}", params={"user": user, **query}).status_code == 422
    assert api.get(f"/v1/{route}", params={"user": user, "tag": f"{user}-none"}).is_success


def test_recall_of_a_lesson_is_the_mean_over_its_items(student):
    names = student.items("lesson", 4)
    told = [student.answer(name) for name in names[:2]]
    each = [student.read("recall", item=name, at=at(3))["recall"] for name in names]
    asked = student.read("recall", tag=student.tag("lesson"), at=at(3))
    assert asked["recall"] == pytest.approx(sum(each) / 4)
    first = student.read("next-review", tag=student.tag("lesson"))["due_at"]
    assert first == min(answer["due_at"] for answer in told)


def test_a_deadline_sets_the_pace_through_lessons_that_are_still_locked(student):
    for n in range(4):
        student.items(f"l{n}", 60, "course")
    student.set(l1=["l0"], l2=["l1"], l3=["l2"])
    student.enrol("course", deadline=at(10.5))
    days = student.read("forecast", at=at(0), days=11, plan=True)["days"]
    assert days[0]["new_items"] > 30
    assert sum(day["new_items"] for day in days) == 240


def test_a_probe_on_a_skill_is_a_fresh_question(fresh_api):
    student = Student(fresh_api, "u")
    student.items("a", 9)
    student.set(skill=True, a=[])
    student.enrol("a")
    seen = [entry["item"] for entry in student.sit()]
    fresh_api.change(
        "/v1/experiments/e", arms={"one": {"policy": {}}, "two": {"policy": {}}}, probes_per_day=2
    )
    student.day = 1
    student.answer("a card")
    probe = student.read("probe", at=at(student.day))
    assert (probe["skill"], probe["left_today"]) == (student.tag("a"), 2)
    assert probe["item"] == student.offered()[0] not in seen
    student.answer(probe["item"], probe=True)
    assert student.read("probe", at=at(student.day))["item"] == "a card"
