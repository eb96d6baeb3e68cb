"""Queries across users, for the dashboard."""

from sqlalchemy import Connection, func, select

from app.model.log import MICROSECONDS_PER_DAY
from app.store.tables import COUNTED_US, events, items, users


def latest_event_us(connection: Connection) -> int | None:
    latest: int | None = connection.scalar(select(func.max(users.c.last_event_us)))
    return latest


def daily_activity(connection: Connection, since_us: int) -> dict[int, tuple[int, int]]:
    """Events and learners, by UTC day since 1970."""
    # Counted from the window's start, since SQL rounds a negative quotient up.
    day = ((COUNTED_US - since_us) // MICROSECONDS_PER_DAY).label("day")
    by_user = (
        select(day, func.count().label("events"))
        .join(users, users.c.name == events.c.user_name)
        .where(users.c.last_event_us >= since_us, since_us <= COUNTED_US)
        .where(~events.c.undone, events.c.action.is_(None))
        .group_by("day", events.c.user_name)
        .subquery()
    )
    query = select(by_user.c.day, func.sum(by_user.c.events), func.count()).group_by(by_user.c.day)
    first_day = since_us // MICROSECONDS_PER_DAY
    return {first_day + n: (int(total), count) for n, total, count in connection.execute(query)}


def recent_users(connection: Connection, since_us: int, limit: int) -> list[tuple[str, int]]:
    """With their event counts, the most recently active first."""
    query = select(users.c.name, users.c.event_count).where(users.c.last_event_us >= since_us)
    rows = connection.execute(query.order_by(users.c.last_event_us.desc()).limit(limit))
    return [(name, count) for name, count in rows]


def count_items(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(items)).scalar_one()
