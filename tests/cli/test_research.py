"""`evaluate --model` and `audit` as a user runs them."""

import subprocess
import sys

from app.service.query.users import change_user
from tests.conftest import open_service
from tests.support.events import classroom, read_rows, write_events


def test_several_models_are_ranked_by_log_loss(local_recall, tmp_path):
    write_events(tmp_path / "log.csv", classroom())
    models = ["--model", "lfa,irt", "--model", "bkt", "--report", "out.html"]
    ranking = local_recall.json("evaluate", "log.csv", *models)["ranking"]
    losses = [place["scores"]["all"]["recall"]["log_loss"] for place in ranking]
    assert losses == sorted(losses)
    assert [place["behind"] > 0 for place in ranking] == [False, True, True]
    assert ranking[0]["model"] == "irt"  # the only one that knows that items differ
    assert "Models, best first" in (tmp_path / "out.html").read_text()


def test_a_model_with_a_posterior_writes_its_interval(local_recall, tmp_path):
    write_events(tmp_path / "log.csv", classroom())
    local_recall("evaluate", "log.csv", "--model", "irt", "--predictions", "out.csv")
    rows = [row for row in read_rows(tmp_path / "out.csv") if row["result"]]
    assert all(float(r["recall_low"]) < float(r["recall"]) < float(r["recall_high"]) for r in rows)


def test_mistakes_get_one_line(local_recall):
    for arguments, cause in {
        ("evaluate", "a.csv", "--model", "irt,pfa", "--predictions", "b.csv"): "a single --model",
        ("evaluate", "a.csv", "--predictions", "b.xlsx"): "end its name with .csv",
        ("export", "a.csv", "--user", "u", "--removed", "b.csv"): "all users' events",
        ("audit", "a.csv", "--report", "a.csv"): "would overwrite",
        ("audit", "a.csv", "--report", "missing/a.html"): "no folder missing",
        ("audit", "a.csv", "--report", "."): "is a folder",
        ("audit", "a.csv", "--pass-from", "nan"): "finite",
    }.items():
        (line,) = local_recall(*arguments, status=1).splitlines()
        assert cause in line


def test_cohorts_come_from_the_database_or_from_a_file(local_recall, tmp_path):
    local_recall("import", write_events(tmp_path / "log.csv", classroom()))
    with open_service("", tmp_path / "data") as service:
        change_user(service, "user-3", {"cohorts": ["evening"]})
        change_user(service, "user-4", {"cohorts": ["evening"]})
    (tmp_path / "users.csv").write_text("user,cohorts\nuser-3,evening\nuser-4,evening\n")
    stored, filed = (
        local_recall.json("audit", *source)["checks"][3]["findings"][0]["figures"]["groups"][-1]
        for source in ([], ["log.csv", "--cohorts", "users.csv", "--report", "out.html"])
    )
    assert (stored["name"], stored["learners"]) == ("cohort evening", 2)
    assert (filed["name"], filed["observed"]) == (stored["name"], stored["observed"])
    assert "cohort evening" in (tmp_path / "out.html").read_text()


def test_the_command_tree_and_the_server_load_no_student_model():
    code = (
        "import sys, app.cli.main; assert 'numpy' not in sys.modules;"
        "import app.api.application, app.service.training.worker;"
        "assert not {'jax', 'app.research.models.registry'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
