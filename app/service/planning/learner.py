"""One learner at one moment, as planning reads them: settings, and memories as columns."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.kernels.compiled import Floats
from app.model.replay import new_memories
from app.schedule.due import NEVER_US
from app.schedule.policy import Policy
from app.schedule.review_stats import ReviewStats, new_review_stats
from app.service.core import Service
from app.service.edition import Edition
from app.service.ingest.state import as_arrays, from_scratch
from app.service.planning.days import Clock
from app.service.planning.habits import RECENT_EVENTS
from app.service.planning.shelf import Shelf
from app.service.query.snapshot import present_us
from app.store import models, planning, users
from app.store.planning import Selection, Soon
from app.store.users import User

_SPARE_NEW_ITEMS = 10  # read for each one wanted, since siblings are passed over
_MOST_NEW_ITEMS = 20_000

Limit = Callable[[Policy], float]


def daily_seconds(policy: Policy) -> float:
    return np.inf if policy.daily_minutes is None else 60 * policy.daily_minutes


def daily_new_items(policy: Policy) -> float:
    return policy.new_per_day


class Held(NamedTuple):
    """Memories as columns."""

    ids: NDArray[np.int64]
    memories: Floats
    standings: ReviewStats
    due_us: NDArray[np.int64]

    @classmethod
    def of(cls, ids: list[int], states: bytes, standings: bytes, due_us: list[Any]) -> Self:
        if None in due_us:
            due_us = [NEVER_US if time_us is None else time_us for time_us in due_us]
        return cls(np.array(ids, np.int64), *as_arrays(states, standings), np.array(due_us, "i8"))

    def on(self, shelf: Shelf) -> "Held":
        """With a row for each item of the shelf, blank where there is no memory."""
        if np.array_equal(self.ids, shelf.ids):
            return self
        count, (rows, here) = len(shelf.ids), shelf.locate(self.ids)
        laid = Held(
            shelf.ids, new_memories(count), new_review_stats(count), np.full(count, NEVER_US)
        )
        own = np.flatnonzero(here)
        laid.memories[rows], laid.due_us[rows] = self.memories.take(own, 0), self.due_us[own]
        laid.standings.put(rows, self.standings.take(own))
        return laid


class Learner(NamedTuple):
    user: User
    edition: Edition
    profile: dict[str, Any]
    at_us: int
    replayed: Held | None  # every memory as it stood then, if `at_us` is before the last event

    @classmethod
    def read(cls, service: Service, connection: Connection, name: str, at_us: int | None) -> Self:
        """From the events at or before `at_us`. A name that is unknown is a new learner."""
        [user] = users.find_users(connection, [name]) or [
            User(name, models.current_edition(connection).number, 0, None, None, {})
        ]
        at_us, replayed = present_us(user) if at_us is None else at_us, None
        if user.last_event_us is not None and at_us < user.last_event_us:
            [user], memories = from_scratch(service, connection, [user], until_us=at_us)
            then = memories.values()
            states, standings = b"".join(m.state for m in then), b"".join(m.standing for m in then)
            replayed = Held.of(
                [m.item_id for m in then], states, standings, [m.due_us for m in then]
            )
        edition = service.edition(connection, user.edition)
        return cls(user, edition, planning.profile_of(connection, name), at_us, replayed)

    @property
    def clock(self) -> Clock:
        return Clock.of(self.profile)

    @property
    def enrolled_tags(self) -> list[str]:
        return list(self.profile.get("enrolled_tags", ()))

    def held(self, connection: Connection, selection: Selection) -> Held:
        """At least the selected memories."""
        own = selection._replace(user=self.user.name)
        return self.replayed or Held.of(*planning.memory_columns(connection, own))

    def limits(self, limit_of: Limit) -> tuple[float, dict[str, float]]:
        """The general limit, and that of each tag which has another."""
        edition, general = self.edition, limit_of(self.edition.policy_of(self.user))
        by_tag = {t: limit_of(edition.policy_of(self.user, t)) for t in edition.tags_with_policy}
        return general, {tag: by_tag[tag] for tag in sorted(by_tag) if by_tag[tag] != general}

    def next_new_items(self, connection: Connection, tag: str | None, days: int) -> list[int]:
        """More than enough to fill each cap for this many days."""
        general, own = self.limits(daily_new_items)
        wanted = [] if tag is None else [tag]
        shares = [(cap, Selection(tags=[*wanted, capped])) for capped, cap in own.items()]
        found: set[int] = set()
        for cap, selection in [*shares, (general, Selection(tags=wanted, without_tags=[*own]))]:
            limit = min(int(cap) * days * _SPARE_NEW_ITEMS, _MOST_NEW_ITEMS - len(found))
            if limit and self.enrolled_tags:
                name, tags = self.user.name, self.enrolled_tags
                found.update(planning.untouched_items(connection, name, tags, selection, limit))
        return sorted(found)

    def soon(self, days: int) -> Soon | None:
        """What may come up in the next days. Before a deadline, anything may."""
        edition, bounds_us = self.edition, self.clock.bounds_us(self.at_us, days)
        policies = (edition.policy_of(self.user, tag) for tag in (None, *edition.tags_with_policy))
        if any(p.deadline is not None and p.deadline > self.at_us for p in policies):
            return None
        return Soon(bounds_us[-1], bounds_us[0], self.user.event_count - RECENT_EVENTS)
