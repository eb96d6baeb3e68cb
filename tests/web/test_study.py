"""Study must record what was meant, once, and show what is recorded."""

from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.events import review

on_sqlite = pytest.mark.parametrize("api", ["sqlite"], indirect=True)
EVENTS = "**/v1/events?*"


@pytest.fixture
def ui(dashboard_of, api, user):
    """With two items due."""
    api.record_all([review(item, user=user) for item in ("a", "b")])
    ui = dashboard_of(api)
    ui.open(f"study?user={user}")
    return ui


def grades(ui, user):
    """Of the answers given here that stand."""
    events = ui.api.read("/v1/events", user=user)["events"]
    return [event["grade"] for event in events if event["grade"] and not event["undone"]]


def press_twice(ui, name, gap_ms):
    """As a finger does: at one spot, whatever is there by then."""
    expect(ui.button(name)).to_be_enabled()
    box = ui.button(name).bounding_box()
    # In the page, so that a busy machine cannot stretch the gap.
    ui.page.evaluate(
        """async ([x, y, gap]) => {
            document.elementFromPoint(x, y).click();
            await new Promise((done) => setTimeout(done, gap));
            document.elementFromPoint(x, y).click();
        }""",
        [box["x"] + box["width"] * 0.4, box["y"] + box["height"] / 2, gap_ms],
    )


@on_sqlite
@pytest.mark.parametrize("gap_ms", [100, 250])
def test_a_double_click_is_one_action(ui, user, gap_ms):
    for done in ([2], [2, 2]):
        press_twice(ui, "hard", gap_ms)
        expect(ui.button("Next item")).to_be_enabled()
        ui.shows("without this answer")
        press_twice(ui, "Next item", gap_ms)
        expect(ui.button("Undo")).to_be_enabled()
        assert grades(ui, user) == done
    press_twice(ui, "Undo", gap_ms)
    expect(ui.button("hard")).to_be_enabled()
    assert grades(ui, user) == [2]


def lose_the_response(route):
    route.fetch()
    route.abort()


def test_a_cut_off_answer_or_undo_can_be_tried_again(ui, user):
    for press, doubt, outcome, standing in (
        ("good", "may not have been recorded", "Recorded as good", [3]),
        ("Undo", "may not have been undone", "How did it go?", []),
    ):
        ui.page.route(EVENTS, lose_the_response, times=1)
        ui.button(press).click()
        ui.shows(doubt)
        expect(ui.button("easy")).to_have_count(0)
        ui.button("Try again").click()
        ui.shows(outcome)
        expect(ui.page.get_by_role("alert")).to_have_count(0)
        assert grades(ui, user) == standing


@on_sqlite
def test_an_answer_that_hangs_can_be_discarded_before_it_arrives(ui, user):
    ui.page.evaluate("() => { window.real = AbortSignal.timeout }")
    ui.page.evaluate("() => { AbortSignal.timeout = () => real.call(AbortSignal, 300) }")
    held = ui.hold(EVENTS)
    ui.button("good").click()
    ui.shows("The service did not answer in time.")
    ui.page.evaluate("() => { AbortSignal.timeout = real }")
    late = held[0].request.post_data_json
    ui.page.unroute(EVENTS)
    ui.button("Discard it").click()
    ui.shows("How did it go?")
    assert ui.api.record(**late)["undone"]

    ui.page.route(EVENTS, lambda route: route.fulfill(status=502, body="<h1>Oops</h1>"), times=1)
    ui.button("easy").click()
    ui.shows("The service answered 502.")
    ui.button("Try again").click()
    ui.shows("Recorded as easy")
    assert grades(ui, user) == [4]


@on_sqlite
def test_an_empty_queue_says_why_and_a_missed_item_comes_back(dashboard_of, api, user):
    api.record(**review("only", user=user))
    ui = dashboard_of(api)
    ui.open(f"study?user={user}")
    ui.button("Again").click()
    ui.shows("Recorded as again")
    later = quote((datetime.now(UTC) + timedelta(minutes=11)).isoformat())
    ui.page.route(
        "**/v1/queue?*",
        lambda route: route.continue_(url=f"{route.request.url}&at={later}"),
        times=1,
    )
    ui.button("Next item").click()
    ui.button("good").click()
    ui.button("Next item").click()
    ui.shows("Nothing is due now.")
    ui.shows("The next item comes in")

    api.record(**review("due", user=user))
    api.change(f"/v1/users/{user}", policy={"daily_minutes": 0.01})
    ui.button("Check again").click()
    ui.shows("budget for study is spent")

    ui.open(f"study?user={user}x")
    ui.shows("No such learner")
    assert api.get(f"/v1/users/{user}x").status_code == 404


@on_sqlite
def test_an_unsaved_answer_outlives_a_reload_and_counts_once(ui, user):
    for cut_off, standing in ((lambda route: route.abort(), [3]), (lose_the_response, [3, 3])):
        ui.page.route(EVENTS, cut_off, times=1)
        ui.button("good").click()
        ui.shows("may not have been recorded")
        ui.page.reload()
        ui.shows("Recorded as good")
        assert grades(ui, user) == standing
        ui.page.reload()
        ui.lacks("Recorded as good")


@on_sqlite
@pytest.mark.parametrize("press", ["good", "Undo"])
def test_an_erased_learner_stays_erased(ui, user, press):
    ui.button("hard").click()
    ui.button("Next item").click()
    expect(ui.button("good")).to_be_enabled()
    assert ui.api.delete(f"/v1/users/{user}").is_success
    ui.button(press).click()
    ui.shows("has been erased")
    ui.page.reload()
    ui.shows("No such learner")
    assert ui.api.read("/v1/events", user=user)["events"] == []


@on_sqlite
def test_the_next_item_comes_with_the_answer_and_studying_ahead_lasts(ui, user):
    ui.api.change(f"/v1/items/{user}", label="A label")
    ui.api.record(user=user, item=user, result=1)
    asked = []
    ui.page.on("request", lambda request: asked.append(request.url))
    ui.button("good").click()
    ui.button("Next item").click()
    ui.button("good").click()
    assert not [url for url in asked if "/v1/queue" in url]

    ui.button("Next item").click()
    ui.button("Study ahead").click()
    ui.shows("A label")
    ui.button("good").click()
    ui.button("Next item").click()
    ui.shows("How did it go?")


@on_sqlite
def test_a_questions_curve_is_said_to_be_its_skills(dashboard_of, api, user):
    skill = f"skill of {user}"
    api.change("/v1/tags", tags=[{"tag": skill, "skill": True}])
    api.record(**review(f"question of {user}", user=user, tags=[skill]))
    ui = dashboard_of(api)
    ui.open(f"study?user={user}")
    ui.shows(f"a fresh question of the skill {skill}")
