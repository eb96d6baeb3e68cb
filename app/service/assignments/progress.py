"""How far each member has come with an assignment."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from app.errors import NotFoundError
from app.events.times import now_us
from app.schedule.plans.usual_pace import answers_until, is_covered, recall_at_pace, recent_results
from app.service.assignments.completion import completions, memories_of, recall_when_due
from app.service.assignments.setup import AssignmentView, list_assignments
from app.service.core import Service
from app.service.planning.members import MemberPage, members_of
from app.service.schemas import TimeOut, about
from app.service.state.context import Context
from app.service.user_groups import learner_groups
from app.store.users.assignments import Assignment

Status = Literal["behind", "not_started", "on_track", "done"]
"""The most urgent first."""


class AssignmentQuery(MemberPage):
    status: list[Status] = Field([], description="Only members who have one of them.")


@dataclass
class AssignedMember:
    user: str
    status: Status
    score: Annotated[float, about("To expect at `due_at` with no more study; after that, now.")]
    covered: Annotated[float, about("The share that they have been tested on.")]
    score_at_usual_pace: Annotated[float | None, about("While they are working towards it.")]
    completed_at: TimeOut | None
    late: Annotated[bool, about("It was completed after `due_at`.")]
    last_event_at: Annotated[TimeOut | None, about("On its items.")]


@dataclass
class AssignmentReport(AssignmentView):
    item_count: int
    counts: Annotated[dict[str, int], about("Of all members, by status.")]
    members: Annotated[list[AssignedMember], about("The most urgent first.")]
    total: Annotated[int, about("On all pages.")]


def standing(context: Context, work: Assignment, completed_us: int | None) -> AssignedMember:
    learner, at_us = context.learner, context.at_us
    table = memories_of(learner, context.units(work.tags))
    recall, stats, size = recall_when_due(table, work, at_us), table.stats, max(len(table), 1)
    last_us = max(stats["last_event_us"][stats["seen"]].tolist(), default=None)
    is_begun = last_us is not None or (len(table) and stats["placed"].all())
    status: Status = "done" if completed_us else "behind" if is_begun else "not_started"
    projected = None
    if status == "behind" and at_us < work.due_us:
        pace, off = learner.pace, learner.policy(work.tags[0]).off
        answers = answers_until(pace, off, at_us, work.set_us, work.due_us)
        habits = recent_results(pace.answers), answers
        planned, will_cover = recall_at_pace(table, recall, *habits, at_us, work.due_us)
        projected = float(planned.mean())
        status = "on_track" if will_cover and projected >= work.goal else status
    shares = float(recall.sum()) / size, int(is_covered(stats).sum()) / size
    is_late = (completed_us or 0) > work.due_us
    name = learner.user.name
    return AssignedMember(name, status, *shares, projected, completed_us, is_late, last_us)


def report(service: Service, cohort: str, name: str, query: AssignmentQuery) -> AssignmentReport:
    work = next((each for each in list_assignments(service, cohort) if each.name == name), None)
    if work is None:
        raise NotFoundError("there is no such assignment")
    members, at_us = list[AssignedMember](), now_us()
    item_count = len(service.shared.syllabuses.units(service.configuration(), work.tags).id)
    for group in learner_groups(service, members_of(service, cohort, may_be_empty=True)):
        done = completions(service, group, [work])
        members += [
            standing(Context(service, each, at_us), work, done.get((each.user.name, work.id)))
            for each in group
        ]
    statuses = get_args(Status)
    members.sort(key=lambda e: (statuses.index(e.status), e.score_at_usual_pace or e.score, e.user))
    counts = dict.fromkeys(statuses, 0) | Counter(member.status for member in members)
    members = [member for member in members if member.status in (query.status or statuses)]
    return AssignmentReport(*work[:5], item_count, counts, query.of(members), len(members))
