"""Who in a class needs help. Most rules compare with the class, since courses differ so much."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Literal, NamedTuple

from app.model.log import MICROSECONDS_PER_DAY
from app.service.query.users import TagMastery

Risk = Literal["not_started", "inactive", "falling_behind", "weak_on_tag"]

LATE_US = 2 * MICROSECONDS_PER_DAY
_INACTIVE_US = 7 * MICROSECONDS_PER_DAY
_BEHIND_SHARE = 0.5  # of the items that the median classmate has seen
_FEWEST_ITEMS_BEHIND = 3
_EXTRA_LATE_SHARE = 1 / 3  # of a learner's items, beyond the median classmate's
_WEAK_GAP = 0.15
_WEAK_ANYWHERE = 0.5


class Progress(NamedTuple):
    """One learner's."""

    user: str
    idle_us: int | None  # since their last review or study
    seen: int
    known: float  # the sum of recall over those
    overdue: int
    late: int
    mastery: Mapping[str, TagMastery]
    recall: Mapping[str, float]  # by tag, the mean over the items seen


class Norms(NamedTuple):
    """Medians over those who have started."""

    seen: float
    late_share: float
    mastery: Mapping[str, float]

    @classmethod
    def of(cls, members: Sequence[Progress]) -> "Norms":
        if not (started := [member for member in members if member.seen]):
            return cls(0, 0, {})
        by_tag: dict[str, list[float]] = {}
        for member in started:
            for tag, mastery in member.mastery.items():
                by_tag.setdefault(tag, []).append(mastery.value)
        return cls(
            median(member.seen for member in started),
            median(member.late / member.seen for member in started),
            {tag: median(values) for tag, values in by_tag.items()},
        )


def weak_tags(member: Progress, norms: Norms) -> list[str]:
    """Weakest first. The whole interval must be low, so that a slip or two flags nobody."""

    def is_weak(tag: str) -> bool:
        own, usual = member.mastery[tag], norms.mastery[tag]
        is_below_class = own.high < usual and own.value < usual - _WEAK_GAP
        return not own.mastered and (is_below_class or own.high < _WEAK_ANYWHERE)

    return sorted(filter(is_weak, member.mastery), key=lambda tag: member.mastery[tag].value)


def risks(member: Progress, norms: Norms, is_weak: bool) -> list[Risk]:
    if member.idle_us is None:
        return ["not_started"]
    has_seen_few = member.seen <= min(_BEHIND_SHARE * norms.seen, norms.seen - _FEWEST_ITEMS_BEHIND)
    has_backlog = member.late >= max(
        (norms.late_share + _EXTRA_LATE_SHARE) * member.seen, _FEWEST_ITEMS_BEHIND
    )
    found: dict[Risk, bool] = {
        "inactive": member.idle_us > _INACTIVE_US,
        "falling_behind": has_seen_few or has_backlog,
        "weak_on_tag": is_weak,
    }
    return [risk for risk, holds in found.items() if holds]
