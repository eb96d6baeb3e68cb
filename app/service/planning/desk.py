"""A learner with a shelf of items: all that a queue, a forecast or a plan is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.kernels.compiled import Floats
from app.model.predict import present_curves
from app.schedule.deck import SimulatedState
from app.schedule.plan import Calendar, DailyLimit
from app.schedule.policy import Policy, Rows
from app.schedule.queue import Pile
from app.service.planning.habits import Habits
from app.service.planning.learner import Held, Learner, Limit, daily_new_items, daily_seconds
from app.service.planning.shelf import Shelf
from app.store.planning import Selection, Soon


@dataclass
class Desk:
    learner: Learner
    shelf: Shelf
    held: Held  # row for row with the shelf
    tag: str | None = None  # if only its items are wanted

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
        new = learner.next_new_items(connection, tag, new_days)
        own = Selection(learner.user.name, None if learner.replayed else soon)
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

    def deck(self) -> SimulatedState:
        """A copy, which may be answered."""
        user, pile = self.learner.user, self.pile
        states = [user.learner], [user.last_event_us], *self.held[1:]
        return SimulatedState(pile.model, self.shelf.syllabus, pile.rules, *states).copy()

    @cached_property
    def habits(self) -> Habits:
        user, _, _, at_us, replayed = self.learner
        return Habits.read(self.shelf.connection, user, at_us, whole_history=bool(replayed))

    def calendar(self, days: int) -> Calendar:
        """The room in each coming day, and what today has already taken."""
        learner, standings = self.learner, self.held.standings
        bounds_us = learner.clock.bounds_us(learner.at_us, days)
        costs = self.habits.costs(self.policy.costs)
        new_today = self.shelf.ids[
            standings["seen"] & (standings["first_event_us"] >= bounds_us[0])
        ]
        return Calendar(
            learner.at_us,
            bounds_us,
            costs,
            self._rations(daily_seconds, *self.habits.seconds_since(bounds_us[0], costs)),
            self._rations(daily_new_items, new_today, np.ones(len(new_today))),
        )

    def _rations(
        self, limit_of: Limit, used_by: NDArray[np.int64], used: Floats
    ) -> list[DailyLimit]:
        """A tag's own limit is for its items alone, and the general one is for the rest."""
        general, own = self.learner.limits(limit_of)
        rations = []
        for tag, limit in own.items():
            cover = self.shelf.has_any([tag])
            rations.append(
                DailyLimit(tag, cover, limit, used[np.isin(used_by, self.shelf.ids[cover])].sum())
            )
        apart = self.shelf.has_any(own)
        used_by_rest = used[~np.isin(used_by, self.shelf.ids[apart])].sum()
        return [*rations, DailyLimit(None, ~apart, general, used_by_rest)]
