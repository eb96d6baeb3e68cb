"""A term as a teacher has it, with only their link."""

import csv
import random
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.running import checked

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

FORMULA = '=1+1,"é"'
PUPILS = [*(f"pupil {n}" for n in range(1, 60)), FORMULA]
WORDS = [f"word {n}" for n in range(10)]


def answers(user, days_ago, share_right):
    chance, now = random.Random(user), datetime.now(UTC)
    return [
        {"user": user, "item": word, "result": int(chance.random() < share_right)}
        | {"timestamp": (now - timedelta(days=day, minutes=n)).isoformat()}
        for day in days_ago
        for n, word in enumerate(WORDS)
    ]


@pytest.fixture
def ui(dashboard_of, fresh_api):
    api = fresh_api
    api.change("/v1/items", items=[{"item": word, "tags": ["french"]} for word in WORDS])
    for user in PUPILS:
        checked(api.put(f"/v1/users/{user}", json={"cohorts": ["7B"], "enrolled_tags": ["french"]}))
    api.change("/v1/users/stranger", cohorts=["8A"])
    work = [answers(user, [3, 2, 1, 0.1], 0.2 if user == "pupil 58" else 1) for user in PUPILS[1:]]
    api.record_all([event for own in work for event in own])
    ui = dashboard_of(api)
    ui.page.goto(checked(api.post("/v1/tokens", json={"cohorts": ["7B"]}))["dashboard_url"])
    ui.follow("7B")
    ui.shows("Who needs help")
    return ui


def test_a_link_opens_only_a_teachers_pages(ui):
    expect(ui.page.locator("nav a:visible")).to_have_text(["Classes"])
    assert "key=" not in ui.page.url
    expect(ui.column(1, ".help")).to_have_text(["pupil 58", "pupil 1"])
    ui.shows("right in the last 30 answers")
    ui.follow("pupil 2")
    ui.shows("Memories")
    ui.lacks("Study as")
    for view, text in (
        ("learners", "Classes"),
        ("learner?user=stranger", "Nobody in your classes"),
        ("class?cohort=8A", "No such class"),
        ("overview", "Classes"),
    ):
        ui.page.goto(f"{ui.address}#/{view}")
        ui.shows(text)
    ui.lacks("8A")

    ui.api.delete("/v1/tokens", params={"cohort": "7B"})
    ui.follow("7B")
    ui.shows("Ask your app for a new one")


def test_work_is_set_followed_downloaded_and_deleted(ui):
    ui.page.get_by_role("link", name="Set work").first.click()
    ui.page.get_by_label("Name").fill("Week 1/2?")
    ui.button("Set it").click()
    ui.shows("Choose at least one topic")
    ui.page.get_by_label("french").check()
    ui.page.get_by_label("Goal").fill("70")
    ui.button("Set it").click()
    ui.shows("10 items, with a goal of 70%")
    expect(ui.column().first).to_have_text("pupil 58")
    expect(ui.column(2).first).to_have_text("behind")

    with ui.page.expect_download() as download:
        ui.button("Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = {row["user"]: row for row in csv.DictReader(file)}
    members = ui.api.read("/v1/cohorts/7B/assignments/Week 1%2F2%3F")["members"]
    expected = {member["user"].replace("=", "'="): member["status"] for member in members}
    assert {user: row["status"] for user, row in rows.items()} == expected
    assert (len(rows), rows["pupil 1"]["completed_at"]) == (len(PUPILS), "")

    ui.follow("Change")
    ui.page.get_by_label("Goal").fill("75")
    ui.button("Save").click()
    ui.shows("a goal of 75%")
    ui.follow("7B")
    ui.shows("58 done")
    ui.follow("Week 1/2?")
    for _ in ("asked", "confirmed"):
        ui.button("Delete").click()
    ui.shows("None yet")


def test_class_tables_sort_and_page_where_they_stand(ui):
    names, table = ui.column(1, ".matrix"), ui.page.locator(".scroll:has(.matrix)")
    ui.button("Right lately").click()
    expect(names.first).to_have_text("pupil 58")
    table.evaluate("box => { box.scrollIntoView(); box.scrollTop = 9999 }")
    expect(ui.button("Right lately")).to_be_in_viewport()

    ui.button("Next").focus()
    top = ui.page.evaluate("scrollY")
    ui.page.keyboard.press("Enter")
    expect(names.last).to_have_text("pupil 1")
    expect(ui.button("Next")).to_be_focused()
    assert ui.page.evaluate("scrollY") == pytest.approx(top, abs=1)
    assert top > 100

    names.last.get_by_role("link").click()
    expect(ui.page).to_have_title("pupil 1 · Recall")
    ui.page.go_back()
    expect(names.last.get_by_role("link")).to_be_focused()
    ui.button("Recall of what was seen").click()
    ui.page.get_by_label("Find a learner").fill('"E')
    expect(names).to_have_text([FORMULA])
