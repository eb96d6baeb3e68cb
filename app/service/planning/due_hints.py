"""A few bytes for each of a user's items, from which reminders can count without loading them."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.events.times import EARLIEST_US
from app.schedule.course.skills import with_skills
from app.schedule.memories.review_stats import NEVER_US
from app.service.core import Service
from app.service.state.courses import still_studied
from app.service.state.learner import LoadedLearner
from app.store.catalog.items import revisions_of
from app.store.derived.due_hints import DueHint

_DUE = np.dtype([("item_id", "<i4"), ("due_us", "<i8")])


def hint_of(service: Service, learner: LoadedLearner) -> DueHint:
    table, due = learner.table, np.empty(len(learner.table), _DUE)
    due["item_id"] = table.items.id
    is_studied = still_studied(table.items, learner.profile)
    due["due_us"] = np.where(is_studied, table.stats["due_us"], NEVER_US)
    # Siblings, budgets and days off hold back what is due. Before a deadline, a budget adds more.
    policies = list(map(learner.policy, [None, *table.policies.tags, *learner.assigned]))
    is_limited = any(policy.daily_minutes is not None or policy.days_off for policy in policies)
    held = due["due_us"] if is_limited else due["due_us"][table.items.group.nonzero()]
    if table.learners[0].skill_stats:  # which have no item's revision to be checked by
        bank = service.shared.syllabuses.bank(learner.configuration)
        stats = with_skills(table, bank.skills, NEVER_US).stats
        held = np.append(held, stats["due_us"][stats["is_skill"]])
    dated = [policy for policy in policies if policy.deadline_after(learner.last_event_us or 0)]
    is_early = any(policy.daily_minutes is not None for policy in dated)
    # And new items are then counted, of which a hint knows nothing.
    is_early |= bool(dated and learner.profile.get("enrolled_tags"))
    return DueHint(
        *(learner.user.name, learner.user.generation, learner.event_count),
        *(learner.configuration.warm_key, learner.catalog_revision, learner.last_event_us),
        EARLIEST_US if is_early else int(held.min(initial=NEVER_US)),
        due.tobytes(),
    )


def still_true(connection: Connection, hints: Sequence[DueHint], revision: int) -> list[DueHint]:
    """Those none of whose items has changed, now that the catalogue has this revision."""
    older = [hint for hint in hints if hint.catalog_revision < revision and hint.due_times]
    if not older:
        return list(hints)
    own_ids = {hint: np.frombuffer(hint.due_times, _DUE)["item_id"] for hint in older}
    ids = np.unique(np.concatenate([*own_ids.values()])).astype(np.int64)
    revisions = revisions_of(connection, ids)
    latest = {hint: revisions[ids.searchsorted(own)].max() for hint, own in own_ids.items()}
    return [hint for hint in hints if latest.get(hint, 0) <= hint.catalog_revision]


def count_due(hint: DueHint, at_us: int) -> int | None:
    """None if the queue may then offer more or fewer."""
    if not (hint.last_event_us or EARLIEST_US) <= at_us < hint.plain_until_us:
        return None
    return int(np.count_nonzero(np.frombuffer(hint.due_times, _DUE)["due_us"] <= at_us))
