from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from sqlalchemy import select

from app.store.tables import metadata
from tests.api.test_xapi import statement
from tests.support.events import review

AWKWARD = [
    "a/b/",
    "é 学😀",
    "x'); DROP TABLE users;--",
    "100%",
    'a\\N"\t{,}',
    "two\nlines",
    "NULL",
    "😀" * 255,
]


@pytest.mark.parametrize("name", AWKWARD)
def test_any_text_is_a_name(api, name):
    api.record(user=name, item=name, id=name, quiz_type=name, tags=[name], result=1)
    assert api.read(f"/v1/users/{quote(name)}")["mastery"].keys() == {name}
    assert api.read(f"/v1/items/{quote(name)}")["item"] == name
    [event] = api.read("/v1/events", user=name)["events"]
    assert event["user"] == event["item"] == event["id"] == event["quiz_type"] == name


def test_ability_follows_the_answers_and_its_interval_narrows(api, user):
    blank = api.change(f"/v1/users/{user}")["ability"]
    for name, result in ((f"{user}-strong", 1), (f"{user}-weak", 0)):
        api.record_all([review(f"item-{n % 20}", n / 10, result, name) for n in range(60)])
    strong, weak = (api.read(f"/v1/users/{user}-{kind}")["ability"] for kind in ("strong", "weak"))
    assert weak["value"] < blank["value"] < strong["value"]
    assert strong["low"] < strong["value"] < strong["high"]
    assert strong["high"] - strong["low"] < blank["high"] - blank["low"]


def test_put_changes_only_what_it_is_sent(api, user):
    path = f"/v1/users/{user}"
    api.change(path, timezone="Europe/Paris", cohorts=["7b"], policy={"target_recall": 0.8})
    changed = api.change(path, cohorts=None, policy={"max_interval_days": 30})
    assert (changed["timezone"], changed["cohorts"]) == ("Europe/Paris", [])
    assert (changed["policy"]["target_recall"], changed["policy"]["max_interval_days"]) == (0.8, 30)
    assert api.change(path, policy=None)["policy"] == api.read("/v1/policy")
    assert "IANA" in api.put(path, json={"timezone": "../Mars"}).json()["detail"]


def test_a_users_policy_moves_their_due_times_at_once(api, user):
    api.record_all([review("a", day, 1, user) for day in (0, 2, 8)])
    before = api.read("/v1/next-review", user=user, item="a")
    what_if = api.read("/v1/next-review", user=user, item="a", target_recall=0.95)
    api.change(f"/v1/users/{user}", policy={"target_recall": 0.95})
    assert api.read("/v1/next-review", user=user, item="a") == what_if
    assert what_if["due_at"] < before["due_at"]


def test_first_use_sets_an_items_tags_and_put_changes_them(api, user):
    api.record_all(
        [review(user, 0, 1, user, tags=["x", "x"]), review(user, 1, 1, user, tags=["y"])]
    )
    item = api.read(f"/v1/items/{user}")
    assert item["tags"] == ["x"]
    assert item["difficulty"]["low"] < item["difficulty"]["value"] < item["difficulty"]["high"]
    api.change(f"/v1/items/{user}", group="g")
    assert api.change(f"/v1/items/{user}", tags=["z"]) == item | {"tags": ["z"], "group": "g"}


def test_items_change_in_bulk_all_or_nothing(api, user):
    def put(*entries):
        return api.put("/v1/items", json={"items": entries})

    api.change(f"/v1/items/{user}", tags=["kept"])
    assert put({"item": user, "group": "g"}, {"item": f"{user}-2", "tags": ["t"]}).json() == {
        "items": 2
    }
    assert (
        "items[1].tags[0]" in put({"item": user, "group": None}, {"item": "x", "tags": [""]}).text
    )
    found = [api.read(f"/v1/items/{name}") for name in (user, f"{user}-2")]
    assert [(item["tags"], item["group"]) for item in found] == [(["kept"], "g"), (["t"], None)]


def test_erasing_a_user_removes_every_row_about_them_and_items_only_they_had(api, user):
    other = user[5:]
    learner, kept = (
        f"mailto:{user}@example.com",
        [f"{other}-{n}" for n in ("shared", "undone", "listed")],
    )
    api.change(f"/v1/items/{kept[2]}", tags=["course"])
    api.record_all([review(item, user=learner, id=item) for item in (*kept, user, f"{user}-2")])
    api.record_all([review(item, user=other, id=item) for item in kept[:2]])
    api.undo(learner, f"{user}-2")
    api.undo(other, kept[1])
    api.post("/v1/tokens", json={"user": learner})
    assert api.post("/v1/xapi/statements", json=statement(learner)).is_success

    assert api.delete(f"/v1/users/{learner}").status_code == 204
    with api.service.database.read() as connection:
        for table in metadata.tables.values():
            assert user not in repr([tuple(row) for row in connection.execute(select(table))])
    assert all(api.get(f"/v1/items/{item}").is_success for item in kept)


def test_an_item_met_while_its_only_user_is_erased_survives(api, user):
    with ThreadPoolExecutor(2) as pool:
        for turn in range(20):
            item = f"{user}-{turn}"
            api.record(**review(item, user=f"{user}-leaving"))
            erased = pool.submit(api.delete, f"/v1/users/{user}-leaving")
            api.record(**review(item, user=user))
            assert erased.result().is_success
            assert api.read("/v1/recall", user=user, item=item)["seen"]


def test_the_dial_that_was_set_last_selects_the_mode(api, user):
    changes = [{"target_recall": 0.8}, {"minute_price_days": 50}, {"target_recall": 0.85}]
    modes = [api.change(f"/v1/users/{user}", policy=each)["policy"]["mode"] for each in changes]
    assert modes == ["target", "efficient", "target"]
