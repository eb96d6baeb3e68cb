"""The design's promises, held against generated histories on both databases.

The key promise is in `api/test_access.py`, and those that need processes are in `cli/`.
"""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.evaluation.prequential import Served, walk
from app.evaluation.trial import from_tables
from app.files.options import ReadOptions
from app.files.read import LogFile
from app.model.model import default_model
from app.service.admin.verify import verify
from app.service.ingest.importing import import_events
from tests.conftest import open_service
from tests.support.events import at, review, write_events
from tests.support.running import checked, serving

TAGS = {"plain": [], "tagged": ["p"], "twice-tagged": ["p", "q"], "other": ["q"]}

answers = st.fixed_dictionaries(
    {"result": st.sampled_from([0, 0.5, 1, 1])},
    optional={
        "quiz_type": st.sampled_from(["recall", "recognition", "never-seen"]),
        "grade": st.integers(1, 4),
        "duration_ms": st.sampled_from([0, 1500, 9000, 2**31 - 1]),
        "choices": st.integers(2, 6),
        "feedback": st.booleans(),
    },
)
exposures = st.just({"quiz_type": "study"})
actions = st.sampled_from(
    [{"action": name} for name in ("suspend", "resume", "reset")]
    + [{"action": "reschedule", "due_at": at(50)}]
)
# Few distinct days, so that ties are common.
days = st.sampled_from([-400, 0, 1e-5, 0.004, 0.3, 1, 2, 9, 30]) | st.floats(-5, 40)


@st.composite
def histories(draw, kinds=st.one_of(answers, answers, exposures, actions)):  # noqa: B008
    """Events in the order in which they count."""
    rows = draw(
        st.lists(st.tuples(days, st.sampled_from(list(TAGS)), kinds), min_size=1, max_size=14)
    )
    return [
        {"id": f"e{n}", "item": item, "tags": TAGS[item], "timestamp": at(day), **kind}
        for n, (day, item, kind) in enumerate(sorted(rows, key=lambda row: row[0]))
    ]


def for_new_user(events):
    user = uuid.uuid4().hex
    return user, [event | {"user": user} for event in events]


def log_file(tmp_path_factory, events):
    path = write_events(tmp_path_factory.mktemp("log") / "log.csv", events)
    graded = any("grade" in event for event in events)
    return LogFile(path, ReadOptions(columns={"grade": "grade"} if graded else {}))


def predictions(api, user, items, **defaults):
    body = {"user": user, "items": items, **defaults}
    return checked(api.post("/v1/recall/batch", json=body))["predictions"]


def everything_about(api, user):
    profile = api.read(f"/v1/users/{user}")
    return {
        "memories": api.read("/v1/memories", user=user, at=at(3000))["memories"],
        "future": predictions(api, user, list(TAGS), at=at(60)),
        "past": predictions(api, user, list(TAGS), at=at(1)),
        "learner": [profile[field] for field in ("ability", "mastery", "last_event_at")],
    }


def after_a_clean_replay(api, events):
    user, events = for_new_user(events)
    api.change(f"/v1/users/{user}")
    api.record_all(events)
    return everything_about(api, user)


def shuffled_keeping_ties(events, random):
    order = random.sample(events, len(events))
    tied = {e["timestamp"]: [x for x in events if x["timestamp"] == e["timestamp"]] for e in events}
    return [tied[event["timestamp"]].pop(0) for event in order]


@pytest.fixture(autouse=True, scope="module")
def _known_items_and_a_final_check(api):
    for item, tags in TAGS.items():
        api.change(f"/v1/items/{item}", tags=tags)
    yield
    assert verify(api.service).differing_users == []


@given(histories(), st.randoms())
def test_late_repeated_and_batched_events_end_in_the_same_state(api, history, random):
    user, events = for_new_user(shuffled_keeping_ties(history, random))
    sent = 0
    while sent < len(events):
        size = random.randint(1, 4)
        repeats = random.sample(events[:sent], min(sent, 1))
        if size == 1:
            api.record(**events[sent])
        else:
            api.record_all(repeats + events[sent : sent + size])
        sent += size
    assert everything_about(api, user) == after_a_clean_replay(api, history)


@given(histories(), st.randoms())
def test_a_file_gives_what_posting_gives(api, tmp_path_factory, history, random):
    user, events = for_new_user(shuffled_keeping_ties(history, random))
    assert import_events(api.service, log_file(tmp_path_factory, events)).imported == len(events)
    assert everything_about(api, user) == after_a_clean_replay(api, history)


@given(histories(), st.data())
def test_an_undone_event_might_never_have_come(api, history, data):
    fates = [data.draw(st.sampled_from(["kept", "undone early", "undone late"])) for _ in history]
    user, events = for_new_user(history)
    for event, fate in zip(events, fates, strict=True):
        if fate == "undone early":
            api.undo(user, event["id"])
        api.record(**event)
    for event, fate in zip(events, fates, strict=True):
        if fate == "undone late":
            api.undo(user, event["id"])
    api.record_all(events)
    kept = [event for event, fate in zip(history, fates, strict=True) if fate == "kept"]
    assert everything_about(api, user) == after_a_clean_replay(api, kept)


@pytest.fixture(scope="module")
def replica(api, tmp_path_factory):
    url = api.service.settings.resolved_database_url()
    with (
        open_service(url, tmp_path_factory.mktemp("replica")) as service,
        serving(service) as other,
    ):
        yield other


@settings(max_examples=10)
@given(histories(), st.randoms())
def test_concurrent_events_on_two_replicas_each_count_once(api, replica, history, random):
    untied = list({event["timestamp"]: event for event in history}.values())
    user, events = for_new_user(untied)
    posts = [(server, event) for server in (api, replica) for event in events]
    with ThreadPoolExecutor(8) as pool:
        responses = pool.map(
            lambda post: post[0].post("/v1/events", json=post[1]), random.sample(posts, len(posts))
        )
    assert sorted(r.status_code for r in responses) == [200] * len(events) + [201] * len(events)
    assert everything_about(replica, user) == after_a_clean_replay(api, untied)


def test_batches_that_touch_users_in_opposite_orders_do_not_deadlock(api, replica, user):
    def send(turn):
        events = [review(f"{user}-{turn // 2}-{n}", turn, 1, f"{user}-{n}") for n in range(30)]
        return (api.record_all(events) if turn % 2 else replica.record_all(events[::-1]))["created"]

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(send, range(12))) == 12 * 30


@settings(max_examples=10)
@given(histories(answers))
def test_the_next_read_on_any_replica_shows_an_acknowledged_event(api, replica, history):
    user, events = for_new_user(history)
    for event in events:
        acknowledged = api.record(**event)
        due = replica.read("/v1/next-review", user=user, item=event["item"])
        assert due["due_at"] == acknowledged["due_at"]


@given(histories(answers | exposures), answers)
def test_serving_and_evaluating_are_one_model(api, tmp_path_factory, history, last):
    final = {"id": "last", "item": "plain", "timestamp": at(41), **last}
    user, events = for_new_user([*history, final])
    served = []
    for event in events:
        if "result" in event:
            quiz = {"quiz_type": event.get("quiz_type", "recall"), "choices": event.get("choices")}
            served += predictions(api, user, [event["item"]], at=event["timestamp"], **quiz)
        api.record(**event)
    rows = log_file(tmp_path_factory, events).whole()
    trial = from_tables(rows.clear(), rows)
    evaluated = trial.predictions(
        walk(Served(default_model()).predict(trial.log), trial.log, trial.is_test)
    )["recall"]
    assert [p["recall"] for p in served] == pytest.approx(
        evaluated.drop_nulls().to_list(), abs=1e-9
    )


@given(
    histories(),
    st.sampled_from(["recall", "recognition", "unheard-of"]),
    st.none() | st.integers(2, 1000),
)
def test_recall_is_a_probability_that_never_rises_with_time(api, history, quiz_type, choices):
    user, events = for_new_user(history)
    api.record_all(events)
    last = datetime.fromisoformat(events[-1]["timestamp"])
    times = [last + timedelta(seconds=2 ** (n / 2) - 1) for n in range(76)]
    for item in (events[0]["item"], events[-1]["item"], "unknown"):
        asked = [{"item": item, "at": time.isoformat()} for time in times]
        curve = [
            p["recall"] for p in predictions(api, user, asked, quiz_type=quiz_type, choices=choices)
        ]
        assert all(0 <= recall <= 1 for recall in curve)
        assert curve == sorted(curve, reverse=True)


@given(histories(answers | exposures), st.integers(0, 24 * 60), st.integers(-12 * 60, 14 * 60))
def test_days_and_time_zones_do_not_matter(api, history, shift_minutes, offset_minutes):
    shift, zone = timedelta(minutes=shift_minutes), timezone(timedelta(minutes=offset_minutes))

    def moved(time):
        return (datetime.fromisoformat(time) + shift).astimezone(zone).isoformat()

    user, events = for_new_user([e | {"timestamp": moved(e["timestamp"])} for e in history])
    api.change(f"/v1/users/{user}", timezone="Pacific/Chatham")
    api.record_all(events)
    expected = [p["recall"] for p in after_a_clean_replay(api, history)["future"]]
    found = [p["recall"] for p in predictions(api, user, list(TAGS), at=moved(at(60)))]
    assert found == pytest.approx(expected, abs=1e-6)


@given(histories(answers | exposures), st.sampled_from([0.6, 0.8, 0.9, 0.97]))
def test_a_due_time_keeps_its_word(api, history, target):
    user, events = for_new_user(history)
    api.change(f"/v1/users/{user}", policy={"target_recall": target})
    for event in events:
        item = event["item"]
        promised = api.record(**event)["due_at"]
        due = api.read("/v1/next-review", user=user, item=item)
        recall = api.read("/v1/recall", user=user, item=item, at=due["due_at"])["recall"]
        assert (due["due_at"], due["expected_recall"]) == (
            promised,
            pytest.approx(recall, abs=1e-9),
        )
        if due["reason"] == "target":
            is_moved = event.get("grade") in (2, 4)  # by 2% of the interval, to order the grades
            assert recall == pytest.approx(target, abs=0.01 if is_moved else 1e-6)


def test_due_times_follow_what_is_learnt_of_the_learner(api, user):
    api.change(f"/v1/users/{user}", policy={"spread": 0, "growth_limit": 1e6, "target_recall": 0.8})
    api.record_all([review("early", day, 1, user) for day in (0, 3, 12, 40)])
    first = api.read("/v1/next-review", user=user, item="early")["due_at"]
    for day in range(41, 61):  # it turns out that they forget quickly
        api.record_all(
            [review(f"item-{n}", day + n / 1e4, int(n % 4 == day % 4), user) for n in range(15)]
        )
    due = api.read("/v1/next-review", user=user, item="early")
    assert due["due_at"] < first
    recall = api.read("/v1/recall", user=user, item="early", at=max(due["due_at"], at(61)))[
        "recall"
    ]
    assert recall < 0.83
    assert recall > 0.77 or due["due_at"] < at(61)
