"""What planning needs of one learner at one moment: memories, settings and the day so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.compiled import Floats
from app.model.curve import present_curves
from app.model.replay import new_memories
from app.schedule.deck import Deck
from app.schedule.due import NEVER_US
from app.schedule.plan import Calendar
from app.schedule.policy import Policy, Rows
from app.schedule.queue import Pile
from app.schedule.standing import Standings, new_standings
from app.service.core import Service
from app.service.days import Clock
from app.service.derive import as_arrays, from_scratch
from app.service.edition import Edition
from app.service.habits import RECENT_EVENTS, Habits
from app.service.shelf import Shelf
from app.service.standpoint import present_us
from app.store import models, planning, users
from app.store.planning import Selection, Soon
from app.store.users import User

_SPARE_NEW_ITEMS = 10  # read for each one wanted, since siblings are passed over
_MOST_NEW_ITEMS = 20_000


class Held(NamedTuple):
    """Memories as columns."""

    ids: NDArray[np.int64]
    memories: Floats
    standings: Standings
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
        laid = Held(shelf.ids, new_memories(count), new_standings(count), np.full(count, NEVER_US))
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

    def soon(self, days: int) -> Soon:
        """Whatever may come up in the next days, which a deadline can bring forward."""
        edition, bounds_us = self.edition, self.clock.bounds_us(self.at_us, days).tolist()
        policies = (edition.policy_of(self.user, tag) for tag in (None, *edition.tags_with_policy))
        due_by_us = max(bounds_us[-1], *(policy.deadline or bounds_us[-1] for policy in policies))
        return Soon(due_by_us, bounds_us[0], self.user.event_count - RECENT_EVENTS)


@dataclass
class Desk:
    learner: Learner
    shelf: Shelf
    held: Held  # row for row with the shelf
    tag: str | None = None  # whose policy sets the day's budget and cap

    @classmethod
    def of_shelf(cls, learner: Learner, shelf: Shelf, tag: str | None) -> Self:
        held = learner.held(shelf.connection, shelf.selections[0])
        return cls(learner, shelf, held.on(shelf), tag)

    @classmethod
    def for_days(
        cls,
        connection: Connection,
        learner: Learner,
        tag: str | None,
        soon: Soon | None,
        new_days: int,
    ) -> Self:
        """The user's memories, or those that matter `soon`, and new items for `new_days`."""
        name, new = learner.user.name, []
        count = new_days * learner.edition.policy_of(learner.user, tag).new_per_day
        if count and learner.enrolled_tags:
            limit = min(count * _SPARE_NEW_ITEMS, _MOST_NEW_ITEMS)
            new = planning.untouched_items(
                connection, name, learner.enrolled_tags, Selection(tag=tag), limit
            )
        own = Selection(name, None if learner.replayed else soon)
        held = learner.held(connection, own)
        ids = np.sort(np.concatenate([held.ids, np.array(new, np.int64)]))
        shelf = Shelf(connection, ids, [own, Selection(ids=new)] if new else [own])
        return cls(learner, shelf, held.on(shelf), tag)

    def part(self, rows: Rows) -> "Desk":
        shelf = self.shelf.part(rows)
        return Desk(self.learner, shelf, self.held.on(shelf), self.tag)

    @cached_property
    def policy(self) -> Policy:
        return self.learner.edition.policy_of(self.learner.user, self.tag)

    @cached_property
    def wanted(self) -> NDArray[np.bool_]:
        everything = np.ones(len(self.shelf.ids), bool)
        return everything if self.tag is None else self.shelf.has_any([self.tag])

    @cached_property
    def pile(self) -> Pile:
        edition, shelf = self.learner.edition, self.shelf
        tagged = shelf.rows_with(edition.tags_with_policy)
        rules = edition.rules_of(self.learner.user, tagged, len(shelf.ids))
        enrolled, unseen = np.zeros(len(shelf.ids), bool), ~self.held.standings["seen"]
        if unseen.any() and self.learner.enrolled_tags:
            enrolled[unseen] = shelf.part(np.flatnonzero(unseen)).has_any(
                self.learner.enrolled_tags
            )
        return Pile(edition.model, rules, *self.held[1:], shelf.groups, enrolled)

    def curves(self) -> Floats:
        """Under the learner's present state."""
        model, state = self.learner.edition.model, self.learner.user.learner
        return present_curves(model, state, self.shelf.catalog, self.held.memories)

    def deck(self) -> Deck:
        """A copy, which may be answered."""
        user, pile = self.learner.user, self.pile
        states = [user.learner], [user.last_event_us], *self.held[1:]
        return Deck(pile.model, self.shelf.syllabus, pile.rules, *states).copy()

    @cached_property
    def habits(self) -> Habits:
        user, _, _, at_us, replayed = self.learner
        return Habits.read(self.shelf.connection, user, at_us, whole_history=bool(replayed))

    def calendar(self, days: int) -> Calendar:
        """The room in each coming day, less what today has already taken."""
        learner, policy, standings = self.learner, self.policy, self.held.standings
        bounds_us = learner.clock.bounds_us(learner.at_us, days)
        costs, general = self.habits.costs(policy.costs), learner.edition.policy_of(learner.user)
        # A budget or cap that is the tag's own is used up only by the tag's items.
        minutes = np.inf if policy.daily_minutes is None else policy.daily_minutes
        timed = None if policy.daily_minutes == general.daily_minutes else self.wanted
        counted = True if policy.new_per_day == general.new_per_day else self.wanted

        seconds, new_items = np.full(days, 60.0 * minutes), np.full(days, policy.new_per_day)
        item_ids = None if timed is None else self.shelf.ids[timed]
        seconds[0] -= self.habits.seconds_since(bounds_us[0], costs, item_ids)
        new_today = standings["seen"] & (standings["first_event_us"] >= bounds_us[0])
        new_items[0] -= np.count_nonzero(new_today & counted)
        return Calendar(learner.at_us, bounds_us, costs, seconds.clip(0), new_items.clip(0))
