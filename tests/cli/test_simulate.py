import json
import re

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.errors import InvalidInputError
from app.research.models import fsrs
from app.research.simulation import pilot
from tests.support.events import classroom, review, write_events

POLICIES = ["queue", "queue, efficient", "FSRS", "best FSRS", "SM-2", "Leitner", "random"]


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "_ITEMS", 20)
    monkeypatch.setattr(pilot, "_DAYS", 40)

    def run(*arguments, events=None):
        log = write_events(tmp_path / "<b>.csv", events or classroom())
        command = ["simulate", log, "--deck-size", 20, "--days", 30, "--minutes", 0.5, *arguments]
        return CliRunner().invoke(cli, list(map(str, command)), catch_exceptions=False)

    return run


def test_every_policy_meets_every_student_on_one_page(simulate, tmp_path):
    found = json.loads(simulate("--seeds", 2, "--report", tmp_path / "out.html", "--json").stdout)
    assert list(found["students"]) == ["recall", "fsrs", "hlr", "dash", "bkt"]
    for row in found["students"].values():
        assert list(row["policies"]) == POLICIES
        assert all(
            0 < cell["known"]["mean"] < cell["met"] <= 20 for cell in row["policies"].values()
        )
        known = {name: cell["known"]["mean"] for name, cell in row["policies"].items()}
        ratio = known["queue"] / known["best FSRS"]
        assert row["queue_over_best_fsrs"]["mean"] == pytest.approx(ratio, rel=0.02)

    page = (tmp_path / "out.html").read_text()
    assert "&lt;b&gt;.csv" in page
    assert page.count("<img") == 5
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_without_fsrs_it_says_what_to_install_and_runs_the_rest(simulate, monkeypatch, tmp_path):
    monkeypatch.setattr(fsrs, "is_installed", lambda: False)
    first, second = (simulate("--quick", "--report", tmp_path / "out.html") for _ in range(2))
    assert "pip install" in first.stderr
    assert "Leitner" in first.stdout
    assert "fsrs" not in first.stdout.lower()
    assert first.stdout == second.stdout


def test_a_log_with_no_repeats_is_refused(simulate):
    with pytest.raises(InvalidInputError, match="0 repeats"):
        simulate(events=[review("a"), review("b")])


def test_skills_are_taught_beside_the_rules_that_apps_use(simulate, tmp_path):
    events = [{**event, "tags": [f"tag-{n % 3}"]} for n, event in enumerate(classroom())]
    page = tmp_path / "out.html"
    found = json.loads(
        simulate("--skills", 5, "--quick", "--json", "--report", page, events=events).stdout
    )
    for row in found["students"].values():
        known = {name: cell["known"]["mean"] for name, cell in row["policies"].items()}
        assert 0 < max(known["in turn"], known["3 in a row"]) <= known["best rule"] < 5
        assert row["policies"]["queue"]["met"] == 5
        assert row["queue_over_best_rule"]["mean"] == pytest.approx(1, abs=0.15)
    assert "queue / best rule" in page.read_text()
