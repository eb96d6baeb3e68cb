"""Publishes live item effects, from learners' first answers since the active version's fit."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
from sqlalchemy import Connection

from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.model.first_answers import FIRST_ANSWER, MOST_ANSWERS, live_effects
from app.model.kernels.compiled import width
from app.model.live_effects import LIVE_EFFECT
from app.service.core import Service
from app.service.state.groups import grouped
from app.service.state.learner import LoadedLearner
from app.store.derived import first_answers
from app.store.derived.first_answers import FirstAnswer
from app.store.engine.database import lock_shared_state
from app.store.training import live_items, models
from app.store.training.live_items import Effect
from app.store.users import accounts

# An answer is stamped before its transaction commits, so each round looks back this far.
_OVERLAP_US = 2 * MICROSECONDS_PER_SECOND
_MOST_USERS, _ITEMS_PER_ROUND, _ITEMS_PER_PAGE = 10_000, 5000, 500
_NONE: Effect = (0.0,) * width(LIVE_EFFECT)


def _first_answers(learner: LoadedLearner, since_us: int) -> set[FirstAnswer]:
    stats, name, version = learner.table.stats, learner.user.name, learner.configuration.version
    rows = np.flatnonzero(stats["first_answer_us"] > since_us)
    records = stats["first_answer"][rows].view(f"V{FIRST_ANSWER.itemsize}")
    columns = learner.table.items.id[rows], stats["first_answer_us"][rows], records
    return {
        (name, n, version, us, record)
        for n, us, record in zip(*(c.tolist() for c in columns), strict=True)
    }


def note_first_answers(
    service: Service, learners: Sequence[LoadedLearner], since_us: int = 0
) -> int:
    """Store theirs that were received since then, in place of any. Returns how many changed."""
    own = {each.user.name: _first_answers(each, since_us) for each in learners}

    def changes(
        connection: Connection, names: Collection[str]
    ) -> tuple[set[FirstAnswer], set[FirstAnswer]]:
        stored = first_answers.answers_of(connection, names)
        wanted = {answer for name in names for answer in own[name]}
        keys = {answer[:2] for answer in wanted}
        gone = {each for each in stored - wanted if each[3] > since_us or each[:2] in keys}
        return gone, wanted - stored

    with service.database.read() as connection:
        if not any(changes(connection, [name for name in own if own[name] or not since_us])):
            return 0
    with service.database.write() as connection:
        generations = {each.user.name: each.user.generation for each in learners}
        unchanged = accounts.keep_unchanged(connection, generations)
        lock_shared_state(connection)
        gone, new = changes(connection, unchanged)
        first_answers.replace_answers(connection, gone, new)
    return len(gone | new)


def _behind(connection: Connection, version: int, ids: Sequence[int]) -> dict[int, Effect]:
    """Those of these items' effects that differ from what is published."""
    found = first_answers.latest_answers(connection, ids, MOST_ANSWERS, version)
    stored = [found.get(item_id, []) for item_id in ids]
    answers = np.frombuffer(bytearray().join(chain.from_iterable(stored)), FIRST_ANSWER)
    bounds = np.cumsum([0, *map(len, stored)], dtype=np.int64)
    after = zip(ids, live_effects(answers, bounds[:-1], bounds[1:]).tolist(), strict=True)
    before = live_items.published(connection, version, ids)
    return {n: effect for n, effect in after if effect != before.get(n, _NONE)}


def publish(service: Service, item_ids: Sequence[int]) -> int:
    """Bring these items' effects up to date. Returns how many changed."""
    changed = 0
    for start in range(0, len(item_ids), _ITEMS_PER_PAGE):
        ids = item_ids[start : start + _ITEMS_PER_PAGE]
        with service.writing_shared() as connection:
            version = models.current_configuration(connection).model_version
            if changes := _behind(connection, version, ids):
                live_items.save(connection, version, changes)
            first_answers.note_published(connection, ids)
        changed += len(changes)
        service.database.give_way()
    return changed


class Publisher:
    """Follows those who are in a sitting. Everyone else's answers are noted as they are warmed."""

    def __init__(self, service: Service) -> None:
        self._service, self._since_us = service, now_us()

    def round(self) -> int:
        """Returns how many effects changed."""
        service, since_us = self._service, self._since_us - _OVERLAP_US
        self._since_us = now_us()
        key = service.configuration().warm_key
        with service.database.read() as connection:
            sizes = accounts.not_warmed(connection, key, since_us, None, _MOST_USERS)
        for group in grouped((name, min(size, 200)) for name, size in sizes):
            learners = service.learners.load(group)
            note_first_answers(service, [*learners.values()], since_us)
        with service.database.read() as connection:
            waiting = first_answers.unpublished(connection, _ITEMS_PER_ROUND)
        return publish(service, waiting)
