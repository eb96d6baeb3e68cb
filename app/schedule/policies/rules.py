"""Which policy holds for which memory. A learner's settings beat a tag's, then the service's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.quiz_tally import QuizTally
from app.schedule.policies.days_off import Days
from app.schedule.policies.policy import Overrides, Policy

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
ALL = slice(None)


class Learner(NamedTuple):
    state: bytes | None = None  # the model's
    last_event_us: int | None = None
    settings: Overrides = MappingProxyType({})
    events_since_redraw: int = 0  # see `apply.py`
    redraw_period: int = 0
    quiz_tally: QuizTally = ()
    quiz_type: str | None = None  # their usual one at their last redraw; None before any event
    skill_stats: bytes = b""
    days: Days | None = None
    assigned: Mapping[str, Overrides] = MappingProxyType({})  # by tag, in place of `settings`

    def settings_on(self, tag: str | None) -> Overrides:
        return self.assigned.get(tag or "", self.settings)


class Rules(NamedTuple):
    """The policies over a table of memories. A memory has one, or one for each of its tags."""

    policies: Sequence[Policy]
    covers: Mask  # by policy, then by memory

    def take(self, rows: Rows) -> "Rules":
        return Rules(self.policies, self.covers.take(rows, axis=1))

    def each(self) -> list[tuple[Policy, Rows | slice]]:
        """Every policy that has memories, with their rows."""
        if len(self.policies) == 1:
            return [(self.policies[0], ALL)]
        pairs = zip(self.policies, map(np.flatnonzero, self.covers), strict=True)
        return [(policy, rows) for policy, rows in pairs if len(rows)]


@dataclass(frozen=True)
class SharedPolicies:
    """The two layers that all learners share."""

    service: Policy
    by_tag: Mapping[str, Overrides]
    own_quiz_types: bool = False  # whether the service's quiz type is only for newcomers
    skills: frozenset[str] = frozenset()
    requires: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(tag for tag, settings in self.by_tag.items() if settings)

    def policy(self, learner: Learner, tag: str | None = None) -> Policy:
        policy = self.service
        if self.own_quiz_types and learner.quiz_type:
            policy = _overridden(policy, ("quiz_type", learner.quiz_type))
        for layer in (self.by_tag.get(tag or ""), learner.settings_on(tag)):
            policy = _overridden(policy, *map(_hashable, layer.items())) if layer else policy
        return _overridden(policy, ("days", learner.days)) if policy.days_off else policy

    def with_required(self, tags: Iterable[str]) -> set[str]:
        """These and all that they require, at any remove."""
        found = more = set(tags)
        while more := {other for tag in more for other in self.requires.get(tag, ())} - found:
            found = found | more
        return found

    def tags_with(self, setting: str) -> list[str]:
        return sorted(tag for tag in self.tags if setting in self.by_tag[tag])

    def tags_setting(self, name: str, learner: Learner) -> list[str]:
        """The tags whose own value for this setting holds for the learner."""
        own = learner.settings.get(name)
        assigned = [tag for tag, settings in learner.assigned.items() if settings.get(name) != own]
        return sorted({*assigned, *(self.tags_with(name) if own is None else ())})

    def deadlines_ahead(self, learner: Learner, now_us: int) -> tuple[str | None, ...]:
        """The tags that have one, and None if the learner has one for all other items."""
        tags = None, *self.tags_setting("deadline", learner)
        return tuple(tag for tag in tags if self.policy(learner, tag).deadline_after(now_us))

    def needed_by_deadlines(self, learner: Learner, now_us: int) -> frozenset[str | None]:
        """The same, with the tags that those require."""
        ahead = self.deadlines_ahead(learner, now_us)
        return frozenset(ahead).union(self.with_required(filter(None, ahead)))

    def has_usual_cap(self, learner: Learner, tag: str | None) -> bool:
        """Whether `new_per_day` is left at its default."""
        layers = self.by_tag.get(tag or "", {}), learner.settings_on(tag)
        is_default = self.service.new_per_day == Policy.new_per_day
        return is_default and not any("new_per_day" in layer for layer in layers)

    def rules(self, learners: Sequence[Learner], owner: Rows, tags: NDArray[Any]) -> Rules:
        """For memories with these owners and these items' tags."""
        alike = len({learner.quiz_type for learner in learners}) == 1 or not self.own_quiz_types
        alike &= len(learners) == 1 or not (
            self.service.days_off or any(e.settings for e in learners)
        )
        special = self.tags.union(*(learner.assigned for learner in learners))
        if alike and not special:
            return Rules(
                [self.policy(learners[0]) if learners else self.service],
                np.ones((1, len(owner)), bool),
            )
        cases: dict[tuple[int, tuple[str, ...]], int] = {}
        keys = zip(owner.tolist(), tags if special else [()] * len(owner), strict=True)
        case_of_row = np.array([cases.setdefault(key, len(cases)) for key in keys], np.intp)
        covered: dict[Policy, list[int]] = {}
        for (learner, names), case in cases.items():
            assigned = learners[learner].assigned
            for tag in [t for t in names if t in self.tags or t in assigned] or (None,):
                covered.setdefault(self.policy(learners[learner], tag), []).append(case)
        # In one order, so that a tie between two always ends the same way.
        policies = sorted(covered, key=repr) if len(covered) > 1 else [*covered] or [self.service]
        by_case = np.zeros((len(policies), len(cases)), bool)
        for row, policy in zip(by_case, policies, strict=True):
            row[covered.get(policy, [])] = True
        return Rules(policies, by_case.take(case_of_row, axis=1))


def _hashable(setting: tuple[str, Any]) -> tuple[str, Any]:
    return (setting[0], tuple(setting[1])) if isinstance(setting[1], list) else setting


@lru_cache(maxsize=4096)
def _overridden(policy: Policy, *settings: tuple[str, Any]) -> Policy:
    return policy.overridden(dict(settings))
