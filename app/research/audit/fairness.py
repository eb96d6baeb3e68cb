"""Is it fair? Whether predictions, and declared mastery, hold for every group of learners."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from app.evaluation.plotting import MODEL, OBSERVED, as_svg, new_axes
from app.evaluation.scores import mean_by_learners
from app.model.summaries import MASTERY_RECALL
from app.research.audit.evidence import Evidence, independent_units
from app.research.audit.findings import Finding, Plot, Table, cannot_tell, is_clear
from app.research.mastery.rules import first_declared
from app.research.mastery.served import served_rule

_FEWEST_LEARNERS = 6
_FEWEST_ANSWERS = 30
_LEAST_GAP = 0.05
_MOST_COHORTS = 30
_LONGEST_LABEL = 18


class Group(NamedTuple):
    name: str
    learners: int
    answers: int
    predicted: float
    observed: float
    standard_error: float | None  # of the gap between the two

    @property
    def gap(self) -> float:
        return self.predicted - self.observed


def check_fairness(evidence: Evidence) -> list[Finding]:
    met = evidence.met
    first = first_declared(met, served_rule(evidence.models[0], met))
    answers = evidence.predicted.with_columns(declared=pl.col("row").is_in(met.row[first].tolist()))
    members = _by_pace(evidence.answers, answers) | _by_cohort(evidence, answers)
    if not members:
        why = f"There are no cohorts, and fewer than {_FEWEST_LEARNERS} learners to compare."
        return [cannot_tell("Calibration", why)]
    at_mastery = {
        name: rows.filter("declared").with_columns(recall=MASTERY_RECALL)
        for name, rows in members.items()
    }
    return [_calibration(members, bool(evidence.trial.cohorts)), _mastery(at_mastery)]


def _by_pace(everything: pl.DataFrame, answers: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Every other answer sorts the learners and the rest are scored, so luck cannot do both."""
    sorting = everything.filter(pl.int_range(pl.len()).over("learner") % 2 == 0)
    paces = sorting.group_by("learner", maintain_order=True).agg(
        pace=pl.col("edge").sum() / (pl.len() + 5), level=pl.col("result").mean()
    )
    if len(paces) < _FEWEST_LEARNERS:
        return {}
    # Where learners share no items, their edges say nothing and their pass rates must do.
    shared = everything.select(pl.col("learner").n_unique().over("item").median()).item() > 1
    rank = pl.col("pace" if shared else "level").rank("ordinal")
    paces = paces.select("learner", third=3 * (rank - 1) // pl.len())
    scored = answers.join(sorting, "row", "anti", maintain_order="left")
    scored = scored.join(paces, "learner", maintain_order="left")
    return {
        f"{name} learners": scored.filter(third=third)
        for third, name in enumerate(["slow", "middle", "fast"])
    }


def _by_cohort(evidence: Evidence, answers: pl.DataFrame) -> dict[str, pl.DataFrame]:
    cohorts = evidence.trial.cohorts
    largest = Counter(name for own in cohorts for name in own).most_common(_MOST_COHORTS)
    return {
        f"cohort {name}": answers.filter(
            pl.col("learner").is_in([n for n, own in enumerate(cohorts) if name in own])
        )
        for name, _ in largest
    }


def _measured(members: dict[str, pl.DataFrame]) -> list[Group]:
    groups = []
    for name, rows in members.items():
        if len(rows) >= _FEWEST_ANSWERS:
            recall, result = rows["recall", "result"].to_numpy().T
            _, error = mean_by_learners(recall - result, independent_units(rows))
            sizes = rows["learner"].n_unique(), len(rows)
            groups.append(Group(name, *sizes, recall.mean(), result.mean(), error))
    return groups


def _calibration(members: dict[str, pl.DataFrame], has_cohorts: bool) -> Finding:
    name, groups = "Calibration", _measured(members)
    if not groups:
        return cannot_tell(name, f"No group has {_FEWEST_ANSWERS} predicted answers.")
    wronged = [
        group for group in groups if is_clear(abs(group.gap), group.standard_error, _LEAST_GAP)
    ]
    worst = max(wronged or groups, key=lambda group: abs(group.gap))
    lead = (
        "Predictions are off for" if wronged else "No group is clearly off. The widest gap is for"
    )
    verdict = (
        f"{lead} {worst.name}: {worst.predicted:.0%} predicted, {worst.observed:.0%} observed."
    )
    remedy = (
        "Where the model promises too much, reviews come too late: raise those users'"
        " target_recall. Where it promises too little, lower it."
    )
    hint = (
        "" if has_cohorts else " To compare your own groups, set users' cohorts or give --cohorts."
    )
    caption = (
        "Slow and fast are thirds of the learners, by how they do against others on the same items."
    )
    found = _finding(name, groups, wronged, verdict, remedy + hint, caption)
    return found._replace(advice_if_fine=found.advice_if_fine + hint)


def _mastery(members: dict[str, pl.DataFrame]) -> Finding:
    name, groups = "Accuracy at mastery", _measured(members)
    if not groups:
        return cannot_tell(name, f"No group reached mastery of a tag {_FEWEST_ANSWERS} times.")
    short = [group for group in groups if is_clear(group.gap, group.standard_error, _LEAST_GAP)]
    worst = max(short or groups, key=lambda group: group.gap)
    lead = "Mastery comes too early for" if short else "No group falls clearly short. The worst is"
    verdict = (
        f"{lead} {worst.name}: {worst.observed:.0%} right when it is declared, against"
        f" {worst.predicted:.0%} promised."
    )
    if unmeasured := len(members) - len(groups):
        verdict += f" Of {len(members)} groups, {unmeasured} reached it too seldom to tell."
    advice = "Ask that group for more evidence before they move on."
    caption = "Scored on each learner's next question on a tag, once the API first says `mastered`."
    return _finding(name, groups, short, verdict, advice, caption)


def _finding(
    name: str, groups: list[Group], flagged: list[Group], verdict: str, advice: str, caption: str
) -> Finding:
    header = ["Group", "Learners", "Answers", "Predicted", "Observed", "Standard error"]
    figures = {
        "groups": [group._asdict() for group in groups],
        "flagged": [group.name for group in flagged],
    }
    plot, table = Plot(caption, partial(_plot, groups)), Table(header, groups)
    return Finding(name, bool(flagged), verdict, advice, figures, plot, table)


def _plot(groups: list[Group]) -> bytes:
    axes, places = new_axes("Recall", ""), np.arange(len(groups))
    margins = [1.96 * (group.standard_error or 0) for group in groups]
    observed, predicted = [g.observed for g in groups], [g.predicted for g in groups]
    axes.errorbar(observed, places, xerr=margins, fmt="o", color=OBSERVED, label="observed, 95%")
    axes.plot(predicted, places, "|", color=MODEL, markersize=16, mew=2, label="predicted")
    labels = ["".join(filter(str.isprintable, group.name))[:_LONGEST_LABEL] for group in groups]
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_ylim(len(groups) - 0.5, -1 - len(groups) / 5)
    axes.margins(x=0.15)
    axes.legend(frameon=False, loc="upper left")
    return as_svg(axes)
