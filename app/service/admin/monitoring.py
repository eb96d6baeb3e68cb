"""What is happening across the service: its activity, and how well the model predicts."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from app.evaluation.calibration import Bins, calibration_bins, calibration_error, grouped
from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.model.log import MICROSECONDS_PER_DAY, Kind
from app.model.replay import predict_log
from app.service.columns import to_columns, to_log
from app.service.core import Service, users_waiting
from app.service.schemas import (
    Estimate,
    Strict,
    about,
)
from app.store import activity, fits, items, models, users
from app.store.event_columns import event_columns

_SAMPLE_EVENTS = 200_000
_SAMPLE_USERS = 2_000


class ServiceMetrics(NamedTuple):
    users: int
    events: int
    model_version: int
    fit_age_seconds: float
    last_fit_failed: bool
    users_waiting: int


class OverviewQuery(Strict):
    days: int = Field(60, ge=1, le=366, description="UTC days, up to the latest event.")


@dataclass
class Comparison:
    reviews: int
    predicted: float
    observed: Annotated[Estimate, about("With a 95% interval.")]


@dataclass
class ActivityDay:
    date: date
    events: int
    learners: int
    promise: Annotated[
        Comparison | None,
        about("Recall as the active model predicts it at scheduling time, and as observed."),
    ]


@dataclass
class Calibration:
    """On the most recently active learners, up to about 200,000 events."""

    reviews: int
    unseen_reviews: Annotated[int, about("How many came after the model was fitted.")]
    error: float
    bins: list[Comparison]


@dataclass
class ServiceOverview:
    users: int
    items: int
    events: int
    model_version: int
    days: list[ActivityDay]
    calibration: Calibration | None


class LiveCalibration(NamedTuple):
    """The active model against the reviews of a sample of recent learners."""

    predicted: float
    observed: float
    calibration: Calibration
    promises: dict[int, Comparison]  # by day: recall as predicted when each review was scheduled


def service_metrics(service: Service) -> ServiceMetrics:
    with service.database.snapshot() as connection:
        edition = models.current_edition(connection)
        made_us = models.read_version(connection, edition.model_version).created_us
        return ServiceMetrics(
            *users.count_users(connection),
            edition.model_version,
            (now_us() - made_us) / MICROSECONDS_PER_SECOND,
            any(fit.state == fits.FitState.FAILED for fit in fits.latest_fits(connection, 1)),
            users_waiting(connection),
        )


def overview(service: Service, day_count: int) -> ServiceOverview:
    """For the UTC days up to the latest event, so that an imported history shows too."""
    with service.database.snapshot() as connection:
        user_count, event_count = users.count_users(connection)
        version = models.current_edition(connection).model_version
        totals = user_count, activity.count_items(connection), event_count, version
        if (latest_us := activity.latest_event_us(connection)) is None:
            return ServiceOverview(*totals, [], None)
        first = latest_us // MICROSECONDS_PER_DAY + 1 - day_count
        daily = activity.daily_activity(connection, first * MICROSECONDS_PER_DAY)
        check = _calibration(service, connection, first * MICROSECONDS_PER_DAY, only_unseen=False)
    promises = check.promises if check else {}
    days = [
        ActivityDay(date(1970, 1, 1) + timedelta(day), *daily.get(day, (0, 0)), promises.get(day))
        for day in range(first, first + day_count)
    ]
    return ServiceOverview(*totals, days, check.calibration if check else None)


def _comparisons(bins: Bins) -> dict[int, Comparison]:
    return {
        key: Comparison(int(reviews), predicted, Estimate(*observed))
        for key, reviews, predicted, *observed in zip(*bins, strict=True)
    }


def live_calibration(service: Service, day_count: int) -> LiveCalibration | None:
    """On the last days' reviews that the active model was not fitted to."""
    with service.database.snapshot() as connection:
        since_us = now_us() - day_count * MICROSECONDS_PER_DAY
        return _calibration(service, connection, since_us, only_unseen=True)


def _calibration(
    service: Service, connection: Connection, since_us: int, *, only_unseen: bool
) -> LiveCalibration | None:
    recent = activity.recent_users(connection, since_us, _SAMPLE_USERS)
    fitting = np.searchsorted(np.cumsum([count for _, count in recent]), _SAMPLE_EVENTS)
    learners = {name: n for n, (name, _) in enumerate(recent[: max(int(fitting), 1)])}
    quiz_types: dict[str, int] = {}
    columns = to_columns(event_columns(connection, learners), learners, quiz_types)
    tags = items.first_tags_of(connection, np.unique(columns.events.item).tolist())
    log = to_log(columns.events, tags, list(quiz_types), len(learners))

    edition = service.current_edition(connection)
    unseen = (
        columns.received_us > models.read_version(connection, edition.version).received_until_us
    )
    result, time_us = log.events.result.astype(np.float64), log.events.time_us
    shown = (log.events.kind == Kind.REVIEW) & (time_us >= since_us) & (unseen | (not only_unseen))
    if not shown.any():
        return None
    recall, ahead = predict_log(edition.model, log)
    repeats = shown & ~np.isnan(ahead)
    recall, observed = recall[shown], result[shown]
    bins = [*_comparisons(calibration_bins(recall, observed)).values()]
    error, days = calibration_error(recall, observed), time_us[repeats] // MICROSECONDS_PER_DAY
    return LiveCalibration(
        float(recall.mean()),
        float(observed.mean()),
        Calibration(len(recall), int(unseen[shown].sum()), error, bins),
        _comparisons(grouped(days, ahead[repeats], result[repeats])),
    )
