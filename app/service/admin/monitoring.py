"""What is happening across the service: activity, kept promises, learners and items."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.evaluation.calibration import Bins, calibration_bins, calibration_error, grouped
from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Kind
from app.model.replay import predict_log
from app.model.summaries import Estimate, ability, difficulty
from app.service.columns import to_columns, to_log
from app.service.core import Service
from app.store import activity, fits, items, models, users
from app.store.event_columns import event_columns
from app.store.items import Item
from app.store.users import User

_SAMPLE_EVENTS = 200_000
_SAMPLE_USERS = 2_000


class LiveCalibration(NamedTuple):
    """The active model against the reviews of a sample of recent learners."""

    reviews: int
    unseen_reviews: int  # those that came after it was fitted
    predicted: float
    observed: float
    calibration: Bins
    calibration_error: float
    promises: Bins  # by day: recall as predicted when each review was scheduled


class ServiceMetrics(NamedTuple):
    users: int
    events: int
    model_version: int
    fit_age_seconds: float
    last_fit_failed: bool
    users_waiting: int


class Activity(NamedTuple):
    users: int
    items: int
    events: int
    model_version: int
    days: range
    activity: list[activity.DayActivity]
    check: LiveCalibration | None


def service_metrics(service: Service) -> ServiceMetrics:
    with service.database.snapshot() as connection:
        edition = models.current_edition(connection)
        made_us = models.read_version(connection, edition.model_version).created_us
        return ServiceMetrics(
            *users.count_users(connection),
            edition.model_version,
            (now_us() - made_us) / MICROSECONDS_PER_SECOND,
            any(fit.state == fits.FitState.FAILED for fit in fits.latest_fits(connection, 1)),
            users.count_users(connection, behind=edition.number)[0],
        )


def activity_overview(service: Service, day_count: int) -> Activity:
    """For the UTC days up to the latest event, so that an imported history shows too."""
    with service.database.snapshot() as connection:
        user_count, event_count = users.count_users(connection)
        version = models.current_edition(connection).model_version
        totals = (user_count, activity.count_items(connection), event_count, version)
        latest_us = activity.latest_event_us(connection)
        if latest_us is None:
            return Activity(*totals, range(0), [], None)
        end = latest_us // MICROSECONDS_PER_DAY + 1
        since_us = (end - day_count) * MICROSECONDS_PER_DAY
        daily = activity.daily_activity(connection, since_us)
        check = _calibration(service, connection, since_us, only_unseen=False)
    return Activity(*totals, range(end - day_count, end), daily, check)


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
    return LiveCalibration(
        int(shown.sum()),
        int(unseen[shown].sum()),
        float(recall[shown].mean()),
        float(result[shown].mean()),
        calibration_bins(recall[shown], result[shown]),
        calibration_error(recall[shown], result[shown]),
        grouped(time_us[repeats] // MICROSECONDS_PER_DAY, ahead[repeats], result[repeats]),
    )


def list_users(
    service: Service, search: str, offset: int, limit: int
) -> list[tuple[User, Estimate]]:
    """By name, with their abilities."""
    with service.database.read() as connection:
        return [
            (user, ability(service.edition(connection, user.edition).model, user.learner))
            for user in activity.users_page(connection, search, offset, limit)
        ]


def hardest_items(
    service: Service, search: str, offset: int, limit: int
) -> list[tuple[Item, Estimate, int]]:
    """With their difficulties and how many learners have met them."""
    with service.database.snapshot() as connection:
        found = items.search_items(connection, search)
        catalog = Catalog(
            np.array([item.id for item in found], np.int64), [i.first_tags for i in found]
        )
        estimates = difficulty(service.current_edition(connection).model, catalog)
        ranked = sorted(zip(found, estimates, strict=True), key=lambda e: (-e[1].value, e[0].name))
        page = ranked[offset : offset + limit]
        learners = activity.learner_counts(connection, [item.id for item, _ in page])
    return [(item, estimate, learners.get(item.id, 0)) for item, estimate in page]
