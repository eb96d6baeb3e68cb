"""Empty pages, lists and the model's versions. No worker runs, so the tests do its part."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from app.service.training.jobs import fit_now, run_next_fit
from app.service.training.versions import roll_back
from app.service.training.warming import warm_users
from tests.support.events import at, classroom, review
from tests.support.running import wait_until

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
        expect(ui.page).to_have_title(f"{page} · Recall")
    expect(ui.button("Fit now")).to_be_disabled()
    assert ui.api.post("/v1/models").status_code == 409
    assert ui.api.read("/v1/models")["fits"] == []
    ui.open("items?show=suspect")
    ui.shows("No item has been checked yet")

    ui.api.record(**review())
    ui.follow("Overview")
    expect(ui.page.locator(".figures p:not(.soft)")).to_have_text(
        ["learner", "item", "event stored", "model not yet fitted"]
    )
    ui.api.record_all([review(f"q{n % 30}", user=f"u{n // 30}", result=n % 2) for n in range(900)])
    ui.follow("Overview")
    ui.shows("There are no repeats yet")
    ui.shows("Fit it to your learners")


@on_sqlite
def test_one_new_answer_changes_neither_the_verdict_nor_the_history(ui, service):
    ui.api.record_all(classroom(events=120))
    ui.open("overview")
    defaults = ui.api.read("/v1/overview")["accuracy"]["held_out"]
    ui.shows(f"Judged on {defaults['reviews']} reviews")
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
    for same in ("reviews", "observed"):  # so that the two verdicts compare
        assert held_out[same] == pytest.approx(defaults[same])
    ui.shows("it did better than version 1 did on the same ones")
    ui.shows("1, too few")
    ui.shows("Mar 1, 2025 to")


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_model_page_follows_fits_and_rollbacks(ui, service):
    ui.api.record_all(classroom(users=6))
    warm_users(service)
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

    ui.button("Roll back to version 1").click()
    ui.shows("A rollback holds")
    ui.follow("Overview")
    ui.follow("Release it")
    ui.button("Release the hold").click()
    expect(ui.page.get_by_text("A rollback holds")).to_have_count(0)
    assert not ui.api.read("/v1/models")["rollback_holds"]
    fit_now(service, activate=False)
    ui.page.locator("[name='activate 4']").click()
    ui.shows("Version 4 is in use")
    expect(ui.page.get_by_role("row").nth(2)).to_contain_text("Rolled back from")
    expect(ui.button("Roll back")).to_have_text("Roll back to version 1")
    roll_back(service)  # as the command does
    ui.shows("Version 1 is in use")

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


@on_sqlite
def test_back_shows_nothing_after_signing_out_of_a_later_copy_of_the_page(ui):
    ui.api.record(**review(user="private-name"))
    ui.open("learners")
    # Playwright loses hold of a page that comes back from the cache, so another tab is told.
    ui.page.evaluate("() => { onpageshow = () => { localStorage.seen = document.body.innerText } }")
    other = ui.page.context.new_page()
    other.goto(f"{ui.address}icon.svg")
    ui.page.goto(f"{ui.address}icon.svg")
    ui.page.goto(f"{ui.address}#/model")
    ui.button("Sign out").click()
    ui.page.evaluate("history.go(-2)")
    seen = wait_until(lambda: other.evaluate("localStorage.seen"), seconds=30)
    assert "Sign in" in seen
    assert "private-name" not in seen


@on_sqlite
def test_next_skips_no_row_after_a_restore_and_keeps_the_focus(ui):
    names = [f"item-{n:02}" for n in range(53)]
    ui.api.change("/v1/items", items=[{"item": name, "retired": True} for name in names])
    ui.open("items?show=retired")
    ui.page.locator("tbody tr").last.scroll_into_view_if_needed()
    expect(ui.page.get_by_role("columnheader", name="Difficulty")).to_be_in_viewport()
    for restored in (1, 2):
        ui.button("Restore").first.click()
        expect(ui.button("Retire")).to_have_count(restored)
    ui.page.get_by_role("link", name="Next").press("Enter")
    expect(ui.column()).to_have_text(names[50:])
    expect(ui.button("Next")).to_be_focused()


@on_sqlite
def test_a_learners_figures_agree_with_each_other(ui):
    ui.api.record(**review(user="undone", id="slip"))
    ui.api.undo("undone", "slip")
    ui.open("learners")
    ui.shows("not started")
    ui.follow("undone")
    expect(ui.page.locator(".figures .card", has_text="ability")).not_to_contain_text("%")

    events = [review(f"word-{n}", tags=["kept"]) for n in range(120)]
    ui.api.record_all([*events, review("café", tags=["old"]), review("gone")])
    ui.api.change("/v1/users/u", left_tags=["old"], policy={"daily_minutes": 1})
    ui.api.change("/v1/items/gone", retired=True)
    ui.open("learner?user=u")
    expect(ui.page.locator(".figures .card", has_text="due now")).to_contain_text("120")
    ui.lacks("due this week")
    expect(ui.page.get_by_text(re.compile(r"Due Mar \d+, 2025, \d+:\d\d"))).to_be_visible()
    for typed, why in (("cafe", "left"), ("gone", "retired")):
        ui.page.get_by_label("Find a memory").fill(typed)
        expect(ui.column(3, ".memories")).to_have_text([why])
        ui.page.locator(".memories .link").click()
        ui.shows(f"Not due: {why}")
        expect(ui.page.locator(".chart .due")).to_have_count(0)


@on_sqlite
def test_names_that_differ_only_in_spaces_look_different(ui):
    names = ["ann lee", "ann  lee", " ann lee", "ann lee ", "ann\N{NO-BREAK SPACE}lee"]
    ui.api.record_all([review(user=name) for name in names])
    ui.open("learners")
    assert len({" ".join(text.split()) for text in ui.column().all_inner_texts()}) == len(names)


@on_sqlite
def test_a_decided_experiment_can_be_adopted_and_ended(ui):
    arms = {"usual": {"policy": {}}, "high": {"policy": {"target_recall": 0.95}}}
    ui.api.change("/v1/experiments/trial", arms=arms)
    report = ui.api.read("/v1/experiments/trial")
    ui.open("experiments")
    ui.shows("Let it run")
    expect(ui.button("Adopt")).to_have_count(0)

    report["verdict"] |= {"state": "different", "better": "high"}
    ui.page.route("**/experiments/trial?*", lambda route: route.fulfill(json=report), times=1)
    ui.page.reload()
    ui.button("Adopt and end").click()
    ui.shows("will hold for every learner")
    assert ui.api.read("/v1/policy")["target_recall"] == 0.9
    ui.button("Adopt and end").click()
    ui.shows("trial has ended")
    assert ui.api.read("/v1/policy")["target_recall"] == 0.95
    assert ui.api.read("/v1/experiments")["experiments"] == []


@on_sqlite
def test_a_learners_page_says_why_a_weak_item_and_a_lesson_wait(ui):
    now = datetime.now(UTC)
    ui.api.change("/v1/items", items=[{"item": tag, "tags": [tag]} for tag in ("one", "two")])
    ui.api.change("/v1/tags", tags=[{"tag": "two", "requires": ["one"]}])
    ui.api.change("/v1/users/ana", enrolled_tags=["one", "two"])
    times = [(now - timedelta(days=day, minutes=1)).isoformat() for day in range(10)]
    ui.api.record_all([{"user": "ana", "item": "one", "result": 0, "timestamp": t} for t in times])
    ui.open("learner?user=ana")
    expect(ui.column(3, ".memories")).to_have_text("set aside")
    ui.shows("Set aside until")
    ui.shows("two requires one.")
