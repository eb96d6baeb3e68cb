"""What each answer to an item would bring: the write path's step, with nothing stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import FieldRefusedError
from app.events.event import DEFAULT_QUIZ_TYPE, STUDY, result_of
from app.events.fields import GRADES, Choices, Duration, FieldError, Name
from app.model.log import Events
from app.model.predict import scheduled_curves
from app.schedule.course.skills import put_skills_tested
from app.schedule.intervals.due import due_columns
from app.schedule.memories.apply import TableEvents, apply_events
from app.schedule.memories.memory_table import STRENGTH_RECALL
from app.service.schemas import PlanTime, Strict, TimeOut, about
from app.service.state.requests import Asked, memories_named
from app.service.state.syllabuses import NotQuickError

_GRADES = range(1, len(GRADES) + 1)
_RESULTS = [result_of(None, grade) or 0.0 for grade in _GRADES]


class PreviewQuery(Strict):
    user: Name
    item: Name
    choices: Choices | None = None
    at: PlanTime | None = Field(None, description="Default: now.")
    quiz_type: Name | None = Field(None, description="Default: `recall`, as for an event.")
    duration_ms: Duration | None = None

    @model_validator(mode="after")
    def _is_a_test(self) -> Self:
        if self.quiz_type == STUDY:
            raise FieldError("quiz_type", "must be a test: a study event has no answers")
        return self


@dataclass
class PossibleAnswer:
    grade: str
    result: float
    due_at: TimeOut | None
    expected_recall: float | None
    reason: str
    strength_days: float


@dataclass
class Preview:
    at: TimeOut
    answers: list[PossibleAnswer]
    model_version: int
    skill: Annotated[str | None, about("If the item is a question on one, the answers tell of it.")]


def previews(asked: Asked[PreviewQuery]) -> Sequence[Preview | FieldRefusedError | None]:
    """Each grade of each answer is given by a copy of its learner."""
    learners, answers = [context.learner for context, _ in asked], [each for _, each in asked]
    times_us = [context.at_us if answer.at is None else answer.at for context, answer in asked]
    start = memories_named([(context, [answer.item]) for context, answer in asked])
    source, grade = np.indices((len(answers), len(GRADES))).reshape(2, -1)
    table, rows = start.take(source), np.arange(len(source))
    table = replace(table, learners=[table.learners[n] for n in source.tolist()], owner=rows)
    events = Events.of(
        learner=rows,
        item=rows,
        time_us=np.array(times_us)[source],
        quiz=source,
        result=np.array(_RESULTS)[grade],
        grade=np.array(_GRADES)[grade],
        duration_ms=np.array([answer.duration_ms for answer in answers], float)[source],
        choices=np.array([answer.choices or 0 for answer in answers])[source],
    )
    quiz_types = [answer.quiz_type or DEFAULT_QUIZ_TYPE for answer in answers]
    table = apply_events(table, TableEvents(events, quiz_types))
    try:
        skills = put_skills_tested(table, asked[0][0].bank)
    except NotQuickError:
        return [None] * len(asked)
    strengths = table.days_until(scheduled_curves(table.states), STRENGTH_RECALL).tolist()
    dues, count = due_columns(table.stats), len(GRADES)
    possible = list(map(PossibleAnswer, cycle(GRADES), cycle(_RESULTS), *dues, strengths))
    return [
        FieldRefusedError("at", "must not be before the user's last event")
        if learner.is_after(at_us)
        else Preview(
            at_us,
            possible[count * n : count * (n + 1)],
            learner.configuration.version,
            skills[count * n],
        )
        for n, (at_us, learner) in enumerate(zip(times_us, learners, strict=True))
    ]
