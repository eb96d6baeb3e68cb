"""The mastery experiments as the simulator runs and reports them."""

from importlib.util import find_spec
from itertools import groupby
from typing import NamedTuple

import numpy as np

from app.errors import MissingExtraError
from app.evaluation.pages import render_page
from app.evaluation.plotting import GUIDE, MODEL, OBSERVED, as_svg, new_axes
from app.model.log import Kind, Log
from app.model.summaries import MASTERY_LOW, MASTERY_RECALL
from app.progress import Progress
from app.research.mastery.experiment import (
    PILOT_QUESTIONS,
    TALK,
    RuleResult,
    fitted_kinds,
    run_mastery,
)
from app.research.mastery.rules import RULES

_FEWEST_REVIEWS = 200
_COLOURS = (MODEL, "#7c3aed", OBSERVED, "#1d4ed8", "#64748b")


class Mastery(NamedTuple):
    classes: int
    outcomes: list[RuleResult]
    notes: list[str]

    @property
    def header(self) -> list[str]:
        return ["Students", *RULES]

    def rows(self) -> list[list[str]]:
        cells: dict[str, list[str]] = {}
        for outcome in self.outcomes:
            label = outcome.students + ("" if outcome.group == "all" else f", {outcome.group}")
            cells.setdefault(label, []).append(_cell(outcome))
        return [[label, *own] for label, own in cells.items()]

    def as_data(self) -> dict[str, object]:
        return self._asdict() | {"outcomes": [outcome._asdict() for outcome in self.outcomes]}

    def as_page(self, subject: str) -> str:
        by_kind = groupby(self.outcomes, lambda outcome: outcome.students)
        return render_page(
            "app.research.mastery",
            "mastery.html",
            subject=subject,
            result=self,
            charts={kind: _chart(list(outcomes)) for kind, outcomes in by_kind},
            pilot_questions=PILOT_QUESTIONS,
            recall=round(100 * MASTERY_RECALL),
            low=round(100 * MASTERY_LOW),
        )


def try_rules(log: Log, classes: int, progress: Progress) -> Mastery:
    progress("Mastery learning", 0)
    if np.count_nonzero(log.events.kind == Kind.REVIEW) < _FEWEST_REVIEWS:
        kinds, notes = TALK, [f"Fitting students to the log takes {_FEWEST_REVIEWS} reviews."]
    else:
        with_dkt = all(map(find_spec, ("jax", "optax")))
        kinds = TALK | fitted_kinds(log, with_dkt)
        notes = [] if with_dkt else [str(MissingExtraError("dkt", "JAX"))]
    return Mastery(classes, run_mastery(kinds, classes, progress), notes)


def _cell(outcome: RuleResult) -> str:
    if outcome.accuracy is None:
        return "never"
    error = "" if outcome.standard_error is None else f" ± {outcome.standard_error:.3f}"
    percent = round(100 * outcome.declared)
    share = "" if percent == 100 else f" ({percent or '<1'}%)"
    return f"{outcome.accuracy:.3f}{error} after {outcome.questions:.0f}{share}"


def _chart(outcomes: list[RuleResult]) -> bytes:
    axes = new_axes("Questions until mastery is declared", "True accuracy then")
    axes.axhline(MASTERY_RECALL, color=GUIDE, linestyle="--", linewidth=1)
    for rule, colour in zip(RULES, _COLOURS, strict=True):
        own = [o for o in outcomes if o.rule == rule and o.accuracy is not None]
        slow = [n for n, outcome in enumerate(own) if outcome.group == "slow"]
        points = np.array([(o.questions, o.accuracy) for o in own]).reshape(-1, 2)
        axes.plot(*points.T, "o-", color=colour, linewidth=1, label=rule)
        axes.plot(*points[slow].T, "o", color=colour, markerfacecolor="white")
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    axes.legend(frameon=False, loc="lower right")
    return as_svg(axes)
