import json
import re

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.errors import InvalidInputError
from app.research.models import fsrs
from app.research.simulation import pilot
from tests.support.events import classroom, review, write_events


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "_ITEMS", 20)
    monkeypatch.setattr(pilot, "HORIZON_DAYS", 40)

    def run(*arguments, events=None):
        log = write_events(tmp_path / "<b>.csv", events or classroom())
        command = ["simulate", log, "--deck-size", 20, "--days", 30, *arguments]
        return CliRunner().invoke(cli, list(map(str, command)), catch_exceptions=False)

    return run


def test_every_policy_meets_every_student_on_one_page(simulate, tmp_path):
    found = json.loads(simulate("--seeds", 2, "--report", tmp_path / "out.html", "--json").stdout)
    assert list(found["students"]) == ["recall", "fsrs", "hlr", "dash", "bkt"]
    for row in found["students"].values():
        assert list(row["learners"]) == ["typical", "slow", "fast", "skips days"]
        cells = row["learners"]["typical"]
        assert list(cells) == ["efficient", "target", "FSRS", "SM-2", "Leitner", "random"]
        assert all(0 < cell["knowledge"]["mean"] < 1 for cell in cells.values())
        assert list(row["exam_lead"]) == ["fixed retention", "cramming"]
    cheap, *_, dear = found["students"]["fsrs"]["frontiers"]["efficient"]
    assert cheap["minutes"] < dear["minutes"]
    assert cheap["knowledge"] < dear["knowledge"]

    page = (tmp_path / "out.html").read_text()
    assert "&lt;b&gt;.csv" in page
    assert page.count("<img") == 10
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
