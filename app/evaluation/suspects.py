"""The tests for a broken item. The audit runs them, and so does every fit."""

import numpy as np
import polars as pl
from scipy import stats

from app.evaluation.split import learner_ranks
from app.model.kernels.compiled import Floats
from app.model.log import Kind, Log

_MOST_EVENTS = 1_000_000
_FEWEST_LEARNERS, FEWEST_ANSWERS = 20, 20
_FALSE_DISCOVERIES = 0.05
_HOPELESS = 0.15  # a pass rate, where the number of choices is not given
_WEAK_SHARE = 0.5  # of the usual discrimination


def audited_part(log: Log) -> Log:
    """Of a large log, a sample of whole learners."""
    if len(log) <= _MOST_EVENTS:
        return log
    return log.take(learner_ranks(log) < _MOST_EVENTS / len(log))


def answers_of(log: Log) -> pl.DataFrame:
    """`edge` is the result less the item's mean, which says how a learner compares."""
    events = log.events
    columns = {
        "learner": events.learner,
        "item": events.item,
        "result": events.result.astype(np.float64),
        "choices": events.choices,
    }
    rows = pl.DataFrame(columns).with_row_index("row").filter(events.kind == Kind.REVIEW)
    return rows.with_columns(edge=pl.col("result") - pl.col("result").mean().over("item"))


def judged_items(answers: pl.DataFrame) -> pl.DataFrame:
    """A row for each item with enough answers. Its `fault` is null if it looks sound."""
    items = _item_table(answers)
    return items.with_columns(fault=_faults(items) if len(items) else pl.lit(None, pl.String))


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
        .filter(pl.col("answers") >= FEWEST_ANSWERS)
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
