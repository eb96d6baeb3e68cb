"""A fitted model, and its form as plain data."""

import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from itertools import repeat
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np

from app.model.items import ItemTable
from app.model.kernels.compiled import Records
from app.model.live_effects import LiveEffects
from app.model.params import RANGES, SCALARS, SHARED
from app.model.records import LASTING_TERMS, LEARNER, QUIZ

# Of the stored form. Names may come and go within one format: see `upgraded`.
FORMAT = 3


class Quiz(NamedTuple):
    """The fields of `records.QUIZ`. The defaults are neutral."""

    offset: float = 0.0
    guessing_floor: float = 0.0
    quality: float = 0.0


# Judgements, not measurements: a question that offers answers usually offers four, and having to
# pick every right one is harder. A fit moves them. The last two are xAPI's names.
QUIZ_PRIORS = {
    "multiple_answers": Quiz(offset=-0.3, guessing_floor=0.05),
    "recognition": Quiz(guessing_floor=0.25),
    "multiple_choice": Quiz(guessing_floor=0.25),
    "choice": Quiz(guessing_floor=0.25),
    "true-false": Quiz(guessing_floor=0.5),
}


@dataclass(frozen=True, eq=False)
class Model:
    parameters: Mapping[str, float]  # one for each of `params.RANGES`
    quizzes: Mapping[str, Quiz] = field(default_factory=lambda: QUIZ_PRIORS)
    items: ItemTable = field(default_factory=ItemTable.empty)
    quiz_type: str = "recall"  # the tested type that most learners used, at the fit
    # Not stored with it. Only what is read for people has them: no state or due time does.
    live: LiveEffects = field(default_factory=LiveEffects)

    def __post_init__(self) -> None:
        for name, (low, _, high) in RANGES.items():
            if not low <= self.parameters.get(name, np.nan) <= high:
                raise ValueError(f"model parameter {name} must be between {low} and {high}")
        for name in ("parameters", "quizzes"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))

    @cached_property
    def shared(self) -> Records:
        """The parameters as one record, for kernels."""
        return np.array([self.parameters[name] for name in RANGES], np.float64).view(SHARED)

    @cached_property
    def new_learner(self) -> bytes:
        return new_learners(self.shared, 1).tobytes()

    def quiz_records(self, quiz_types: Sequence[str]) -> Records:
        packed = map(self._packed_quizzes.get, quiz_types, repeat(bytes(QUIZ.itemsize)))
        return np.frombuffer(bytearray().join(packed), QUIZ)

    @cached_property
    def _packed_quizzes(self) -> dict[str, bytes]:
        return {name: np.array(quiz, np.float64).tobytes() for name, quiz in self.quizzes.items()}

    def to_bytes(self) -> bytes:
        """Compressed JSON. Python writes floats with enough digits to read them back exactly."""
        data = {
            "format": FORMAT,
            "quiz_type": self.quiz_type,
            "parameters": dict(self.parameters),
            "quizzes": {name: quiz._asdict() for name, quiz in self.quizzes.items()},
            "items": self.items.to_data(),
        }
        return zlib.compress(json.dumps(data, allow_nan=False).encode(), level=1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            data: dict[str, Any] = json.loads(zlib.decompress(stored))
            if data["format"] > FORMAT:
                raise ValueError(f"the model has format {data['format']}, from a newer Recall")
            quizzes = {
                name: Quiz(**{k: value for k, value in quiz.items() if k in Quiz._fields})
                for name, quiz in data["quizzes"].items()
            }
            items, parameters = ItemTable.from_data(data["items"]), data["parameters"]
            if data["format"] == 1:
                parameters, quizzes = _from_format_1(parameters, quizzes)
            if data["format"] <= 2:
                parameters = _from_format_2(parameters)
            return cls(upgraded(parameters), quizzes, items, data["quiz_type"])
        except (zlib.error, KeyError, TypeError) as error:
            raise ValueError(f"not a stored model: {error!r}") from error


def upgraded(stored: Mapping[str, float]) -> dict[str, float]:
    """Another release's parameters as today's, matched by name and kept within today's bounds.

    A term that it lacked is switched off, so that the others keep their meaning. Any other
    parameter that it lacked takes the shipped value.
    """
    parameters = {}
    for name, (low, _, high) in RANGES.items():
        absent = default_model().parameters[name] if name in SCALARS else 0.0
        parameters[name] = float(min(max(stored.get(name, absent), low), high))
    return parameters


def _from_format_1(
    stored: Mapping[str, float], quizzes: Mapping[str, Quiz]
) -> tuple[dict[str, float], dict[str, Quiz]]:
    """Format 1 kept a constant in form, and counted the chance of a guess in a type's quality."""
    level = stored["weight.level"] + stored["weight.form"] * stored["form_start"]
    changed = {"weight.level": level, "late_decay": min(stored["weight.decay"], 0.4)}
    restated = {
        name: quiz._replace(quality=quiz.quality - math.log(1 - quiz.guessing_floor))
        for name, quiz in quizzes.items()
    }
    return {**stored, **changed}, QUIZ_PRIORS | restated


def _from_format_2(stored: Mapping[str, float]) -> dict[str, float]:
    """Format 2 had one level for first sights and repeats, and another way of following a learner.

    Its curve is kept. How learners, their form and their tags move is taken from the defaults.
    """
    shipped, level = default_model().parameters, stored["weight.level"]
    moving = ("spread.", "drift", "form_", "repeat_form_", "weight.practice")
    kept = {name: value for name, value in stored.items() if not name.startswith(moving)}
    half_strength = shipped["weight.tag_strength"] / 2
    return {
        **shipped,
        **kept,
        "weight.first_sight": stored["weight.first_sight"] + level - half_strength,
        "weight.seen": stored["weight.seen"] + level,
        "weight.age": 0.0,
        "weight.same_day": 0.0,
        "weight.late_decay": stored["late_decay"],
        "weight.far_decay": stored.get("far_decay", shipped["weight.far_decay"]),
    }


def new_learners(shared: Records, count: int) -> Records:
    learners = np.zeros(count, LEARNER)
    learners["time_us"] = np.inf  # so that their first sitting begins whenever they do
    learners["lasting"]["day_start_us"] = -np.inf
    learners["weights"][:, :LASTING_TERMS] = learners["lasting"]["weights"] = shared["weight"]
    learners["covariance"] = np.diag(shared["spread"][0] ** 2)
    return learners


@cache
def default_model() -> Model:
    """The model of an empty install. `benchmarks/fit_defaults.py` writes its parameters."""
    return Model(json.loads(files("app.model").joinpath("defaults.json").read_text()))
