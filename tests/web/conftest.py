"""The dashboard in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacking


class Dashboard:
    def __init__(self, page, api):
        self.page, self.api = page, api
        self.address = f"http://127.0.0.1:{api.port}/dashboard/"
        self.key = api.headers["Authorization"].removeprefix("Bearer ")

    def open(self, view):
        """Signed in, in a page that is loaded afresh."""
        self.page.goto(f"{self.address}icon.svg")
        self.page.evaluate("key => sessionStorage.setItem('recall-key', key)", self.key)
        self.page.goto(f"{self.address}#/{view}")
        self.page.locator("h1").wait_for()

    def column(self, number=1, within="main"):
        return self.page.locator(f"{within} tbody td:nth-child({number})")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).last.click()

    def shows(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def lacks(self, text):
        expect(self.page.locator("main")).not_to_contain_text(text)

    def hold(self, pattern):
        """Requests wait in the list that is given back, for the test to settle."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))
        return held


@pytest.fixture(scope="module")
def browser():
    program = (
        shutil.which("chromium") or shutil.which("google-chrome") or lacking("install Chromium")
    )
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        as_people_have_it = ["--disable-back-forward-cache"]
        yield playwright.chromium.launch(
            executable_path=program, ignore_default_args=as_people_have_it
        )


@pytest.fixture
def dashboard_of(browser):
    """It fails the test on any script error, blocked content or request to another host."""
    with browser.new_context(locale="en-US") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield lambda api: Dashboard(page, api)
        assert faults == []
