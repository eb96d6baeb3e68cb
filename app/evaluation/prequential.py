"""Walks a log in time order, predicting each test review before seeing it."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.evaluation.calibration import calibration_error
from app.evaluation.scores import Scores, review_losses, score
from app.model.log import MICROSECONDS_PER_DAY, Kind, Log
from app.model.model import Model
from app.model.replay import predict_early, predict_log

# How many answers' worth of the whole log's pass rate a learner's own rate starts from.
_PRIOR_ANSWERS = 5

DAYS_BEFORE = (1, 30, 180)

_GAP_BANDS = {
    "under 10 minutes": 10 / 1440,
    "10 minutes to a day": 1,
    "1 to 7 days": 7,
    "7 to 30 days": 30,
    "30 to 180 days": 180,
    "180 days or more": np.inf,
}
_NUMBER_BANDS = {"1": 2, "2": 3, "3": 4, "4 to 5": 6, "6 to 10": 11, "11 or more": np.inf}
_ABILITY_BANDS = {"lowest quarter": 0.25, "second": 0.5, "third": 0.75, "highest quarter": np.inf}


class Forecast(NamedTuple):
    """For each row of a log, NaN unless it is a review. None uses its row's or a later result."""

    recall: NDArray[np.float64]  # from all earlier events
    recall_ahead: NDArray[np.float64]  # from just after the memory's last event, if it has one
    interval: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None  # 90%, for `recall`
    early: NDArray[np.float64] | None = None  # a column for each of `DAYS_BEFORE`


class Served(NamedTuple):
    """The served model, with the interface of the other student models."""

    model: Model

    def predict(self, log: Log) -> Forecast:
        early = predict_early(self.model, log, DAYS_BEFORE)
        return Forecast(*predict_log(self.model, log), early=early)


class Band(NamedTuple):
    label: str
    reviews: int
    predicted: float
    observed: float
    calibration_error: float


class Early(NamedTuple):
    """Predictions made some days before, on the reviews whose gap was at least that long."""

    days_before: int
    reviews: int
    predicted: float
    observed: float
    log_loss: float
    log_loss_ahead: float  # of `recall_ahead`, on the same reviews
    log_loss_at_review: float  # and of `recall`


EARLY_TITLES = (
    "Days before",
    "Reviews",
    "Predicted",
    "Observed",
    "Log loss",
    "At last event",
    "At review",
)


class Evaluation(NamedTuple):
    forecast: Forecast
    reviews: pl.DataFrame  # the test reviews, with what was known before each

    def scores(self) -> dict[str, dict[str, Scores]]:
        """By view and predictor. Spaced reviews come a day or more after the last event."""
        spaced = self.reviews.filter(pl.col("gap_days") >= 1)
        views = {
            "all": (self.reviews, ["recall", "constant"]),
            "spaced": (spaced, ["recall", "recall_ahead", "constant"]),
        }
        return {
            view: {name: score(rows[name].to_numpy(), rows["result"].to_numpy()) for name in names}
            for view, (rows, names) in views.items()
            if len(rows)
        }

    def early(self) -> list[Early]:
        """Empty for a model that makes no such predictions."""
        if self.forecast.early is None:
            return []
        views = []
        for days, column in zip(DAYS_BEFORE, self.forecast.early.T, strict=True):
            early = pl.Series("early", column[self.reviews["row"].to_numpy()], nan_to_null=True)
            if len(rows := self.reviews.with_columns(early).drop_nulls("early")):
                result, *recalls = rows["result", "early", "recall_ahead", "recall"].to_numpy().T
                means = recalls[0], result, *(review_losses(recall, result) for recall in recalls)
                views.append(Early(days, len(rows), *(float(values.mean()) for values in means)))
        return views

    def calibration(self) -> dict[str, list[Band]]:
        ability_rank = (pl.col("ability").rank() - 0.5) / pl.len()
        quiz_types = self.reviews["quiz_type"].unique().sort()
        groups = {
            "gap": {"first sight": pl.col("gap_days").is_null()}
            | _bands(pl.col("gap_days"), _GAP_BANDS),
            "review_number": _bands(pl.col("number"), _NUMBER_BANDS),
            "quiz_type": {name: pl.col("quiz_type") == name for name in quiz_types},
            "ability": _bands(ability_rank, _ABILITY_BANDS),
        }
        return {
            by: [
                _band(label, rows)
                for label, member in members.items()
                if len(rows := self.reviews.filter(member))
            ]
            for by, members in groups.items()
        }


def _bands(value: pl.Expr, upper_bounds: dict[str, float]) -> dict[str, pl.Expr]:
    bounds = [-np.inf, *upper_bounds.values()]
    return {
        label: value.is_between(bounds[n], bounds[n + 1], closed="left")
        for n, label in enumerate(upper_bounds)
    }


def _band(label: str, rows: pl.DataFrame) -> Band:
    recall, result = rows["recall"].to_numpy(), rows["result"].to_numpy()
    error = calibration_error(recall, result)
    return Band(label, len(rows), float(recall.mean()), float(result.mean()), error)


def require_test_reviews(log: Log, is_test: NDArray[np.bool_]) -> None:
    if not (log.events.kind[is_test] == Kind.REVIEW).any():
        raise InvalidInputError("there are no reviews to test on")


def walk(forecast: Forecast, log: Log, is_test: NDArray[np.bool_]) -> Evaluation:
    require_test_reviews(log, is_test)
    events = log.events
    is_review = events.kind == Kind.REVIEW
    trained = events.result[is_review & ~is_test]
    pass_rate = (float(trained.sum(dtype=np.float64)) + 0.5) / (len(trained) + 1)

    def rate(total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return ((total + _PRIOR_ANSWERS * pass_rate) / (count + _PRIOR_ANSWERS)).over("learner")

    result, earlier = pl.col("result"), pl.int_range(pl.len())
    in_training = ~pl.col("is_test")
    reviews = (
        pl.DataFrame(
            {
                "row": np.arange(len(log)),
                "learner": events.learner,
                "item": events.item,
                "memory": log.memories.of_event,
                "time_us": events.time_us,
                "quiz": events.quiz,
                "result": events.result.astype(np.float64),
                "recall": forecast.recall,
                "recall_ahead": forecast.recall_ahead,
                "is_review": is_review,
                "is_test": is_test,
            },
            nan_to_null=True,
        )
        .filter(events.kind <= Kind.STUDY)
        .with_columns(
            gap_days=pl.when(pl.col("recall_ahead").is_not_null()).then(
                pl.col("time_us").diff().over("memory") / MICROSECONDS_PER_DAY
            )
        )
        .filter("is_review")
        .with_columns(
            number=earlier.over("memory") + 1,
            # From earlier answers only, or the bands would be chosen by the results they score.
            ability=rate(result.cum_sum() - result, earlier),
            constant=rate((result * in_training).sum(), in_training.sum()),
        )
        .filter("is_test")
        .with_columns(quiz_type=pl.col("quiz").replace_strict(dict(enumerate(log.quiz_types))))
    )
    return Evaluation(forecast, reviews)
