"""The command line and the server as separate processes."""

import stat
from importlib.metadata import version

import psutil
import pytest

from tests.support.events import classroom, read_rows, review, write_events
from tests.support.running import Api, wait_until


def test_the_server_gives_the_numbers_that_evaluate_gives(recall, tmp_path):
    train = write_events(tmp_path / "train.csv", classroom())
    newcomers = classroom(users=2, items=25, events=40, seed=1, first_user=11, first_day=99)
    test = write_events(tmp_path / "test.csv", newcomers)
    assert recall.json("import", train)["imported"] == 960
    fitted = recall.json("fit")
    assert (fitted["version"], fitted["active"], fitted["users_updated"]) == (2, True, 12)
    recall("evaluate", train, test, "--version", 2, "--predictions", "out.csv")

    with recall.serving("--no-worker") as api:
        for event, row in zip(newcomers, read_rows(tmp_path / "out.csv"), strict=True):
            if "result" in event:
                asked = {name: event[name] for name in ("user", "item", "quiz_type")}
                served = api.read("/v1/recall", at=event["timestamp"], **asked)["recall"]
                assert served == pytest.approx(float(row["recall"]), abs=1e-6)
            api.record(**event)
        api.process.kill()

    assert recall.json("export", "all.csv.gz") == {"exported": 1040}
    assert recall.json("verify")["differences"] == 0
    assert recall.json("models", "rollback")["active_version"] == 1


def test_evaluating_the_database_is_evaluating_its_export(local_recall, tmp_path):
    local_recall("import", write_events(tmp_path / "log.csv", classroom()))
    stored, filed = (
        local_recall.json("evaluate", *file)["scores"]["all"] for file in ([], ["log.csv"])
    )
    assert stored["recall"] == pytest.approx(filed["recall"], abs=1e-4)
    assert stored["recall"]["log_loss"] < stored["constant"]["log_loss"]


def test_verify_finds_and_repairs_damage(recall, service, tmp_path):
    recall("import", write_events(tmp_path / "log.csv", classroom(users=4)))
    with service.database.write() as connection:
        # Behind Recall's back, so that the snapshots no longer follow from the log.
        connection.exec_driver_sql(
            "UPDATE events SET result = 1 - result WHERE user_name = 'user-0'"
        )
        connection.exec_driver_sql("UPDATE events SET undone = true WHERE user_name = 'user-1'")
    assert recall.json("verify", status=1)["differing_users"] == ["user-0", "user-1"]
    recall("verify", "--repair")
    assert "no differences" in recall("verify")


def test_a_bad_file_gets_one_line_and_stores_nothing(local_recall, tmp_path):
    write_events(tmp_path / "log.csv", [review(), review("b", result=2)])
    assert local_recall("import", "log.csv", status=1) == (
        "error: log.csv line 3: result '2': must be less than or equal to 1;"
        " give --pass-from N if it is a rating, or --out-of N if it counts marks\n"
    )
    absent = local_recall("import", "absent.csv", status=1)
    assert absent == "error: absent.csv: No such file or directory\n"
    summary = local_recall.json("import", "log.csv", "--skip-invalid")
    assert summary == {"imported": 1, "duplicates": 0, "replaced": 0, "skipped": 1, "notes": []}


def test_a_course_comes_from_tables_of_items_and_tags(recall, fresh_api, tmp_path):
    (tmp_path / "items.csv").write_text("item;tags;position\nq1;add;1,5\nq2;times;0\n")
    rows = "tag,Skill,requires,label,Target recall,days_off,teacher\nadd,yes,{},Adding,,,Kim\n"
    rows += "times,TRUE,add,,0.8,sat|sun,\ntimes,,cont,,,,\n"
    write_events(tmp_path / "log.csv", [review("q1", user="u")])
    command = "import", "log.csv", "--items", "items.csv", "--tags", "tags.csv"

    (tmp_path / "tags.csv").write_text(rows.format("times"))
    assert "makes a cycle" in recall(*command, status=1)
    assert fresh_api.get("/v1/users/u").status_code == 404

    (tmp_path / "tags.csv").write_text(rows.format(""))
    notes = " ".join(recall.json(*command)["notes"])
    assert "left out: teacher" in notes
    assert "no item has the tag 'cont'" in notes
    add, times = (fresh_api.read(f"/v1/tags/{tag}") for tag in ("add", "times"))
    assert (add["skill"], add["label"], add["own_settings"]) == (True, "Adding", [])
    assert (times["requires"], times["target_recall"]) == (["add", "cont"], 0.8)
    assert times["days_off"] == ["saturday", "sunday"]
    assert [fresh_api.read(f"/v1/items/{item}")["position"] for item in ("q1", "q2")] == [1.5, 0]


def test_the_first_start_makes_a_key_and_says_where_it_is(local_recall, tmp_path):
    del local_recall.environment["RECALL_API_KEY"]
    path = tmp_path / "data" / "admin.key"
    with (
        local_recall.serving("--no-worker") as api,
        Api(api.port, path.read_text().strip()) as admin,
    ):
        assert admin.get("/v1/models").is_success
        made = local_recall.json("keys", "create", "--name", "phone")
        with Api(api.port, made["key"]) as phone:
            assert phone.get("/v1/policy").is_success
            local_recall("keys", "revoke", made["id"])
            wait_until(lambda: phone.get("/v1/policy").status_code == 401)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert str(path) in local_recall.log()
    assert path.read_text().strip() not in local_recall.log() + local_recall("keys", "list")


def test_serve_keeps_itself_fitted_and_takes_its_worker_with_it(local_recall, tmp_path):
    local_recall("import", write_events(tmp_path / "log.csv", classroom(users=13)))
    with local_recall.serving() as api:
        wait_until(lambda: api.read("/v1/users/user-0")["model_version"] == 2)
        [worker] = psutil.Process(api.process.pid).children()
        api.process.kill()
        wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_the_version_is_that_of_the_package(local_recall):
    assert local_recall("--version") == version("recall") + "\n"
