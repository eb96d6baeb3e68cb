from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.model.log import Catalog, Events, Kind, Log
from app.model.model import default_model
from app.model.replay import replay
from app.model.summaries import is_mastered, skill_mastery
from app.research.mastery import experiment, summary
from app.research.mastery.experiment import TALK, fitted_kinds, run_mastery
from app.research.mastery.rules import RULES, first_declared, recall_holds
from app.research.mastery.served import served_rule
from app.research.mastery.students import history_students
from app.research.models.encounters import Encounters
from app.research.models.gscope import FEATURES, Gscope, Table
from tests.support.events import classroom, write_events
from tests.support.simulated import additive_class, answers, log_of, one_tag_each


def test_bkt_declares_mastery_far_too_early_on_the_talks_students(monkeypatch):
    monkeypatch.setattr(experiment, "RULES", {"BKT": RULES["BKT at 95%"]})
    accuracy = {outcome.group: outcome.accuracy for outcome in run_mastery(TALK, classes=8)}
    assert accuracy == pytest.approx({"all": 0.54, "fast": 0.56, "slow": 0.45}, abs=0.02)


def test_our_rule_keeps_its_promise_to_slow_and_fast_alike(monkeypatch):
    monkeypatch.setattr(experiment, "RULES", {"ours": RULES["ours"]})
    name = "Doroudi's two speeds"
    for outcome in run_mastery({name: TALK[name]}, classes=1):
        assert outcome.accuracy > 0.8
        assert outcome.declared > 0.95
        assert outcome.questions < {"fast": 48, "slow": 84}[outcome.group]  # 38 and 75 would do


def test_the_research_rule_is_the_one_that_is_served():
    random, count = np.random.default_rng(0), 400
    kind = random.choice(
        [Kind.REVIEW, Kind.STUDY, Kind.RESET, Kind.SUSPEND], count, p=[0.85, 0.05, 0.05, 0.05]
    )
    events = Events.of(
        learner=0,
        item=random.integers(6, size=count),
        time_us=random.choice([10**7, 10**10], count).cumsum(),
        kind=kind,
        result=np.where(
            kind == Kind.REVIEW, random.choice([0, 0.5, 1], count, p=[0.04, 0.04, 0.92]), np.nan
        ),
    )
    log = Log(
        events, Catalog(np.arange(6), [("a",), ("a", "b")] * 3, frozenset("ab")), ["recall"], 1
    )
    met, model = Encounters.of(log), default_model()
    served = []
    for row, n in zip(met.row, met.skill, strict=True):
        [learner] = replay(model, log.take(np.arange(count) < row)).learners
        asked = [met.skills[n]], log.catalog.skills, events.time_us[row]
        served.append(is_mastered(*skill_mastery(model, learner, *asked)))
    assert served_rule(model, met).tolist() == served
    assert 0.1 < np.mean(served) < 0.9


def test_one_easy_question_is_not_mastery():
    met = Encounters.of(log_of(0, np.ones((2, 5)), [("a",)]))
    recall = np.array([0.9, 0.5, 0.9, 0.9, 0.5, 0.9, 0.9, 0.9, 0.9, 0.9])
    assert np.flatnonzero(first_declared(met, recall_holds(met, recall))).tolist() == [7]


def test_three_in_a_row_does_not_see_the_next_answer():
    met = Encounters.of(log_of(0, [[1, 1, 1, 0, 1], [1, 1, 0, 1, 1]], [("a",)]))
    assert np.flatnonzero(RULES["three in a row"](None, met)).tolist() == [3]


def test_students_of_a_history_model_answer_by_their_own_past():
    table = Table([FEATURES.index("last answer")], np.array([0.5, 0.2, 0.9, 0, 0]))
    practice = history_students(Gscope([], [table]))(["a"] * 50, 10, np.random.default_rng(0))
    assert practice.chance[:, 1:] == pytest.approx(np.where(practice.passed[:, :-1], 0.9, 0.2))


def test_every_rule_meets_students_fitted_to_a_log():
    random = np.random.default_rng(0)
    item, log_odds = additive_class(random, gain=0.2, learners=80)
    log = log_of(item, answers(random, log_odds - 1), one_tag_each(60, 3))
    outcomes = run_mastery(fitted_kinds(log, with_dkt=False, count=60, questions=30), classes=1)
    cells = {(o.students, o.rule, o.group): o for o in outcomes}
    assert len(cells) == 3 * len(RULES) * 2
    slow, fast = (cells["AFM", "three in a row", group] for group in ("slow", "fast"))
    assert slow.questions > fast.questions


def test_the_command_reports_every_rule_and_says_what_dkt_needs(monkeypatch, tmp_path):
    monkeypatch.setattr(summary, "find_spec", lambda package: None)
    monkeypatch.setattr(summary, "TALK", {})
    monkeypatch.setattr(summary, "fitted_kinds", partial(fitted_kinds, count=30, questions=25))
    log, page = write_events(tmp_path / "<b>.csv", classroom()), tmp_path / "out.html"
    command = ["simulate", str(log), "--mastery", "--quick", "--report", str(page)]
    output = CliRunner().invoke(cli, command, catch_exceptions=False)
    assert all(name in output.stdout for name in (*RULES, "G-SCOPE, slow"))
    assert "dkt needs JAX" in output.stderr
    assert page.read_text().count("<img") == 3
    assert "&lt;b&gt;.csv" in page.read_text()
