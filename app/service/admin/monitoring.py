"""What is happening across the service: its activity, and how well the model predicts."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter
from sqlalchemy import Connection

from app.evaluation.accuracy import Accuracy, accuracy
from app.evaluation.calibration import Bins, calibration_bins, calibration_error, grouped
from app.evaluation.split import latest_part
from app.events.times import EARLIEST_US, MICROSECONDS_PER_SECOND, now_us
from app.model.log import MICROSECONDS_PER_DAY, Kind
from app.model.replay import predict_log
from app.service.configuration import Configuration
from app.service.core import Service
from app.service.schemas import Estimate, Strict, about
from app.service.state.columns import to_columns, to_log
from app.service.training.versions import users_waiting
from app.store.catalog import items
from app.store.log import activity
from app.store.log.columns import whole_logs
from app.store.training import fits, models
from app.store.users import accounts

_ALWAYS_FRESH_EVENTS = 20_000
_SAMPLE_EVENTS = 200_000
_SAMPLE_USERS = 2_000
_STORED_ACCURACY = TypeAdapter[Accuracy | None](Accuracy | None)


class ServiceMetrics(NamedTuple):
    users: int
    events: int
    model_version: int
    fit_age_seconds: float
    last_fit_failed: bool
    users_waiting: int


class OverviewQuery(Strict):
    days: int = Field(60, ge=1, le=366, description="UTC days, up to the latest event.")
    skip_empty: bool = Field(
        False,
        description="Leave out days with no events. If that is most of them, go further back.",
    )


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
    """On the most recently active learners, up to about 200,000 events.

    It includes reviews that the model was fitted to, which flatter it: judge by `accuracy`.
    """

    reviews: int
    unseen_reviews: Annotated[int, about("How many came after the model was fitted.")]
    error: float
    bins: list[Comparison]


@dataclass
class UnseenAccuracy:
    held_out: Annotated[
        Accuracy | None, about("Its fit's check; for the defaults, on what a fit would hold out.")
    ]
    since_fit: Annotated[Accuracy | None, about("On recent reviews that came after that fit.")]


@dataclass
class ServiceOverview:
    users: int
    items: int
    events: int
    model_version: int
    days: list[ActivityDay]
    calibration: Calibration | None
    accuracy: UnseenAccuracy


class LiveCalibration(NamedTuple):
    """The active model against the reviews of a sample of recent learners."""

    predicted: float
    observed: float
    calibration: Calibration
    promises: dict[int, Comparison]  # by day: recall as predicted when each review was scheduled
    since_fit: Accuracy | None
    latest: Accuracy | None  # on the reviews that a fit would hold out


def service_metrics(service: Service) -> ServiceMetrics:
    waiting = users_waiting(service)
    with service.database.snapshot() as connection:
        current = models.current_configuration(connection)
        made_us = models.read_version(connection, current.model_version).created_us
        return ServiceMetrics(
            *accounts.count_users(connection),
            current.model_version,
            (now_us() - made_us) / MICROSECONDS_PER_SECOND,
            any(fit.state == fits.FitState.FAILED for fit in fits.latest_fits(connection, 1)),
            waiting,
        )


def overview(service: Service, query: OverviewQuery) -> ServiceOverview:
    active = service.configuration()
    with service.database.snapshot() as connection:
        user_count, event_count = accounts.count_users(connection)
        version = models.read_version(connection, active.version)
        totals = user_count, activity.count_items(connection), event_count, version.version

        def recent() -> tuple[dict[int, tuple[int, int]], LiveCalibration | None]:
            if not (daily := _daily(connection, query)):
                return daily, None
            since_us = min(daily) * MICROSECONDS_PER_DAY
            return daily, _calibration(active, connection, since_us, only_unseen=False)

        is_large = event_count > _ALWAYS_FRESH_EVENTS
        # Any import that matters changes the count's first two figures, and so the key.
        key = "overview", version.version, query.days, query.skip_empty, f"{event_count:.1e}"
        daily, check = service.cached_summary(key, recent) if is_large else recent()
    promises = check.promises if check else {}
    days = [
        ActivityDay(date(1970, 1, 1) + timedelta(day), *counts, promises.get(day))
        for day, counts in daily.items()
    ]
    held_out = _STORED_ACCURACY.validate_python(version.scores.get("accuracy"))
    if check and "held_out" not in version.scores:
        held_out = check.latest
    unseen = UnseenAccuracy(held_out, check.since_fit if check else None)
    return ServiceOverview(*totals, days, check.calibration if check else None, unseen)


def _daily(connection: Connection, query: OverviewQuery) -> dict[int, tuple[int, int]]:
    """For the UTC days up to the latest event, so that an imported history shows too."""
    if (latest_us := activity.latest_event_us(connection)) is None:
        return {}
    first = latest_us // MICROSECONDS_PER_DAY + 1 - query.days
    daily = activity.daily_activity(connection, first * MICROSECONDS_PER_DAY)
    if not query.skip_empty:
        return {day: daily.get(day, (0, 0)) for day in range(first, first + query.days)}
    if 2 * len(daily) < query.days:  # or one new answer would hide an older history
        daily = activity.daily_activity(connection, EARLIEST_US)
    return dict(sorted(daily.items())[-query.days :])


def _comparisons(bins: Bins) -> dict[int, Comparison]:
    return {
        key: Comparison(int(reviews), predicted, Estimate(*observed))
        for key, reviews, predicted, *observed in zip(*bins, strict=True)
    }


def live_calibration(service: Service, day_count: int) -> LiveCalibration | None:
    """On the last days' reviews that the active model was not fitted to."""
    active = service.configuration()
    with service.database.snapshot() as connection:
        since_us = now_us() - day_count * MICROSECONDS_PER_DAY
        return _calibration(active, connection, since_us, only_unseen=True)


def _calibration(
    active: Configuration, connection: Connection, since_us: int, *, only_unseen: bool
) -> LiveCalibration | None:
    recent = activity.recent_users(connection, since_us, _SAMPLE_USERS)
    fitting = np.searchsorted(np.cumsum([count for _, count in recent]), _SAMPLE_EVENTS)
    learners = {name: n for n, (name, _) in enumerate(recent[: max(int(fitting), 1)])}
    quiz_types: dict[str, int] = {}
    columns = to_columns(whole_logs(connection, learners), learners, quiz_types)
    tags = items.tags_of(connection, np.unique(columns.events.item).tolist())
    log = to_log(columns.events, tags, list(quiz_types), len(learners), active.policies.skills)

    unseen = columns.received_us > active.received_until_us
    result, time_us = log.events.result.astype(np.float64), log.events.time_us
    shown = (log.events.kind == Kind.REVIEW) & (time_us >= since_us) & (unseen | (not only_unseen))
    if not shown.any():
        return None
    recall, ahead = predict_log(active.model, log)
    repeats, day = shown & ~np.isnan(ahead), time_us // MICROSECONDS_PER_DAY
    checks = [
        accuracy(recall[rows], result[rows], log.events.learner[rows], day[rows])
        for rows in (shown & unseen, latest_part(log) & (log.events.kind == Kind.REVIEW))
    ]
    recall, observed = recall[shown], result[shown]
    bins = [*_comparisons(calibration_bins(recall, observed)).values()]
    error, new = calibration_error(recall, observed), unseen[shown]
    return LiveCalibration(
        float(recall.mean()),
        float(observed.mean()),
        Calibration(len(recall), int(new.sum()), error, bins),
        _comparisons(grouped(day[repeats], ahead[repeats], result[repeats])),
        *checks,
    )
