"""The dashboard in headless Chromium, on the demo's class."""

import re
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacking
from tests.support.events import review
from tests.support.postgres import free_port
from tests.support.running import Api, Command, wait_until

MARKUP = '<img src=x onerror="document.title=1">/&?#'
VIEWS = ["overview", "learners", "learner?user=learner-01", "items", "study"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Started with a database that does not exist, which it must leave alone."""
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    recall = Command(f"sqlite:///{folder}/real.db", folder)
    with recall.running("demo", "--port", port) as process:
        wait_until(lambda: "Key:" in recall.log() or process.poll() is not None, seconds=300)
        with Api(port, re.search(r"Key: +(\S+)", recall.log())[1]) as api:
            wait_until(api.is_ready)
            api.dashboard = re.search(r"Dashboard: (\S+)", recall.log())[1]
            yield api
    assert not (folder / "real.db").exists()
    assert not Path(re.search(r"sqlite:///(\S+)", recall.log())[1]).parent.exists()


@pytest.fixture(scope="module")
def browser():
    program = (
        shutil.which("chromium") or shutil.which("google-chrome") or lacking("install Chromium")
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, demo):
    """Signed in. It fails the test on any script error or request to another host."""
    with browser.new_context() as context:
        page, faults, home = context.new_page(), [], str(demo.base_url)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.goto(demo.dashboard)
        page.get_by_role("heading", name="Overview").wait_for()
        yield page
        assert faults == []


def visit(page, view):
    page.goto(f"{page.url.partition('#')[0]}#/{view}")
    page.reload()
    page.locator("h1").wait_for()


def test_nothing_shows_without_an_admin_key(page, demo):
    assert "key=" not in page.url
    page.get_by_role("button", name="Sign out").click()
    for key, heading in (("wrong", "Sign in"), (demo.dashboard.partition("key=")[2], "Overview")):
        page.get_by_label("Admin key").fill(key)
        with page.expect_response("**/v1/overview*"):
            page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(heading)
        expect(page.get_by_text("Refused")).to_have_count(int(key == "wrong"))


def test_the_overview_shows_a_fitted_class(page, demo):
    expect(page.locator(".figures")).to_contain_text(f"{demo.read('/v1/overview')['events']:,}")
    expect(page.locator(".chart svg")).to_have_count(3)
    expect(page.get_by_role("row").nth(1)).to_contain_text("2 active")


def test_a_learners_memories_each_have_a_curve(page, demo):
    page.get_by_role("link", name="Learners").click()
    page.get_by_role("link", name="learner-02").click()
    memory = demo.read("/v1/memories", user="learner-02")["memories"][0]
    page.get_by_role("button", name=memory["item"], exact=True).click()
    expect(page.get_by_role("heading", name=memory["item"], exact=True)).to_be_visible()
    events = demo.read("/v1/events", user="learner-02", item=memory["item"])["events"]
    expect(page.get_by_label("Predicted recall over time").locator("circle")).to_have_count(
        len(events)
    )


def test_studying_moves_the_curve_and_can_be_undone(page, demo):
    def history():
        return demo.read("/v1/events", user="dashboard-guest")["events"]

    visit(page, "study")
    item, before = page.locator(".prompt strong").inner_text(), len(history())
    page.get_by_role("button", name="easy").dblclick()
    expect(page.get_by_text("without this answer")).to_be_visible()
    assert [(event["item"], event["grade"]) for event in history()[before:]] == [(item, 4)]
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="good").click()
    page.get_by_role("button", name="Next item").click()
    expect(page.locator(".prompt strong")).not_to_have_text(item)
    assert [event["undone"] for event in history()[before:]] == [True, False]


def test_names_that_look_like_markup_stay_text(page, demo):
    name = MARKUP
    demo.record(**review(name, user=name, tags=[name]))
    for view in ("items?search=", "study?user=", "learners?search="):
        visit(page, view + quote(name))
        expect(page.get_by_text(name, exact=True).first).to_be_visible()
        assert page.locator("main img").count() == 0
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)
    assert (page.locator("main img").count(), page.title()) == (0, "Recall")


def test_every_view_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    for view in VIEWS:
        visit(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
