"""Predictions and due times."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, BeforeValidator, Field

from app.api.gather import Gatherer
from app.api.routing import new_router
from app.api.shapes import MAX_BATCH, Page, PolicySettings, Strict, TimeOut
from app.events.fields import Choices, Name, Time
from app.schedule.due import REASONS
from app.service.answer import (
    Answers,
    Enquiry,
    Question,
    answer,
    list_memories,
    next_reviews,
    stored_due,
)
from app.service.core import Service
from app.service.standpoint import HALF, STRENGTH_RECALL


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


def _name_as_object(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"item": entry}


class RecallBatch(Setting):
    """An entry of `items` is a name, or an object whose own settings beat the batch's."""

    user: Name
    items: list[
        Annotated[
            AskedItem, BeforeValidator(_name_as_object, json_schema_input_type=AskedItem | str)
        ]
    ] = Field(min_length=1, max_length=MAX_BATCH, examples=[["la-mer", "le-ciel"]])
    explain: bool = False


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
    explanation: Explanation | None = Field(None, exclude_if=lambda value: value is None)


class Predictions(BaseModel):
    predictions: list[Prediction] = Field(description="One for each entry of `items`, in order.")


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


def _prediction(question: Question, answers: Answers, row: int) -> Prediction:
    return Prediction(
        item=question.item,
        at=answers.at_us[row],
        quiz_type=answers.quiz_type[row],
        recall=answers.recall[row],
        strength_days=answers.strength_days[row],
        half_life_days=answers.half_life_days[row],
        seen=answers.seen[row],
        model_version=answers.model_version,
        explanation=Explanation(**answers.explanation[row]) if answers.explanation else None,
    )


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["recall"])
    answer_with_others = Gatherer(partial(answer, service))
    find_due_with_others = Gatherer(partial(next_reviews, service))

    @router.get("/recall")
    async def get_recall(query: Annotated[RecallQuery, Query()]) -> Prediction:
        """The chance of a right answer, from the events at or before `at`."""
        question = Question(query.item, query.at, query.quiz_type, query.choices)
        answers = await answer_with_others(Enquiry(query.user, [question], query.explain))
        return _prediction(question, answers, 0)

    @router.post("/recall/batch")
    def get_recall_batch(body: RecallBatch) -> Predictions:
        """The same for up to 10,000 items and times of one user."""
        questions = [
            Question(
                asked.item,
                body.at if asked.at is None else asked.at,
                asked.quiz_type or body.quiz_type,
                asked.choices or body.choices,
            )
            for asked in body.items
        ]
        [answers] = answer(service, [Enquiry(body.user, questions, body.explain)])
        return Predictions(
            predictions=[_prediction(q, answers, row) for row, q in enumerate(questions)]
        )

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
