"""Splits tags into sub-tags whose items are answered alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats
from app.model.log import Catalog, Log
from app.research.models.encounters import Encounters
from app.research.models.factors import PFA_FEEDBACK, Factors, fit_factors

Subtags = Mapping[tuple[int, str], str]
"""From an item's id and one of its tags to the sub-tag. An item that is absent keeps its tag."""

# By the golden ratio, since learners' numbers may alternate between an experiment's arms.
IN_ONE_HALF = (pl.col("learner").rank("dense") * 0.6180339887) % 1 < 0.5

_FEWEST_LEARNERS = 10  # for an item to be placed
_FEWEST_ITEMS = 2
_MOST_SPLITS = 5
_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class SubtagFactors:
    subtags: Subtags
    factors: Factors

    def predict(self, log: Log) -> Forecast:
        return self.factors.predict(retagged(log, self.subtags))


def fit_subtag_factors(log: Log) -> SubtagFactors:
    subtags = split_tags(log)
    return SubtagFactors(subtags, fit_factors(retagged(log, subtags), PFA_FEEDBACK))


def retagged(log: Log, subtags: Subtags) -> Log:
    items = zip(log.catalog.ids.tolist(), log.catalog.tags, strict=True)
    tags = [tuple(subtags.get((item, tag), tag) for tag in own) for item, own in items]
    return replace(log, catalog=Catalog(log.catalog.ids, tags))


def first_meetings(log: Log) -> Iterator[tuple[str, pl.DataFrame]]:
    """For each tag, each learner's first answer to each item; `result` is null if only studied."""
    met = Encounters.of(log)
    columns = {"learner": log.events.learner[met.row], "item": log.events.item[met.row]}
    rows = pl.DataFrame(columns | {"skill": met.skill, "result": met.result}, nan_to_null=True)
    tags = [n for n, skill in enumerate(met.skills) if isinstance(skill, str)]
    firsts = (
        rows.filter(pl.col("skill").is_in(tags))
        .group_by("skill", "learner", "item", maintain_order=True)
        .agg(pl.col("result").drop_nulls().first())
    )
    for (skill,), of_tag in firsts.group_by("skill", maintain_order=True):
        yield str(met.skills[skill]), of_tag


def _leading_contrast(rows: pl.DataFrame, item_count: int) -> Floats:
    """For each item, its place along the direction in which learners differ most."""
    items, column = np.unique(rows["item"].to_numpy(), return_inverse=True)
    contrast = np.zeros(item_count)
    if len(items) > 1:
        learner = rows["learner"].rank("dense").to_numpy() - 1
        matrix = csr_array((rows["residual"].to_numpy(), (learner, column)))
        contrast[items] = randomized_svd(matrix, 1, random_state=0)[2][0]
    return contrast


def split_tags(log: Log) -> Subtags:
    subtags: dict[tuple[int, str], str] = {}
    for tag, rows in first_meetings(log):
        answers = rows.drop_nulls("result").filter(pl.len().over("item") >= _FEWEST_LEARNERS)
        lectures = rows.filter(pl.col("result").is_null().all().over("item"))
        for path, items in _split(answers, lectures, len(log.catalog.ids), ""):
            # No real tag holds the separator, so a sub-tag's name cannot clash with one.
            name = f"{tag}|{path}" if path else tag
            subtags |= {(item, tag): name for item in log.catalog.ids[items].tolist()}
    return subtags


def _split(
    answers: pl.DataFrame, lectures: pl.DataFrame, item_count: int, path: str
) -> Iterator[tuple[str, NDArray[np.int32]]]:
    """Halve the items for as long as a split found on half the learners holds for the others."""
    surprise = pl.col("result") - pl.col("result").mean().over("item")
    answers = answers.with_columns(surprise=surprise).with_columns(
        residual=pl.col("surprise") - pl.col("surprise").mean().over("learner")
    )

    def with_sides(rows: pl.DataFrame, found_on: pl.DataFrame) -> pl.DataFrame:
        contrast = _leading_contrast(found_on, item_count)
        return rows.with_columns(side=contrast[rows["item"].to_numpy()] > 0)

    finders, judges = answers.filter(IN_ONE_HALF), answers.filter(~IN_ONE_HALF)
    if len(path) < _MOST_SPLITS and _holds(with_sides(judges, finders)):
        answers = with_sides(answers, answers)
        halves = [answers.filter(side=side) for side in (False, True)]
        if min(half["item"].n_unique() for half in halves) >= _FEWEST_ITEMS:
            lectures = _place_lectures(lectures, answers)
            for side, half in enumerate(halves):
                own = lectures.filter(side=bool(side))
                yield from _split(half, own, item_count, f"{path}{side}")
            return
    yield path, np.union1d(answers["item"].to_numpy(), lectures["item"].to_numpy())


def _holds(answers: pl.DataFrame) -> bool:
    """Whether learners differ between the two sides by more than their answers' noise allows."""
    side, residual = pl.col("side") - pl.col("side").mean(), pl.col("residual")
    excess = (side * residual).sum() ** 2 - (side**2).sum() * residual.var()
    found = answers.group_by("learner").agg(excess=excess)["excess"].drop_nulls().to_numpy()
    if len(found) < _FEWEST_LEARNERS:
        return False
    return bool(found.mean() > _STANDARD_ERRORS * found.std() / np.sqrt(len(found)))


def _place_lectures(lectures: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """A lecture goes to the side on which those who saw it do better."""
    lean = pl.when("side").then("surprise").otherwise(-pl.col("surprise"))
    leanings = answers.group_by("learner").agg(lean=lean.sum())
    joined = lectures.select("learner", "item").join(leanings, "learner", "left")
    return joined.with_columns(side=pl.col("lean").sum().over("item") > 0)
