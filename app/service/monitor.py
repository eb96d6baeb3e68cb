"""What is happening across the service: activity, kept promises, learners and items."""

from typing import NamedTuple

import numpy as np

from app.evaluation.calibration import Bins, calibration_bins, calibration_error, grouped
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Kind
from app.model.replay import predict_log
from app.model.summaries import Estimate, ability, difficulty
from app.service.columns import to_columns, to_log
from app.service.core import Service
from app.store import activity, items, models, users
from app.store.events import live_events
from app.store.items import Item
from app.store.users import User

_SAMPLE_EVENTS = 200_000
_SAMPLE_USERS = 2_000


class Checkup(NamedTuple):
    """The active model against the reviews of a sample of recent learners."""

    reviews: int
    unseen_reviews: int  # those that came after it was fitted
    calibration: Bins
    calibration_error: float
    promises: Bins  # by day: recall as predicted when each review was scheduled


class Pulse(NamedTuple):
    users: int
    items: int
    events: int
    model_version: int
    days: range
    activity: list[activity.DayActivity]
    checkup: Checkup | None


def pulse(service: Service, day_count: int) -> Pulse:
    """For the UTC days up to the latest event, so that an imported history shows too."""
    with service.database.snapshot() as connection:
        user_count, event_count = users.count_users(connection)
        edition, latest_us = (
            service.current_edition(connection),
            activity.latest_event_us(connection),
        )
        totals = (user_count, activity.count_items(connection), event_count, edition.version)
        if latest_us is None:
            return Pulse(*totals, range(0), [], None)
        end = latest_us // MICROSECONDS_PER_DAY + 1
        since_us = (end - day_count) * MICROSECONDS_PER_DAY
        daily = activity.daily_activity(connection, since_us)

        recent = activity.recent_users(connection, since_us, _SAMPLE_USERS)
        fitting = np.searchsorted(np.cumsum([count for _, count in recent]), _SAMPLE_EVENTS)
        names = [name for name, _ in recent[: max(int(fitting), 1)]]
        quiz_types: dict[str, int] = {}
        learners = {name: n for n, name in enumerate(names)}
        columns = to_columns(live_events(connection, names), learners, quiz_types)
        tags = items.first_tags_of(connection, np.unique(columns.events.item).tolist())
        fitted_until_us = models.read_version(connection, edition.version).received_until_us

    log = to_log(columns.events, tags, list(quiz_types), len(names))
    recall, ahead = predict_log(edition.model, log)
    result, time_us = log.events.result.astype(np.float64), log.events.time_us
    shown = (log.events.kind == Kind.REVIEW) & (time_us >= since_us)
    repeats = shown & ~np.isnan(ahead)
    checkup = None
    if shown.any():
        checkup = Checkup(
            int(shown.sum()),
            int((columns.received_us[shown] > fitted_until_us).sum()),
            calibration_bins(recall[shown], result[shown]),
            calibration_error(recall[shown], result[shown]),
            grouped(time_us[repeats] // MICROSECONDS_PER_DAY, ahead[repeats], result[repeats]),
        )
    return Pulse(*totals, range(end - day_count, end), daily, checkup)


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
