"""Questions about recall, as they are asked and answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import not_
from typing import Annotated, NamedTuple, Self

from pydantic import Discriminator, Field, Tag, model_validator

from app.events.fields import Choices, FieldError, Name, Time
from app.service.schemas import MAX_BATCH, ItemOrTag, Strict, TimeOut, about


class Question(NamedTuple):
    item: str
    at_us: int | None = None
    quiz_type: str | None = None
    choices: int | None = None


class Enquiry(NamedTuple):
    questions: Sequence[Question]
    explain: bool = False


class Setting(Strict):
    at: Time | None = Field(None, description="Default: now.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")
    choices: Choices | None = Field(None, description="Options to guess among.")


class RecallQuery(Setting, ItemOrTag):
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
            Question(entry, at_us, quiz_type, choices)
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


@dataclass
class Explanation:
    """recall = guessing_floor + (1 - guessing_floor) * sigmoid(the sum of the other parts)"""

    memory: float
    time: float
    learner: float
    item: float
    quiz_type: float
    guessing_floor: float


@dataclass
class Prediction:
    item: Annotated[str | None, about("Null if a tag was asked about.")]
    at: TimeOut
    quiz_type: str
    recall: float
    strength_days: Annotated[float, about("From the last event until recall falls to 90%.")]
    half_life_days: Annotated[float, about("From the last event until recall falls to 50%.")]
    seen: bool
    model_version: int
    explanation: Annotated[
        Explanation | None, Field(description="Only with `explain`.", exclude_if=not_)
    ] = None
    tag: Annotated[
        str | None, Field(description="Only if it was asked about.", exclude_if=not_)
    ] = None


@dataclass
class Predictions:
    predictions: Annotated[list[Prediction], about("In the order of `items`, and then of `times`.")]
