"""Empty pages, lists and the model's versions. No worker runs, so the tests do its part."""

import pytest
from playwright.sync_api import expect

from app.service.state.warming import warm_users
from app.service.training.jobs import fit_now, run_next_fit
from tests.support.events import at, classroom, review

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def ui(dashboard_of, fresh_api):
    return dashboard_of(fresh_api)


@on_sqlite
def test_every_empty_page_says_what_to_do(ui):
    ui.open("overview")
    ui.shows("recall demo")
    advice = {"Learners": "No learners yet", "Items": "No items yet", "Classes": "PUT /v1/users"}
    advice |= {"Experiments": "PUT /v1/experiments", "Study": "recall import", "Model": "Fit now"}
    for page, text in advice.items():
        ui.follow(page)
        ui.shows(text)

    ui.api.record_all([review(f"q{n % 30}", user=f"u{n // 30}", result=n % 2) for n in range(900)])
    ui.follow("Overview")
    ui.shows("There are no repeats yet")
    ui.shows("Fit it to your learners")


@on_sqlite
def test_one_new_answer_changes_neither_the_verdict_nor_the_history(ui, service):
    ui.api.record_all(classroom(events=120))
    fit_now(service, activate=True)
    held_out = ui.api.read("/v1/overview")["accuracy"]["held_out"]
    ui.api.record(user="guest", item="item-1", result=0)
    ui.open("overview")
    ui.shows(f"Judged on {held_out['reviews']} reviews by 12 learners, held out of its fit")
    expect(
        ui.page.get_by_role("row", name="Calibration error").get_by_role("cell")
    ).to_contain_text(
        [f"{held_out['calibration_error']:.1%}", "–"]  # noqa: RUF001
    )
    ui.shows("1, too few")
    ui.shows("Mar 1, 2025 to")


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_model_page_follows_fits_rollbacks_and_roll_outs(ui, service):
    ui.api.record_all(classroom(users=6))
    ui.open("model")
    ui.button("Fit now").dblclick()
    ui.shows("A fit is waiting to start")
    assert (run_next_fit(service), run_next_fit(service)) == (True, False)
    ui.shows("Version 2 is in use")
    ui.shows("for version 1")
    ui.shows("6 learners to go")
    warm_users(service)
    ui.lacks("to go")

    ui.button("Roll back to version 1").click()
    ui.shows("A rollback holds")
    fit_now(service, activate=True)
    newest = ui.page.get_by_role("row").nth(1)
    expect(newest).to_contain_text("Not activated")
    expect(newest).to_contain_text("a rollback holds")
    newest.get_by_role("button", name="Activate").click()
    ui.shows("Version 3 is in use")
    ui.lacks("rollback")

    ui.button("Roll back to version 2").click()
    ui.button("Release the hold").click()
    expect(ui.page.get_by_text("A rollback holds")).to_have_count(0)
    assert not ui.api.read("/v1/models")["rollback_holds"]

    ui.page.route("**/v1/models?*", lambda route: route.abort())
    ui.shows("This page may be out of date")
    ui.page.unroute("**/v1/models?*")
    ui.lacks("out of date")


def test_lists_keep_the_readers_place_and_search_in_any_script(ui):
    names = [*(f"user-{n:03}" for n in range(110)), "Émilie", "Иван"]
    ui.api.record_all([review(user=name) for name in names])
    ui.open("learners")
    ui.follow("Next")
    ui.shows("51 to 100 of 112, page 2 of 3")
    link = ui.page.get_by_role("link", name="user-095")
    link.focus()
    top = ui.page.evaluate("scrollY")
    ui.page.keyboard.press("Enter")
    expect(ui.page.locator("h1")).to_have_text("user-095")
    ui.page.go_back()
    expect(link).to_be_focused()
    assert ui.page.evaluate("scrollY") == top > 500

    search = ui.page.get_by_label("Find a learner")
    for typed, found in (("émilie", "Émilie"), ("иван", "Иван"), ("user-007 ", "user-007")):
        search.fill(typed)
        ui.page.keyboard.press("Enter")
        expect(ui.page.locator("tbody a")).to_have_text([found])
        expect(search).to_be_focused()


@on_sqlite
def test_a_curves_dots_tell_what_the_api_gives(ui):
    events = [{"result": 1}, {"quiz_type": "study"}, {"result": 0}, {"action": "reset"}]
    for day, event in enumerate(events):
        ui.api.record(user="u", item="a", timestamp=at(9 * day, microseconds=456), **event)
    ui.open("learner?user=u")
    recalls = [each["recall"] for each in ui.api.read("/v1/curve", user="u", item="a")["events"]]
    words = zip(("passed", "studied", "missed", "reset"), recalls, strict=True)
    expect(ui.page.get_by_label("Predicted recall over time").locator("title")).to_contain_text(
        [f"{word} at {recall:.0%}" for word, recall in words]
    )
