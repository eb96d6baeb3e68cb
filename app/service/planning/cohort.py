"""A class as its teacher sees it: who needs help, and with what."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Annotated

import numpy as np
from pydantic import Field

from app.errors import FieldRefusedError, NotFoundError
from app.events.fields import Tag
from app.events.times import now_us
from app.service.core import Service
from app.service.planning.courses import still_studied
from app.service.planning.risk import LATE_US, Norms, Progress, Risk, risks, weak_tags
from app.service.query.users import TagMastery, tag_mastery
from app.service.schemas import Strict, TimeOut, about
from app.service.state.learner import LoadedLearner
from app.service.user_groups import learners_in_groups
from app.store.users import cohorts

MOST_MEMBERS = 5000
MOST_TAGS = 100
_THREADS, _USERS_AT_ONCE = 2, 20  # one computes while the other waits for the database


class CohortQuery(Strict):
    tag: list[Tag] = Field([], max_length=100, description="Only items that have one of them.")


@dataclass
class Member:
    user: str
    last_event_at: Annotated[TimeOut | None, about("Their last review or study.")]
    items_seen: int
    items_known: Annotated[float, about("The sum of recall now over the items seen.")]
    mean_recall: Annotated[float | None, about("Over the items seen; null if there are none.")]
    overdue: int
    mastery: Annotated[dict[str, TagMastery], about("For each of `tags` that they have met.")]
    tag_recall: Annotated[dict[str, float], about("`mean_recall`, for each of those.")]
    at_risk: Annotated[list[Risk], about("Empty if there is no reason to worry.")]
    weak_tags: Annotated[list[str], about("Weakest first.")]


@dataclass
class CohortTag:
    tag: str
    users: Annotated[int, about("How many have met it.")]
    mastery: Annotated[float, about("Their median. It leaves out how hard the tag is.")]
    mean_recall: Annotated[
        float, about("The mean of their recall now, on its items that they have seen.")
    ]
    mastered: Annotated[int, about("How many have mastered it.")]
    weak: Annotated[int, about("How many are weak on it.")]


@dataclass
class Cohort:
    cohort: str
    at: TimeOut
    members: Annotated[list[Member], about("Those who know the most items first.")]
    tags: Annotated[list[CohortTag], about("The 100 that most members have met, weakest first.")]


def describe_cohort(service: Service, name: str, query: CohortQuery) -> Cohort:
    sizes, at_us = members_of(service, name, MOST_MEMBERS), now_us()

    def read(start: int) -> list[Progress]:
        learners = learners_in_groups(service, sizes[start : start + _USERS_AT_ONCE])
        return [_progress(learner, query.tag, at_us) for learner in learners]

    with ThreadPoolExecutor(_THREADS) as pool:
        members = [*chain.from_iterable(pool.map(read, range(0, len(sizes), _USERS_AT_ONCE)))]
    return _summary(name, at_us, members)


def members_of(service: Service, cohort: str, most: int) -> list[tuple[str, int]]:
    """By name, with their event counts."""
    with service.database.read() as connection:
        sizes = cohorts.members_of(connection, cohort, most + 1)
    if not sizes:
        raise NotFoundError("cohort: no user is in it")
    if len(sizes) > most:
        raise FieldRefusedError("cohort", f"must not have over {most:,} users")
    return sizes


def _progress(learner: LoadedLearner, tags: Sequence[str], at_us: int) -> Progress:
    table, items, stats = learner.table, learner.table.items, learner.table.stats
    recall = table.recall(table.present_curves(), at_us)
    wanted = items.having(tags) if tags else np.ones(len(stats), bool)
    times_us = stats["last_event_us"][wanted & stats["seen"]]
    wanted &= still_studied(items, learner.profile)
    seen, due_us = wanted & stats["seen"], stats["due_us"][wanted & ~stats["suspended"]]
    by_tag = _mean_by_tag(items.tags[seen].tolist(), recall[seen].tolist())
    return Progress(
        learner.user.name,
        at_us - int(times_us.max()) if len(times_us) else None,
        int(np.count_nonzero(seen)),
        float(recall[seen].sum()),
        int(np.count_nonzero(due_us <= at_us)),
        int(np.count_nonzero(due_us <= at_us - LATE_US)),
        tag_mastery(table.model, learner.state, sorted(by_tag)),
        by_tag,
    )


def _mean_by_tag(tags: Sequence[Sequence[str]], values: Sequence[float]) -> dict[str, float]:
    found = defaultdict(list)
    for own, value in zip(tags, values, strict=True):
        for tag in own:
            found[tag].append(value)
    return {tag: sum(own) / len(own) for tag, own in found.items()}


def _summary(name: str, at_us: int, members: list[Progress]) -> Cohort:
    members.sort(key=lambda member: (-member.known, member.user))
    norms = Norms.of(members)
    met = Counter(tag for member in members for tag in member.mastery)
    shown = set(sorted(met, key=lambda tag: (-met[tag], tag))[:MOST_TAGS])
    listed = []
    for member in members:
        weak = weak_tags(member, norms)
        listed.append(
            Member(
                member.user,
                None if member.idle_us is None else at_us - member.idle_us,
                member.seen,
                member.known,
                member.known / member.seen if member.seen else None,
                member.overdue,
                {tag: own for tag, own in member.mastery.items() if tag in shown},
                {tag: own for tag, own in member.recall.items() if tag in shown},
                risks(member, norms, bool(weak)),
                weak[:MOST_TAGS],
            )
        )
    mastered = Counter(tag for each in listed for tag, own in each.mastery.items() if own.mastered)
    weak_count = Counter(tag for each in listed for tag in each.weak_tags)
    recall = {t: sum(member.recall.get(t, 0) for member in members) / met[t] for t in shown}
    tags = [
        CohortTag(t, met[t], norms.mastery[t], recall[t], mastered[t], weak_count[t]) for t in shown
    ]
    return Cohort(name, at_us, listed, sorted(tags, key=lambda tag: (tag.mastery, tag.tag)))
