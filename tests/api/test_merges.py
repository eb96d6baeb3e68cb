import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from app.files.options import ReadOptions
from app.service.admin.verify import verify
from app.service.ingest.importing import import_events, open_log
from app.store.tables import metadata
from tests.api.test_tokens import token_client
from tests.api.test_xapi import statement
from tests.support.events import at, review, write_events
from tests.support.running import Api, checked


def merge(api, **body):
    return checked(api.post("/v1/merges", json=body))


def history(api, user):
    events = api.read("/v1/events", user=user)["events"]
    return [(e["item"], e["result"]) for e in events if not e["undone"]]


def answers(api, user, items):
    asked, profile = {"user": user, "at": at(40)}, api.read(f"/v1/users/{user}")
    return [
        history(api, user),
        [profile[field] for field in ("ability", "mastery", "last_event_at")],
        sorted(api.read("/v1/memories", **asked)["memories"], key=lambda memory: memory["item"]),
        api.read("/v1/queue", **asked),
        api.read("/v1/activity", **asked),
        *(api.read("/v1/recall", item=item, **asked) | {"item": None} for item in items),
        *(api.read("/v1/next-review", user=user, item=item) for item in items),
        api.read("/v1/curve", user=user, item=items[0], to=at(40), points=3)["events"],
    ]


three = st.integers(0, 2)
steps = st.lists(
    st.one_of(
        *[st.tuples(st.just("review"), three, three, st.integers(0, 6), st.booleans())] * 3,
        st.tuples(st.sampled_from(["retry", "undo"]), st.integers(0, 30)),
        st.tuples(st.sampled_from(["user", "item"]), three, three),
    ),
    min_size=8,
    max_size=25,
)


@settings(max_examples=10, phases=[Phase.generate])
@given(steps)
def test_answers_after_merges_are_those_of_one_clean_history(api, steps):
    """Each name counts its own ids from 0, so they clash, and many events share a time."""
    run = uuid.uuid4().hex
    names = {kind: [f"{run}-{kind}{n}" for n in range(3)] for kind in ("user", "item")}
    now = {name: name for own in names.values() for name in own}
    api.change("/v1/items", items=[{"item": item, "tags": [run]} for item in names["item"]])
    for user in names["user"]:
        api.change(f"/v1/users/{user}")
    sent, undone = [], set()
    for kind, *values in steps:
        if kind == "review":
            user, item = names["user"][values[0]], names["item"][values[1]]
            own_id = str(sum(event["user"] == user for event in sent))
            day = values[2] / 2 + sum(event["id"] == own_id for event in sent) / 7
            sent.append(review(item, day, int(values[3]), user, id=own_id))
            assert api.post("/v1/events", json=sent[-1]).status_code == 201
        elif kind == "retry" and sent:
            assert api.post("/v1/events", json=sent[values[0] % len(sent)]).status_code == 200
        elif kind == "undo" and sent:
            undone.add(n := values[0] % len(sent))
            api.undo(sent[n]["user"], sent[n]["id"])
        elif kind in names:
            source, into = (names[kind][n] for n in values)
            if now[source] == source != now[into]:
                target = now[into]
                assert merge(api, **{kind: source}, into=into)["into"] == target
                now = {name: target if each == source else each for name, each in now.items()}

    for user in names["user"]:
        clean = f"clean-{user}"
        api.change(f"/v1/users/{clean}")
        own = [e for n, e in enumerate(sent) if now[e["user"]] == now[user] and n not in undone]
        api.record_all(
            [e | {"user": clean, "item": now[e["item"]], "id": f"{n}"} for n, e in enumerate(own)]
        )
        assert answers(api, user, names["item"]) == answers(
            api, clean, [now[i] for i in names["item"]]
        )


def test_a_guest_joins_an_account_with_its_settings_and_ids(fresh_api, service):
    api = fresh_api
    guest, shared = review("a", 0, 0, "guest", id="1"), review("c", 2, id="both")
    api.record_all([guest, review("b", 1, id="1"), shared, shared | {"user": "guest"}])
    api.change("/v1/users/guest", timezone="Asia/Tokyo", cohorts=["x"], policy={"new_per_day": 3})
    api.change("/v1/users/u", cohorts=["y"], policy={"target_recall": 0.8})
    token = api.post("/v1/tokens", json={"user": "guest"}).json()["token"]
    api.read("/v1/queue", user="guest")

    assert merge(api, user="guest", into="u") == {"into": "u", "events": 2}
    assert merge(api, user="guest", into="u") == {"into": "u", "events": 0}
    assert api.post("/v1/merges", json={"user": "guest", "into": "other"}).status_code == 409
    assert sorted(history(api, "guest")) == [("a", 0), ("b", 1), ("c", 1)]
    assert api.read("/v1/queue", user="guest")["due_count"] == 3
    user = api.change("/v1/users/guest", rollover_hour=5)
    assert (user["user"], user["timezone"], user["cohorts"]) == ("u", "Asia/Tokyo", ["y", "x"])
    assert (user["policy"]["new_per_day"], user["policy"]["target_recall"]) == (3, 0.8)
    assert api.post("/v1/events", json=guest | {"result": 1}).status_code == 409
    with Api(api.port, token) as stale:
        assert stale.get("/v1/queue", params={"user": "guest"}).status_code == 401
    assert api.post("/v1/tokens", json={"user": "guest"}).status_code == 409
    assert [each["user"] for each in api.read("/v1/users")["users"]] == ["u"]
    assert not verify(service, repair=False).differing_users


@pytest.mark.parametrize(("early", "other"), [("guest", "ada"), ("ada", "guest")])
def test_each_name_keeps_ids_of_its_own_after_a_merge(fresh_api, early, other):
    api = fresh_api
    api.record_all([review("x", 0, 1, early, id="1")])
    api.record_all([review("y", 1, 1, other, id="1"), review("kept", 2, 1, other, id="2")])
    api.record(user=other, item="alike", result=1, id="3")
    merge(api, user="guest", into="ada")
    api.undo(early, "2")
    assert api.record(**review("undone", 3, 1, early, id="2"))["undone"]
    alike = api.post("/v1/events", json={"user": early, "item": "alike", "result": 1, "id": "3"})
    assert alike.status_code == 201
    assert [item for item, _ in history(api, "ada")] == ["x", "y", "kept", "alike", "alike"]
    for event in api.read("/v1/events", user="ada")["events"]:  # by the ids that are listed
        api.undo("ada", event["id"])
    assert history(api, "ada") == []


def test_an_outbox_that_is_sent_again_under_the_account_adds_nothing(fresh_api):
    sent = [
        review(user="guest", id="1"),
        {"user": "guest", "item": "b", "result": 1, "id": "u" * 36},
    ]
    fresh_api.record_all([*sent, review("c", user="ada")])
    merge(fresh_api, user="guest", into="ada")
    assert fresh_api.record_all([event | {"user": "ada"} for event in sent])["duplicates"] == 2
    fresh_api.undo("ada", "u" * 36)
    assert sorted(history(fresh_api, "ada")) == [("a", 1), ("c", 1)]


def test_a_rename_can_be_taken_back_and_keeps_an_items_settings(fresh_api):
    api = fresh_api
    event_id = api.record(**review())["id"]
    item = api.change("/v1/items/a", tags=["t"], label="A", retired=True)
    for user, name in [("v", "b"), ("u", "a"), ("w", "c")]:
        merge(api, user=api.read("/v1/users/u")["user"], into=user)
        assert merge(api, item=api.read("/v1/items/a")["item"], into=name)["events"] == 1
        assert api.read("/v1/items/a") == item | {"item": name}
        assert api.read("/v1/events", user="u", item="a")["events"][0]["user"] == user
        assert api.post("/v1/events", json=review(name, user=user)).status_code == 200
        assert api.post("/v1/events", json=review(name, 0, 0, user, id=event_id)).status_code == 409
    api.change("/v1/items", items=[{"item": "a", "label": "C"}, {"item": "b", "group": "g"}])
    assert api.read("/v1/items/c") == item | {"item": "c", "label": "C", "group": "g"}
    assert api.read("/v1/items")["total"] == 1
    api.undo("w", event_id)
    assert history(api, "w") == []


def test_a_catalogue_that_still_lists_a_merged_item_does_not_change_the_other(fresh_api):
    good, copy = {"item": "good", "label": "Good"}, {"item": "copy", "label": "Copy"}
    fresh_api.change("/v1/items", items=[good, copy])
    merge(fresh_api, item="copy", into="good")
    before = fresh_api.read("/v1/items/good")
    fresh_api.change("/v1/items", items=[good, copy | {"retired": True}])
    assert fresh_api.put("/v1/items/copy", json={"retired": True}).status_code == 409
    fresh_api.change("/v1/items", items=[copy])
    assert fresh_api.change("/v1/items/copy", label=None) == before
    assert fresh_api.change("/v1/items/copy", group="g") == before | {"group": "g"}  # a gap


@pytest.mark.parametrize("made_by", ["a token", "a PUT"])
def test_an_item_keeps_its_settings_when_its_new_name_is_taken_already(fresh_api, made_by):
    api, settings = fresh_api, {"tags": ["course"], "label": "First", "group": "g"}
    api.change("/v1/items", items=[{"item": "q1", **settings}, {"item": "q2", "tags": ["course"]}])
    api.change("/v1/users/student", enrolled_tags=["course"])
    with token_client(api, "early") as phone:
        phone.record(**review("q1-v2", user="early"))
    if made_by == "a PUT":
        api.change("/v1/items/q1-v2", label=(label := "Second edition"))
        settings["label"] = label
    merge(api, item="q1", into="q1-v2")
    assert api.read("/v1/items/q1").items() >= (settings | {"item": "q1-v2"}).items()
    offered = [entry["item"] for entry in api.read("/v1/queue", user="student")["items"]]
    assert offered == (["q1-v2", "q2"] if made_by == "a token" else ["q2", "q1-v2"])
    assert history(api, "early") == [("q1-v2", 1)]


@pytest.mark.parametrize("kind", ["user", "item"])
def test_an_earlier_name_can_be_freed(fresh_api, kind):
    api = fresh_api
    api.record_all([review(days=day) | {kind: name} for day, name in enumerate(["sam", "samuel"])])
    merge(api, **{kind: "sam"}, into="samuel")
    assert api.delete("/v1/merges", params={kind: "samuel"}).status_code == 409
    for _ in range(2):
        assert api.delete("/v1/merges", params={kind: "sam"}).status_code == 204
    api.record(**review(days=5) | {kind: "sam"})
    for name, count in (("sam", 1), ("samuel", 2)):
        asked = {"user": "u", "item": "a", kind: name}
        assert len(api.read("/v1/curve", **asked)["events"]) == count


@pytest.mark.parametrize("kind", ["user", "item"])
def test_a_log_without_ids_counts_once_under_either_name(fresh_api, service, tmp_path, kind):
    def load(name, days):
        events = [review(days=day) | {kind: name} for day in days]
        log = open_log(service, write_events(tmp_path / "log.csv", events), ReadOptions())
        rehearsed = import_events(service, log, dry_run=True)
        assert import_events(service, log) == rehearsed
        return rehearsed.imported

    assert (load("old", [0, 1, 1]), load("new", [0, 2])) == (3, 2)
    merge(fresh_api, **{kind: "old"}, into="new")
    assert (load("old", [0, 1, 1]), load("new", [0, 1, 1, 2, 3])) == (0, 1)
    assert len(history(fresh_api, "new" if kind == "user" else "u")) == 5


def test_statements_follow_their_actor(fresh_api):
    old, new = "mailto:old@example.com", "mailto:new@example.com"
    first, second = statement(old, id=str(uuid.uuid4())), statement(old, id=str(uuid.uuid4()))
    checked(fresh_api.post("/v1/xapi/statements", json=first))
    merge(fresh_api, user=old, into=new)
    checked(fresh_api.post("/v1/xapi/statements", json=[first, second]))
    assert len(history(fresh_api, new)) == 2


def test_erasing_an_account_erases_its_earlier_names(fresh_api, service):
    api = fresh_api
    api.record(**review(user="guest"))
    api.post("/v1/tokens", json={"user": "guest"})
    merge(api, user="guest", into="u")
    merge(api, item="a", into="b")
    assert api.delete("/v1/users/guest").status_code == 409
    assert api.delete("/v1/users/u").status_code == 204
    with service.database.read() as connection:
        for table in metadata.tables.values():
            if "user_name" in table.c or "item_id" in table.c:
                assert not connection.scalar(select(func.count()).select_from(table)), table


def test_no_event_is_lost_to_a_merge_at_the_same_moment(fresh_api, service):
    def work(n):
        if n % 10 == 5:
            merge(
                fresh_api,
                **{("user", "item")[n // 10 % 2]: f"name{n // 20}"},
                into=f"name{n // 20 + 1}",
            )
        fresh_api.record(user="name0", item="name0", result=1, id=f"{n}")

    fresh_api.change("/v1/items/name0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
    assert history(fresh_api, "name0") == [("name3", 1)] * 60
    assert fresh_api.read("/v1/users")["total"] == fresh_api.read("/v1/items")["total"] == 1
    assert not verify(service, repair=False).differing_users


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"into": "b"}, 422),
        ({"user": "a", "item": "a", "into": "b"}, 422),
        ({"user": "a", "into": "a"}, 422),
        ({"item": "never used", "into": "nor this"}, 404),
    ],
)
def test_a_bad_merge_is_refused(api, body, status):
    assert api.post("/v1/merges", json=body).status_code == status


def test_an_accounts_token_sends_what_its_guest_left_waiting(fresh_api):
    fresh_api.record_all([review("x", 0, 1, name, id="1") for name in ("guest", "ada", "bob")])
    merge(fresh_api, user="guest", into="ada")
    with token_client(fresh_api, "ada") as phone:
        assert phone.record_all([review("y", 1, 1, "guest", id="2")])["created"] == 1
        phone.undo("guest", "1")
        assert phone.post("/v1/events", json=review("y", 1, 1, "bob")).status_code == 403
    assert [item for item, _ in history(fresh_api, "ada")] == ["x", "y"]


@pytest.mark.parametrize("event_id", ["7", str(uuid.UUID(int=7))])
def test_an_accounts_own_ids_still_conflict_and_repeat_after_a_merge(fresh_api, event_id):
    api = fresh_api
    api.record_all([review("x", 0, 1, "guest", id="1"), review("y", 0, 1, "ada", id="2")])
    merge(api, user="guest", into="ada")
    sent = [review("z", day, 1, "ada", id=event_id) for day in (1, 2)]
    sent.append(review("x", 0, 1, "ada", id="1"))
    assert [api.post("/v1/events", json=each).status_code for each in sent] == [201, 409, 200]


def test_a_guests_ids_work_under_an_account_that_had_no_events(fresh_api):
    fresh_api.change("/v1/users/ada", timezone="UTC")
    fresh_api.record(user="guest", item="x", result=1, id="1")
    merge(fresh_api, user="guest", into="ada")
    fresh_api.undo("ada", "1")
    assert history(fresh_api, "ada") == []


def test_a_name_that_is_freed_and_merged_again_has_new_ids(fresh_api):
    api = fresh_api
    api.record_all([review("own", 0, 1, "ada", id="1"), review("old", 1, 1, "guest", id="1")])
    merge(api, user="guest", into="ada")
    api.delete("/v1/merges", params={"user": "guest"})
    api.record_all([review("new", 2, 1, "guest", id="1")])
    merge(api, user="guest", into="ada")
    api.undo("guest", "1")
    assert [item for item, _ in history(api, "ada")] == ["own", "old"]


@pytest.mark.parametrize("then", ["merged", "freed"])
def test_ids_that_clashed_after_a_rename_stay_apart(fresh_api, then):
    api, own = fresh_api, review("y", 1, 1, "ada", id="1")
    api.record_all([review("x", 0, 1, "sam", id="1"), review("z", 2, 1, "bob", id="1")])
    merge(api, user="sam", into="ada")
    api.record_all([own])
    if then == "merged":
        merge(api, user="ada", into="bob")
    else:
        api.delete("/v1/merges", params={"user": "sam"})
    others = ["z", "x"] if then == "merged" else ["x"]
    assert api.post("/v1/events", json=own).status_code == 200
    assert [item for item, _ in history(api, "ada")] == [*others, "y"]
    api.undo("ada", "1")
    assert [item for item, _ in history(api, "ada")] == others


def test_merging_a_retired_copy_leaves_the_item_live(fresh_api):
    fresh_api.record_all([review("live", 0), review("copy", 1)])
    fresh_api.change("/v1/items/copy", retired=True)
    merge(fresh_api, item="copy", into="live")
    assert not fresh_api.read("/v1/items/live")["retired"]


def test_a_repeated_item_merge_undoes_nothing_more(fresh_api):
    api = fresh_api
    api.record_all([review("b", 0, 1, "ada")])
    api.record_all([review("a", 0, 1, "ada")] * 2)
    both = api.record_all([review("b", 0, 1, "bob"), review("a", 0, 1, "bob")])
    merge(api, item="a", into="b")
    api.undo("bob", both["results"][0]["id"])
    merge(api, item="a", into="b")
    assert [len(history(api, name)) for name in ("ada", "bob")] == [2, 1]
