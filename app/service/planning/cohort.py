"""A class as its teacher sees it: who needs help, and with what."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Literal

import numpy as np
from cachetools import LRUCache
from pydantic import Field

from app.cells import percent
from app.events.fields import Tag
from app.events.times import now_us
from app.model.items import distinct_tags
from app.overlap import overlapped
from app.schedule.plans.usual_pace import recent_results
from app.schedule.policies.days_off import study_days
from app.service.assignments.completion import completions, current
from app.service.assignments.progress import standing
from app.service.assignments.setup import list_assignments
from app.service.core import Service
from app.service.planning.members import MemberPage, members_of
from app.service.planning.risk import (
    LATE_US,
    Concern,
    Norms,
    Progress,
    Risk,
    Topic,
    concerns,
    urgency,
    weak_tags,
)
from app.service.query.mastery import TagMastery, TagQuestions
from app.service.schemas import TimeOut, about
from app.service.state.context import Context
from app.service.state.courses import still_studied
from app.service.state.learner import LoadedLearner
from app.service.user_groups import learner_groups
from app.store.users.assignments import Assignment

MOST_TAGS = 100

RiskFilter = Literal[Risk, "any"]


class CohortQuery(MemberPage):
    tag: list[Tag] = Field([], max_length=100, description="Only items that have one of them.")
    risk: list[RiskFilter] = Field([], description="Only members who have one of them.")
    sort: Literal["urgency", "items_known"] | None = Field(
        None, description="Default: `urgency` if there is a `risk`. The highest comes first."
    )


@dataclass
class Member:
    user: str
    last_event_at: Annotated[TimeOut | None, about("Their last answer or study.")]
    items_seen: int
    items_known: Annotated[float, about("The sum of recall now over the items seen.")]
    mean_recall: Annotated[float | None, about("Over the items seen; null if there are none.")]
    pass_rate: Annotated[float | None, about("Of their latest 40 answers, without retries.")]
    overdue: int
    mastery: Annotated[dict[str, TagMastery], about("For each of `tags` that they have met.")]
    tag_recall: Annotated[dict[str, float], about("`mean_recall`, for each of those.")]
    at_risk: Annotated[list[Risk], about("Empty if there is no reason to worry.")]
    concerns: Annotated[list[Concern], about("Those reasons in full, the most urgent first.")]
    weak_tags: Annotated[list[str], about("Weakest first.")]


@dataclass
class CohortTag:
    tag: str
    users: Annotated[int, about("How many have met it.")]
    mastery: Annotated[float, about("Their median.")]
    mean_recall: Annotated[
        float, about("The mean of their recall now, on its items that they have seen.")
    ]
    mastered: Annotated[int, about("How many have mastered it.")]
    weak: Annotated[int, about("How many are weak on it.")]
    judged: Annotated[bool, about("Half of those who have started have three answers on it.")]


@dataclass
class Cohort:
    cohort: str
    at: TimeOut
    members: list[Member]
    total: Annotated[int, about("Of `members`, on all pages.")]
    tags: Annotated[
        list[CohortTag],
        about("The 100 that most members have met: the `judged` first, then the weakest."),
    ]


def describe_cohort(service: Service, name: str, query: CohortQuery) -> Cohort:
    at_us = now_us()
    set_work = [] if query.tag else current(list_assignments(service, name))
    units = service.shared.syllabuses.units
    set_work = [work for work in set_work if len(units(service.configuration(), work.tags).id)]
    questions = LRUCache[Hashable, TagQuestions](8)  # classmates have mostly met the same tags

    def judged(group: list[LoadedLearner]) -> list[Progress]:
        done = completions(service, group, set_work)
        contexts = (Context(service, learner, at_us) for learner in group)
        return [_progress(c, query.tag, [*_behind(c, set_work, done)], questions) for c in contexts]

    progress = [*chain(*overlapped(judged, learner_groups(service, members_of(service, name))))]
    norms, met = Norms.of(progress), Counter(tag for each in progress for tag in each.topics)
    shown = set(sorted(met, key=lambda tag: (-met[tag], tag))[:MOST_TAGS])
    members = [_member(each, norms, shown, at_us) for each in progress]
    tags = [_tag(tag, members, norms) for tag in shown]
    tags.sort(key=lambda each: (not each.judged, each.mastery, each.tag))
    members.sort(key=lambda member: (-member.items_known, member.user))
    if query.risk:
        wanted = set(query.risk)
        members = [m for m in members if m.at_risk and wanted & {"any", *m.at_risk}]
    if query.sort == "urgency" or (query.risk and not query.sort):
        members.sort(key=lambda member: urgency(member.concerns))
    return Cohort(name, at_us, query.of(members), len(members), tags)


def _behind(
    context: Context, set_work: Sequence[Assignment], done: Mapping[tuple[str, int], int]
) -> Iterator[Concern]:
    """Work that is not started counts once half of its time has gone."""
    for work in set_work:
        if (context.learner.user.name, work.id) in done:
            continue
        own = standing(context, work, None)
        if own.status == "behind":
            score = own.score_at_usual_pace or own.score
            verb = "is heading for" if context.at_us < work.due_us else "is late, at"
            text = (
                f"{verb} {percent(score)} on {work.name}, with {percent(own.covered)} of it covered"
            )
            yield Concern("behind_on_assignment", score, text, work.name)
        elif own.status == "not_started" and 2 * context.at_us > work.set_us + work.due_us:
            yield Concern("behind_on_assignment", 0, f"has done 0% of {work.name}", work.name)


def _progress(
    context: Context,
    tags: Sequence[str],
    behind: list[Concern],
    questions: MutableMapping[Hashable, TagQuestions],
) -> Progress:
    learner, at_us = context.learner, context.at_us
    table, items, stats = learner.table, learner.table.items, learner.table.stats
    wanted = items.having(tags) if tags else np.ones(len(stats), bool)
    was_studied = stats["first_event_us"] != 0  # if only before a reset
    times_us = np.where(was_studied, stats["last_event_us"], stats["created_us"])
    times_us = times_us[wanted & (was_studied | stats["placed"])]
    wanted &= still_studied(items, learner.profile)
    seen, timed = np.flatnonzero(wanted & stats["seen"]), context.with_skills()
    due_us = timed.stats["due_us"][context.syllabus(tags).wants(timed.items)]
    sets, set_of_row = distinct_tags(items.tags[seen].tolist())
    met = sorted({*chain(*sets)})
    if (key := (learner.configuration.number, *met)) not in questions:
        questions[key] = TagQuestions.of(context, met)
    mastery, drawn = questions[key].mastery(context)

    if len(rows := questions[key].items.rows_of(items.id[seen])) == len(seen):
        recall = drawn[rows]
    else:
        own = table.take(seen)
        recall = own.recall(own.present_curves(), at_us)
    amounts = (
        np.bincount(set_of_row, by).tolist() for by in (None, recall, stats["reviews"][seen])
    )
    by_tag = defaultdict[str, list[list[float]]](list)
    for names, *totals in zip(sets, *amounts, strict=True):
        for tag in names:
            by_tag[tag].append(totals)
    sums = {tag: [*map(sum, zip(*by_tag[tag], strict=True))] for tag in met}
    answers, last_us = learner.pace.answers, int(times_us.max()) if len(times_us) else at_us
    return Progress(
        learner.user.name,
        at_us - last_us if len(times_us) else None,
        -float(study_days(learner.policy().off, at_us, last_us)),
        len(seen),
        float(recall.sum()),
        int(np.count_nonzero(due_us <= at_us)),
        int(np.count_nonzero(due_us <= at_us - LATE_US)),
        recent_results(answers.compress(np.isin(answers["item_id"], items.id[wanted]))),
        {
            tag: Topic(mastery[tag], known / count, int(reviews))
            for tag, (count, known, reviews) in sums.items()
        },
        learner.profile.get("enrolled_tags", ()),
        learner.profile.get("left_tags", ()),
        behind,
    )


def _member(progress: Progress, norms: Norms, shown: set[str], at_us: int) -> Member:
    found = concerns(progress, norms, weak := weak_tags(progress, norms))
    topics = {tag: topic for tag, topic in progress.topics.items() if tag in shown}
    return Member(
        progress.user,
        None if progress.idle_us is None else at_us - progress.idle_us,
        progress.seen,
        progress.known,
        progress.known / progress.seen if progress.seen else None,
        float(progress.results.mean()) if len(progress.results) else None,
        progress.overdue,
        {tag: topic.mastery for tag, topic in topics.items()},
        {tag: topic.recall for tag, topic in topics.items()},
        list(dict.fromkeys(concern.risk for concern in found)),
        found,
        weak[:MOST_TAGS],
    )


def _tag(tag: str, members: Sequence[Member], norms: Norms) -> CohortTag:
    met = [member for member in members if tag in member.mastery]
    return CohortTag(
        *(tag, len(met), norms.mastery[tag], sum(m.tag_recall[tag] for m in met) / len(met)),
        sum(member.mastery[tag].mastered for member in met),
        sum(tag in member.weak_tags for member in met),
        norms.is_judged(tag),
    )
