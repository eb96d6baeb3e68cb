import pytest

from app.errors import ConflictError
from app.files import spool
from app.files.lists import read_items, read_users
from app.files.options import ReadOptions
from app.files.read import LogFile
from app.service.admin.exporting import export_events
from app.service.admin.verify import verify
from app.service.ingest import importing
from app.service.ingest.import_catalog import store_lists
from app.service.ingest.importing import import_events, open_log
from app.service.query.events import history
from app.service.query.items import describe_item
from tests.conftest import open_service
from tests.support.events import at, classroom, read_rows, review, write_events


def load(service, path, events, **options):
    return import_events(service, LogFile(write_events(path, events)), **options)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_EVENTS", 7)
    monkeypatch.setattr(spool, "_HELD_ROWS", 7)
    monkeypatch.setattr(spool, "_PART_ROWS", 7)


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz"])
def test_an_export_imports_without_loss(fresh_api, service, tmp_path, name):
    names = ["=1+1", "'=1", "'", "-5", "@x", ' a,"b"\r\nc ', "007", "NA", "学"]
    fresh_api.record_all(
        [review(n, -k, 1 / 3, n, id=n, tags=[n, "t"]) for k, n in enumerate(names)]
    )
    fresh_api.record(**review("a", 5, 0.1, grade=4, duration_ms=0, choices=3, feedback=False))
    fresh_api.record(user="u", item="a", quiz_type="study")
    fresh_api.record(user="u", item="a", action="reschedule", due_at=at(9), timestamp=at(1))
    fresh_api.undo("u", fresh_api.record(**review("b", -20_000))["id"])
    fresh_api.change("/v1/items/a", group="+g", tags=["changed "])
    fresh_api.undo("u", "still on its way")

    assert export_events(service, tmp_path / name) == len(names) + 5
    assert import_events(service, LogFile(tmp_path / name)).imported == 0
    with open_service(None, tmp_path / "copy") as copy:
        import_events(copy, LogFile(tmp_path / name))
        export_events(copy, tmp_path / "again.csv")
        for user in ("u", *names):
            ours, theirs = (history(each, user, None, 0, 99) for each in (service, copy))
            assert [row[:2] for row in ours] == [row[:2] for row in theirs]
        assert describe_item(copy, "a").group == "+g"
    cells = [cell for row in read_rows(tmp_path / "again.csv") for cell in row.values()]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_a_file_can_undo_a_stored_event(fresh_api, service, tmp_path):
    event = review(id="e1")
    fresh_api.record(**event)
    load(service, tmp_path / "log.csv", [event | {"undone": "true"}])
    assert not fresh_api.read("/v1/recall", user="u", item="a")["seen"]


def test_a_file_and_a_request_give_an_event_the_same_id(fresh_api, service, tmp_path):
    events = [review(result=0), review(result=1, quiz_type="recall"), review("b")]
    fresh_api.record_all(events)
    assert load(service, tmp_path / "log.csv", events) == (0, 3, 0, 0)


@pytest.mark.usefixtures("small_batches")
def test_an_interrupted_import_can_be_run_again(service, tmp_path):
    events, path = classroom(users=3, events=20)[::-1], tmp_path / "log.csv"

    def interrupt(stage, share):
        if stage == "Storing events" and share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(service, path, events, progress=interrupt)
    assert load(service, path, events, dry_run=True) == (20, 40, 0, 0)
    assert load(service, path, events) == (20, 40, 0, 0)
    assert verify(service).differing_users == []


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("already_stored", [True, False])
def test_a_conflict_late_in_a_file_stores_nothing(service, tmp_path, already_stored):
    first = review(user="z", id="e1")
    events = [*classroom(users=2, events=10), first | {"result": 0}]
    if already_stored:
        load(service, tmp_path / "first.csv", [first])
    else:
        events.insert(0, first)
    with pytest.raises(
        ConflictError, match=f"line {len(events) + 1}: its id .* (another result|other content)"
    ):
        load(service, tmp_path / "log.csv", events)
    assert export_events(service, tmp_path / "out.csv") == already_stored


def test_replace_applies_corrected_rows_and_keeps_what_they_leave_out(fresh_api, service, tmp_path):
    path = tmp_path / "log.csv"
    load(service, path, [review("a", 0, 1, grade=4, duration_ms=900), review("b", 1, 1, grade=3)])
    corrected = [review("a", 0, 0, tags=["fixed"]), review("b", 1, 1), review("c", 2, 1)]
    assert load(service, path, corrected, replace=True, dry_run=True) == (1, 1, 1, 0)
    assert load(service, path, corrected, replace=True) == (1, 1, 1, 0)
    assert load(service, path, corrected) == (0, 3, 0, 0)
    event = fresh_api.read("/v1/events", user="u")["events"][0]
    assert [event[k] for k in ("result", "grade", "duration_ms", "tags")] == [
        0,
        None,
        900,
        ["fixed"],
    ]
    assert fresh_api.read("/v1/memories", user="u")["memories"][0]["misses"] == 1
    assert verify(service).differing_users == []


def test_a_table_of_items_gives_tags_and_groups(fresh_api, service, tmp_path):
    (tmp_path / "items.csv").write_text("item,tags,group\na,x|y,g\nunseen,z,\n")
    table = read_items(tmp_path / "items.csv", ReadOptions())
    load(
        service,
        tmp_path / "log.csv",
        [review(tags=["own"]), review("b", tags=["own"])],
        item_table=table,
    )
    store_lists(service, table, {})
    found = [fresh_api.read(f"/v1/items/{item}") for item in ("a", "unseen", "b")]
    assert [(i["tags"], i["group"]) for i in found] == [
        (["x", "y"], "g"),
        (["z"], None),
        (["own"], None),
    ]


def test_replace_does_not_merge_rows_whose_id_is_the_pupils(service, tmp_path):
    with pytest.raises(ConflictError, match=r"line 3: .* --ignore"):
        load(service, tmp_path / "log.csv", [review("a", id=7), review("b", id=7)], replace=True)


def test_a_table_of_users_gives_cohorts_zones_and_enrolments(fresh_api, service, tmp_path):
    path = tmp_path / "users.csv"
    path.write_text("user,cohorts,timezone,enrolled_tags\nu,7b | choir,Asia/Tokyo,x\nu,late,,\n")
    store_lists(service, {}, read_users(path, ReadOptions()))
    user = fresh_api.read("/v1/users/u")
    found = [user[field] for field in ("cohorts", "timezone", "enrolled_tags")]
    assert found == [["7b", "choir", "late"], "Asia/Tokyo", ["x"]]


def test_a_no_break_space_splits_no_history(fresh_api, service, tmp_path):
    fresh_api.record(**review("quoi\u00a0?"))
    path = tmp_path / "log.csv"
    write_events(path, [review("quoi\u00a0?"), review("a b", 1), review("a\u00a0b", 2)])
    assert import_events(service, open_log(service, path, ReadOptions())) == (2, 1, 0, 0)
    events = fresh_api.read("/v1/events", user="u")["events"]
    assert [event["item"] for event in events] == ["quoi\u00a0?", "a b", "a b"]
