"""What a schedule aims at, and its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats

Mode = Literal["target", "efficient"]
Settings = Mapping[str, Any]
Rows = NDArray[np.intp]

LONGEST_ANSWER_SECONDS = 120.0  # any longer, and the learner had walked away
_PRIOR_ANSWERS = 5
_DIALS: dict[str, Mode] = {"target_recall": "target", "minute_price_days": "efficient"}


def implied_mode(settings: Settings) -> Mode | None:
    modes = [mode for dial, mode in _DIALS.items() if dial in settings]
    return modes[0] if len(modes) == 1 else None


class Costs(NamedTuple):
    """How long an answer takes."""

    pass_seconds: float
    miss_seconds: float

    def expected_seconds(self, recall: Floats) -> Floats:
        """Every review ends in a pass: at once, or after a miss and a retry."""
        return self.pass_seconds + (1 - recall) * self.miss_seconds

    def per_minute(self, gain: Floats, recall: Floats) -> Floats:
        return gain * 60 / self.expected_seconds(recall)

    def given(self, seconds: Floats, passed: NDArray[np.bool_]) -> "Costs":
        """Moved toward the mean of these answers' times, where NaN is an answer not timed."""
        timed = ~np.isnan(seconds)
        return Costs._make(
            float((seconds[rows].sum() + _PRIOR_ANSWERS * usual) / (rows.sum() + _PRIOR_ANSWERS))
            for usual, rows in zip(self, (timed & passed, timed & ~passed), strict=True)
        )


@dataclass(frozen=True)
class Policy:
    quiz_type: str
    mode: Mode = "target"
    target_recall: float = 0.9
    minute_price_days: float = 100.0
    deadline: int | None = None  # microseconds since 1970
    min_interval_days: float = 10 / (24 * 60)
    max_interval_days: float = 3650.0
    growth_limit: float | None = None
    spread: float = 0.1
    pass_seconds: float = 8.0
    miss_seconds: float = 16.0
    daily_minutes: float | None = None
    new_per_day: int = 20

    @property
    def costs(self) -> Costs:
        return Costs(self.pass_seconds, self.miss_seconds)

    def overridden(self, settings: Settings) -> Self:
        """With a more specific layer on top.

        A limit set there pushes the other one aside, and one mode's dial alone selects that mode.
        """
        if not settings:
            return self
        implied: Settings = {"mode": implied_mode(settings) or self.mode}
        policy = replace(self, **{**implied, **settings})
        if policy.min_interval_days <= policy.max_interval_days:
            return policy
        if "max_interval_days" in settings:
            return replace(policy, min_interval_days=policy.max_interval_days)
        return replace(policy, max_interval_days=policy.min_interval_days)


@dataclass(frozen=True)
class Rules:
    """The policies over a table of memories. A memory has one, or one for each of its tags."""

    policies: Sequence[Policy]
    covers: NDArray[np.bool_]  # by policy, then by memory

    @classmethod
    def single(cls, policy: Policy, count: int) -> Self:
        return cls([policy], np.ones((1, count), bool))

    @classmethod
    def of_rows(cls, parts: Sequence[tuple[Policy, Sequence[int] | Rows]], count: int) -> Self:
        """Policies are put in one order, so that a tie between two always ends the same way."""
        parts = [(policy, rows) for policy, rows in parts if len(rows)]
        distinct = list({policy for policy, _ in parts})
        policies = sorted(distinct, key=repr) if len(distinct) > 1 else distinct
        covers = np.zeros((len(policies), count), bool)
        cover_of = dict(zip(policies, covers, strict=True))
        for policy, rows in parts:
            cover_of[policy][rows] = True
        return cls(policies, covers)

    def overridden(self, settings: Settings) -> Self:
        return replace(self, policies=[policy.overridden(settings) for policy in self.policies])

    def take(self, rows: Rows) -> Self:
        return replace(self, covers=self.covers[:, rows])

    def each(self) -> list[tuple[Policy, Rows]]:
        """Every policy that has memories, with their rows."""
        pairs = zip(self.policies, map(np.flatnonzero, self.covers), strict=True)
        return [(policy, rows) for policy, rows in pairs if len(rows)]
