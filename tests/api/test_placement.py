"""A placement test, as an app gives it: ask, post the answer, and go on until it is done."""

from zlib import crc32

import pytest

from tests.api.test_courses import MINUTE, Student
from tests.support.events import at


@pytest.fixture
def student(api, request):
    """The name seeds the choice of questions, so it is the same in every run."""
    return Student(api, f"placed-{crc32(request.node.name.encode())}")


def take_test(student, knows, **query):
    """The items asked, and the last step."""
    asked = []
    while not (step := student.read("placement", at=at(student.day), **query))["done"]:
        asked.append(step["item"])
        student.answer(step["item"], int(knows(step["item"])), placement=True)
    student.day += 20 * MINUTE
    return asked, step


@pytest.mark.parametrize("known", [100, 600, 1100])
def test_it_finds_the_edge_on_an_empty_install(student, known):
    words = student.items("words", 1200)
    student.enrol("words")
    asked, step = take_test(student, {*words[:known]}.__contains__, tag=student.tag("words"))
    assert 10 <= len({*asked}) == len(asked) <= 30
    assert step["score"]["low"] < known / 1200 < step["score"]["high"]
    assert step["score"]["value"] == pytest.approx(known / 1200, abs=0.06)
    entries = student.queue()["items"]
    assert {entry["kind"] for entry in entries} == {"new"}
    assert known - 60 <= words.index(entries[0]["item"]) <= known


def test_lessons_that_are_known_in_turn_are_then_taught_in_turn(student):
    lessons = [f"lesson{n}" for n in range(6)]
    words = [name for lesson in lessons for name in student.items(lesson, 100)]
    student.enrol(*lessons)
    take_test(student, {*words[:300]}.__contains__, tag=[*map(student.tag, lessons)])
    entries = student.queue()["items"]
    taught = [words.index(e["item"]) for e in entries if e["quiz_type"] == "study"]
    checks = [words.index(e["item"]) for e in entries if e["quiz_type"] != "study"]
    assert 270 <= min(taught) < max(taught) <= 320
    assert len(checks) == 2
    assert max(checks) < min(taught)


def test_separate_courses_still_take_turns_after_it(student):
    courses = [student.items(course, 100) for course in "ab"]
    student.enrol("a", "b")
    for course, names in zip("ab", courses, strict=True):
        take_test(student, {*names[:40]}.__contains__, tag=student.tag(course))
    for name, names in zip(sorted(student.offered()[:2]), courses, strict=True):
        assert name in names[30:41]


def test_what_is_skipped_follows_each_chain_of_skills(student):
    questions = [student.items(f"s{n}", 6, "maths") for n in range(10)]
    student.set(skill=True, **{f"s{n}": [f"s{n - 2}"] * (n > 1) for n in range(10)})
    student.enrol("maths")
    for skill, question, result in ((6, 0, 1), (6, 1, 1), (4, 0, 1), (1, 0, 0), (7, 0, 1)):
        student.answer(questions[skill][question], result, placement=True)
    student.day += 20 * MINUTE
    assert student.skills(student.queue()["items"]) == "s1s8"


def test_where_order_says_nothing_the_score_is_the_models(student):
    lessons = [student.items(f"lesson{n}", 100) for n in range(4)]
    tags = [student.tag(f"lesson{n}") for n in range(4)]
    asked, step = take_test(student, {*lessons[1], *lessons[3]}.__contains__, tag=tags)
    assert len(asked) <= 45
    assert all({*asked} & {*lesson} for lesson in lessons)
    ready = student.read("readiness", tag=tags, at=step["at"], plan=False)["without_study"]
    assert step["score"]["value"] == pytest.approx(ready["value"], abs=0.01)
    assert step["score"]["low"] < 0.5 < step["score"]["high"]


def test_it_follows_what_skills_require_whatever_their_positions(student):
    order = [7, 2, 9, 4, 0, 11, 5, 1, 8, 3, 10, 6]
    questions = {n: student.items(f"s{n}", 8, "maths") for n in order}
    student.set(skill=True, s0=[], **{f"s{n}": [f"s{n - 1}"] for n in range(1, 12)})
    known = {name for n in range(4) for name in questions[n]}
    asked, step = take_test(student, known.__contains__, tag=student.tag("maths"))
    assert len(asked) <= 25
    assert step["score"]["value"] == pytest.approx(1 / 3, abs=0.05)
    assert step["score"]["high"] - step["score"]["low"] < 0.25


def test_it_offers_each_item_once_and_none_that_is_answered_or_retired(student):
    names = student.items("quiz", 6)
    student.answer(names[0])
    student.api.change("/v1/items", items=[{"item": names[1], "retired": True}])
    names.append(student.tag("never named before"))
    asked = []
    while (step := student.read("placement", item=names))["item"]:
        asked.append(step["item"])
        student.answer(step["item"], placement=True)
    assert (sorted(asked), step["done"]) == (sorted(names[2:]), True)
    assert student.read("placement", tag=student.tag("quiz"))["item"] is None


def test_people_get_different_questions_and_each_the_same_until_they_answer(student):
    student.items("bank", 100)

    def first(n):
        query = {"user": student.tag(n), "tag": student.tag("bank"), "at": at(0)}
        return student.api.read("/v1/placement", **query)

    assert first(0) == first(0)
    assert len({first(n)["item"] for n in range(30)}) >= 12


def test_a_token_sees_only_its_own_courses_labels(student):
    [own], [hidden] = (student.items(tag, 1, label="Secret") for tag in ("own", "hidden"))
    student.enrol("own")
    token = student.api.post("/v1/tokens", json={"user": student.user}).json()["token"]

    def ask(**query):
        headers = {"Authorization": f"Bearer {token}"}
        return student.api.get(
            "/v1/placement", params={"user": student.user} | query, headers=headers
        )

    assert [ask(item=name).json()["label"] for name in (own, hidden)] == ["Secret", None]
    assert ask(tag=student.tag("own")).json()["item"] == own
    assert ask(tag=student.tag("hidden")).status_code == 403


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({}, 422),
        ({"tag": "a", "item": "b"}, 422),
        ({"item": "b", "quiz_type": "study"}, 422),
        ({"tag": "on no item"}, 404),
    ],
)
def test_it_needs_something_to_ask(api, user, query, status):
    assert api.get("/v1/placement", params={"user": user} | query).status_code == status


def test_skills_are_listed_in_order_with_what_is_locked(student):
    questions = [student.items(skill, 6, "maths") for skill in "abcd"]
    student.items("cards", 2, "maths")
    student.set(skill=True, a=[], b=["a"], c=["b"], d=["c"])
    student.set(cards=["d"])
    student.enrol("maths")
    for name in questions[0][:2]:
        student.answer(name, placement=True)
    student.sit(most=2)
    found = student.read("skills", at=at(student.day))
    assert [skill["status"] for skill in found["skills"]] == ["skipped", "learnt", "new", "locked"]
    assert found["locked"] == {student.tag(t): [student.tag(r)] for t, r in (("cards", "d"), "dc")}
    for skill in found["skills"]:
        asked = {"tag": skill["tag"], "at": at(student.day)}
        assert skill["mastery"]["value"] == pytest.approx(student.read("recall", **asked)["recall"])
    due_at = student.read("next-review", tag=student.tag("b"))["due_at"]
    assert [skill["due_at"] for skill in found["skills"]] == [None, due_at, None, None]
    student.enrol()
    student.api.change(f"/v1/users/{student.user}", left_tags=[])
    assert [skill["tag"] for skill in student.read("skills")["skills"]] == [student.tag("b")]
