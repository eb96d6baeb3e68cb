"""Which items look broken? Those that strong learners miss, and those that nobody passes."""

from functools import partial

import numpy as np
import polars as pl
from scipy import stats

from app.evaluation.plotting import GUIDE, OBSERVED, as_svg, new_axes
from app.model.kernels.compiled import Floats
from app.research.audit.evidence import Evidence
from app.research.audit.findings import Check, Finding, Plot, Table, cannot_tell, counted, status_of

_QUESTION, _NAME = "Which items look broken?", "Items"
_FEWEST_LEARNERS, _FEWEST_ANSWERS = 20, 20
_FALSE_DISCOVERIES = 0.05
_HOPELESS = 0.15  # a pass rate, where the number of choices is not given
_WEAK_SHARE = 0.5  # of the usual discrimination
_LISTED_ITEMS = 25


def check_items(evidence: Evidence) -> Check:
    items = _item_table(evidence.answers)
    if items.is_empty():
        why = f"No item has {_FEWEST_ANSWERS} answers."
        return Check(_QUESTION, [cannot_tell(_NAME, why)])
    names = pl.Series(evidence.trial.item_names, dtype=pl.String).gather(items["item"])
    items = items.with_columns(item=names, fault=_faults(items))
    broken = items.drop_nulls("fault").sort("answers", descending=True, maintain_order=True)
    broken = broken.select("item", "answers", "pass_rate", "discrimination", "fault")

    untested = evidence.answers["item"].n_unique() - len(items)
    verdict = f"Suspect: {len(broken) or 'none'} of {counted(len(items), 'item')} tested."
    if untested:
        verdict += f" There are too few answers to test {untested:,} more."
    advice = "Read each one for a wrong key or unclear wording, and suspend it until it is fixed."
    caption = (
        "Discrimination is the correlation of a first answer with how the learner does on other"
        " items. Below zero, stronger learners do worse."
    )
    header = ["Item", "Answers", "Pass rate", "Discrimination", "Fault"]
    finding = Finding(
        _NAME,
        status_of(len(broken)),
        verdict,
        advice if len(broken) else "Nothing to do.",
        {"tested": len(items), "broken": broken.to_dicts()},
        Plot(caption, partial(_plot, items)),
        Table(header, broken.head(_LISTED_ITEMS).rows()) if len(broken) else None,
    )
    return Check(_QUESTION, [finding])


def _item_table(answers: pl.DataFrame) -> pl.DataFrame:
    edge, result, memory = pl.col("edge"), pl.col("result"), ("learner", "item")
    others = pl.len().over("learner") - pl.len().over(memory)
    ability = (edge.sum().over("learner") - edge.sum().over(memory)) / (others + 5)
    first, choices = pl.col("first"), pl.col("choices").max()
    return (
        answers.with_columns(ability=ability, first=pl.struct(memory).is_first_distinct())
        .group_by("item", maintain_order=True)
        .agg(
            answers=pl.len(),
            learners=first.sum(),
            pass_rate=result.mean(),
            floor=pl.when(choices > 1).then(1 / choices).otherwise(_HOPELESS),
            discrimination=pl.when(first.sum() >= _FEWEST_LEARNERS).then(
                pl.corr(result.filter(first), pl.col("ability").filter(first)).fill_nan(None)
            ),
        )
        .filter(pl.col("answers") >= _FEWEST_ANSWERS)
    )


def _faults(items: pl.DataFrame) -> pl.Expr:
    answers, learners, rate, floor, found = (
        items[name].cast(pl.Float64).to_numpy()
        for name in ("answers", "learners", "pass_rate", "floor", "discrimination")
    )
    known = ~np.isnan(found)
    usual = np.median(found[known]) if known.any() else 0.0

    def discriminates_below(level: float) -> pl.Series:
        """By Fisher's transformation."""
        distance = np.arctanh(found.clip(-0.999, 0.999)) - np.arctanh(level)
        return _discoveries(stats.norm.cdf(distance * np.sqrt(np.maximum(learners - 3, 1))))

    # An item that nearly everyone passes, or fails, cannot correlate with anything.
    has_room = pl.col("pass_rate").is_between(0.2, 0.8)
    return (
        pl.when(discriminates_below(0))
        .then(pl.lit("stronger learners do worse"))
        .when(_discoveries(stats.binom.cdf(np.ceil(rate * answers - 1e-6), answers, floor)))
        .then(pl.lit("almost nobody passes"))
        .when(discriminates_below(_WEAK_SHARE * max(usual, 0)) & has_room)
        .then(pl.lit("barely related to ability"))
    )


def _discoveries(p_values: Floats) -> pl.Series:
    """Benjamini and Hochberg's rule, since thousands of items are tested at once."""
    return pl.Series(
        stats.false_discovery_control(np.nan_to_num(p_values, nan=1)) < _FALSE_DISCOVERIES
    )


def _plot(items: pl.DataFrame) -> bytes:
    has_discrimination = items["discrimination"].is_not_null().any()
    measure = "discrimination" if has_discrimination else "answers"
    axes = new_axes("Pass rate", measure.capitalize())
    axes.axhline(0, color=GUIDE, linewidth=1)
    sound = pl.col("fault").is_null()
    for rows, colour, label in ((sound, GUIDE, "looks sound"), (~sound, OBSERVED, "looks broken")):
        shown = items.filter(rows).drop_nulls(measure)
        if len(shown):
            axes.scatter(shown["pass_rate"], shown[measure], 14, colour, label=label)
    axes.set_xlim(-0.02, 1.02)
    axes.margins(y=0.2)
    return as_svg(axes)
