"""Every page, on `recall demo` and its worker."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.events import review
from tests.support.postgres import free_port
from tests.support.running import Api, Command, wait_until

MARKUP = '<img src=x onerror="document.title=1">/&?#' + "w" * 150


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Started with a database that does not exist, which it must leave alone."""
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    recall = Command(f"sqlite:///{folder}/real.db", folder)
    with recall.running("demo", "--port", port) as process:
        wait_until(lambda: "Key:" in recall.log() or process.poll() is not None, seconds=300)
        with Api(port, re.search(r"Key: +(\S+)", recall.log())[1]) as api:
            wait_until(api.is_ready)
            api.link = re.search(r"Dashboard: (\S+)", recall.log())[1]
            yield api
    assert not (folder / "real.db").exists()
    assert not Path(re.search(r"sqlite:///(\S+)", recall.log())[1]).parent.exists()


@pytest.fixture
def ui(dashboard_of, demo):
    return dashboard_of(demo)


def test_the_printed_link_leads_to_a_verdict_a_broken_item_and_an_experiment(ui, demo):
    ui.page.goto(demo.link)
    ui.shows("Model 2: trustworthy")
    assert "key=" not in ui.page.url
    for check in demo.read("/v1/overview")["accuracy"].values():
        ui.shows(f"{check['reviews']:,}")
        ui.shows(f"{check['constant_log_loss']:.3f}")
    expect(ui.page.locator(".chart svg")).to_have_count(3)

    ui.follow("See why")
    ui.shows("almost nobody passes")
    for label, retired in (("Retire", True), ("Restore", False)):
        ui.button(label).click()
        expect(ui.button(label)).to_have_count(0)
        assert demo.read("/v1/items/cobalt")["retired"] is retired

    ui.follow("Experiments")
    ui.shows("new-items: two-a-day is better")
    ui.shows(demo.read("/v1/experiments/new-items")["verdict"]["text"])
    ui.shows("the difference may be chance")
    gaps = ui.page.locator(".card:has(h2:text-is('Differences')) td.number .soft")
    expect(gaps).to_have_text([re.compile(r"\d\.\d to \S+\.\d$")] * 4)


def test_a_teacher_finds_who_needs_help_and_with_what(ui, demo):
    ui.open("classes")
    ui.follow("Year 7")
    for reason in ("inactive", "falling behind", "not started"):
        ui.shows(reason)
    expect(ui.page.get_by_role("row").filter(has_text="on french")).to_contain_text("learner-07")
    topics = {tag["tag"]: tag["mean_recall"] for tag in demo.read("/v1/cohorts/Year 7")["tags"]}
    assert topics["capitals"] > topics["bones"] + 0.1

    ui.follow("learner-07")
    for order in ("Weakest", "Strongest"):
        [first] = demo.read("/v1/memories", user="learner-07", sort=order.lower(), limit=1)[
            "memories"
        ]
        ui.button(order).click()
        expect(ui.page.locator(".memories .link").first).to_have_text(first["label"])
    ui.page.set_viewport_size({"width": 360, "height": 640})
    ui.page.locator(".memories .link").first.click()
    expect(ui.page.get_by_role("heading", name=first["label"])).to_be_in_viewport()
    expect(ui.page.get_by_label("Predicted recall over time")).to_be_in_viewport(ratio=0.9)


def test_a_learners_page_shows_their_skills_what_is_locked_and_each_curve(ui, demo):
    found = demo.read("/v1/skills", user="learner-42")
    [locked, *_] = [skill["tag"] for skill in found["skills"] if skill["status"] == "locked"]
    ui.open("learner?user=learner-42")
    rows, skills = ui.page.locator(".skills tbody tr"), ui.page.locator(".pair:has(.skills)")
    expect(rows).to_contain_text([f"{s['mastery']['value']:.0%}" for s in found["skills"]])
    rows.get_by_role("button", name=locked, exact=True).click()
    ui.shows(f"Locked. It requires {found['locked'][locked][0]}.")
    rows.get_by_role("button").first.click()
    expect(skills.get_by_role("heading", name="times 2", exact=True)).to_be_visible()
    answers = demo.read("/v1/curve", user="learner-42", tag="times 2")["events"]
    expect(skills.locator(".chart circle.dot")).to_have_count(len(answers))

    ui.open("learner?user=learner-41")
    ui.shows("placed out")
    ui.lacks("Memories")
    rows.filter(has_text="placed out").first.get_by_role("button").click()
    ui.shows("Skipped after the placement test")


def test_sign_in_says_where_the_key_is_and_why_one_is_refused(ui, demo):
    ui.page.goto(ui.address)
    ui.shows("admin.key")
    token = demo.post("/v1/tokens", json={"user": "learner-01"}).json()["token"]
    for key, refusal in (("wrong", "that key is wrong"), (token, "not an admin key")):
        ui.page.get_by_label("Admin key").fill(key)
        ui.page.keyboard.press("Enter")
        expect(ui.page.get_by_role("alert")).to_contain_text(refusal)
    ui.page.get_by_label("Admin key").fill(f" {ui.key} ")
    ui.page.keyboard.press("Enter")
    expect(ui.page.locator("h1")).to_have_text("Overview")


@pytest.mark.parametrize(("leave", "title"), [("Sign out", "Sign in"), ("Classes", "Classes")])
def test_a_late_response_does_not_replace_what_came_after_it(ui, leave, title):
    ui.open("model")
    held = ui.hold("**/v1/users?*")
    ui.follow("Learners")
    expect(ui.page.get_by_text("Loading…")).to_be_visible()
    ui.page.locator("header").get_by_text(leave).click()
    expect(ui.page.locator("h1")).to_have_text(title)
    with ui.page.expect_request_finished(lambda request: "/v1/users" in request.url):
        held[0].continue_()
    ui.page.wait_for_timeout(200)
    assert ui.page.locator("h1").inner_text() == title
    expect(ui.page.get_by_text("Loading…")).to_be_hidden()


def test_long_names_that_look_like_markup_stay_text_and_fit_a_phone(ui, demo):
    name = quote(MARKUP, safe="")
    demo.record(**review(MARKUP, user=MARKUP, tags=[MARKUP]))
    demo.change(f"/v1/users/{name}", cohorts=[MARKUP])
    demo.change(f"/v1/experiments/{name}", arms={MARKUP: {"external": True}, "b": {"policy": {}}})
    ui.page.set_viewport_size({"width": 360, "height": 740})
    ui.open("overview")
    asked = ("items?search=", "study?user=", "learners?search=", "learner?user=", "class?cohort=")
    views = {view + name: MARKUP for view in (*asked, "experiments?name=", "classes?search=")}
    views |= {f"learners?search=x{name}": "No name", "model": "Made", "overview": "Calibration"}
    for view, text in views.items():
        ui.page.locator("h1").evaluate("title => title.remove()")
        ui.page.goto(f"{ui.address}#/{view}")
        ui.page.locator("h1").wait_for()
        ui.shows(text)
        assert ui.page.locator("main img").count() == 0
        assert ui.page.title() == f"{ui.page.locator('h1').text_content()} · Recall"
        assert ui.page.evaluate("document.documentElement.scrollWidth") == 360, view
