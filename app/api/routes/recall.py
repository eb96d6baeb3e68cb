"""Predictions and due times."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Discriminator, Field, Tag, model_validator

from app.api.batching import Batcher, TwoLanes
from app.api.routing import Json, new_router
from app.api.schemas import MAX_BATCH, Page, PolicySettings, Strict, TimeOut
from app.events.fields import Choices, FieldError, Name, Time
from app.events.times import format_time
from app.schedule.due import REASONS
from app.service.core import Service
from app.service.query.predict import (
    Answers,
    Enquiry,
    Question,
    answer,
    as_question,
    list_memories,
    next_reviews,
    stored_due,
)
from app.service.query.snapshot import HALF, STRENGTH_RECALL


class Setting(Strict):
    at: Time | None = Field(None, description="Default: now, or the user's last event if later.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")
    choices: Choices | None = Field(None, description="Options to guess among.")


class RecallQuery(Setting):
    user: Name
    item: Name
    explain: bool = Field(False, description="Split the prediction into its parts.")


class AskedItem(Setting):
    item: Name


_NameOrAsked = Annotated[
    Annotated[Name, Tag("name")] | Annotated[AskedItem, Tag("object")],
    Discriminator(lambda entry: "object" if isinstance(entry, dict) else "name"),
]


class RecallBatch(Setting):
    """An entry of `items` is a name, or an object whose own settings beat the batch's."""

    user: Name
    items: list[_NameOrAsked] = Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)
    times: list[Time] | None = Field(
        None, min_length=1, max_length=MAX_BATCH, description="Ask about every item at each."
    )
    explain: bool = False

    @model_validator(mode="after")
    def _is_within_the_limit(self) -> Self:
        if self.times and self.at is not None:
            raise FieldError("times", "cannot be given with `at`")
        if self.times and len(self.times) * len(self.items) > MAX_BATCH:
            raise FieldError("times", f"with the items, must make at most {MAX_BATCH:,} questions")
        return self

    def questions(self) -> list[Question]:
        quiz_type, choices = self.quiz_type, self.choices
        times: Sequence[int | None] = self.times or [self.at]
        return [
            as_question((entry, at_us, quiz_type, choices))
            if isinstance(entry, str)
            else Question(
                entry.item,
                at_us if entry.at is None else entry.at,
                entry.quiz_type or quiz_type,
                entry.choices or choices,
            )
            for entry in self.items
            for at_us in times
        ]


class NextReviewQuery(PolicySettings):
    user: Name
    item: Name


class Explanation(BaseModel):
    """recall = guessing_floor + (1 - guessing_floor) * sigmoid(the sum of the other parts)"""

    memory: float
    time: float
    learner: float
    item: float
    quiz_type: float
    guessing_floor: float


class Prediction(BaseModel):
    item: str
    at: TimeOut
    quiz_type: str
    recall: float
    strength_days: float = Field(description="From the last event until recall falls to 90%.")
    half_life_days: float = Field(description="From the last event until recall falls to 50%.")
    seen: bool
    model_version: int
    explanation: Explanation | None = Field(None, description="Only with `explain`.")


class Predictions(BaseModel):
    predictions: list[Prediction] = Field(
        description="In the order of `items`, and then of `times`."
    )


class NextReview(BaseModel):
    due_at: TimeOut | None = Field(description="Null if the item is new or suspended.")
    expected_recall: float | None
    reason: str = Field(description=f"The last rule that moved it: {', '.join(REASONS)}.")
    quiz_type: str
    model_version: int


class Memory(BaseModel):
    item: str
    due_at: TimeOut | None
    expected_recall: float | None
    reason: str
    strength_days: float
    half_life_days: float
    last_event_at: TimeOut | None
    reviews: int
    misses: int
    model_version: int


class Memories(BaseModel):
    memories: list[Memory]
    next_cursor: str | None


def _predictions(questions: Sequence[Question], answers: Answers | None) -> list[dict[str, Any]]:
    """In the shape of `Prediction`, which would take longer to build than the answers did."""
    assert answers is not None
    version, times_us, explanations = answers.model_version, answers.at_us, answers.explanation
    columns = answers[2:7]
    times = {time_us: format_time(time_us) for time_us in set(times_us)}
    predictions = [
        {
            "item": question.item,
            "at": times[time_us],
            "quiz_type": quiz_type,
            "recall": recall,
            "strength_days": strength_days,
            "half_life_days": half_life_days,
            "seen": seen,
            "model_version": version,
        }
        for question, time_us, quiz_type, recall, strength_days, half_life_days, seen in zip(
            questions, times_us, *columns, strict=True
        )
    ]
    for prediction, explanation in zip(predictions, explanations or (), strict=False):
        prediction["explanation"] = explanation
    return predictions


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["recall"])
    answer_with_others = TwoLanes(partial(answer, service))
    find_due_with_others = Batcher(partial(next_reviews, service))

    @router.get("/recall", response_model=Prediction)
    async def get_recall(query: Annotated[RecallQuery, Query()]) -> Json:
        """The chance of a right answer, from the events at or before `at`."""
        asked = [Question(query.item, query.at, query.quiz_type, query.choices)]
        answers = await answer_with_others(query.user, Enquiry(query.user, asked, query.explain))
        return Json(_predictions(asked, answers)[0])

    @router.post("/recall/batch", response_model=Predictions)
    async def get_recall_batch(body: RecallBatch) -> Json:
        """The same for up to 10,000 items and times of one user."""

        def respond() -> Json:
            questions = body.questions()
            [answers] = answer(service, [Enquiry(body.user, questions, body.explain)])
            return Json({"predictions": _predictions(questions, answers)})

        return await run_in_threadpool(respond)

    @router.get("/next-review")
    async def get_next_review(query: Annotated[NextReviewQuery, Query()]) -> NextReview:
        """When to review. With any policy setting it is a what-if, and stores nothing."""
        what_if = {name: value for name, value in query.given().items() if value is not None}
        due, quiz_type, version = await find_due_with_others((query.user, query.item, what_if))
        return NextReview(
            due_at=due.due_us,
            expected_recall=due.expected_recall,
            reason=due.reason,
            quiz_type=quiz_type,
            model_version=version,
        )

    @router.get("/memories")
    def list_user_memories(query: Annotated[Page, Query()]) -> Memories:
        """Every memory of a user, with its due time."""
        page = list_memories(service, query.user, query.cursor, query.limit)
        if page is None or not page.subjects:
            return Memories(memories=[], next_cursor=None)
        strengths, half_lives = page.days_until(STRENGTH_RECALL), page.days_until(HALF)
        standings = page.standings[["seen", "last_event_us", "reviews", "misses"]].tolist()
        memories = []
        for row, subject in enumerate(page.subjects):
            due, (seen, last_event_us, reviews, misses) = stored_due(subject), standings[row]
            memories.append(
                Memory(
                    item=subject.item,
                    due_at=due.due_us,
                    expected_recall=due.expected_recall,
                    reason=due.reason,
                    strength_days=strengths[row],
                    half_life_days=half_lives[row],
                    last_event_at=last_event_us if seen else None,
                    reviews=reviews,
                    misses=misses,
                    model_version=page.edition.version,
                )
            )
        more = len(memories) == query.limit
        return Memories(
            memories=memories, next_cursor=str(page.subjects[-1].item_id) if more else None
        )

    return router
