"""Who in a class needs help, and why. Courses differ so much that most rules go by the class."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Annotated, Literal, NamedTuple, get_args

from app.cells import counted, percent
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.service.query.mastery import TagMastery
from app.service.schemas import about

Risk = Literal[
    "struggling",
    "not_started",
    "behind_on_assignment",
    "tag_not_started",
    "weak_on_tag",
    "inactive",
    "falling_behind",
]
"""The most urgent first."""

LATE_US = 2 * MICROSECONDS_PER_DAY
FEWEST_ANSWERS = 3  # on a tag, so that a slip or two says nothing of it
# Learners who keep up pass 80 to 90%. One who is truly at 80% is seldom flagged.
_STRUGGLING, _SOUND, _STANDARD_ERRORS = 0.6, 0.8, 2.5
_INACTIVE_DAYS = 7
_BEHIND_SHARE = 0.5  # of the items that the median classmate has seen
_FEWEST_ITEMS_BEHIND = 3
_EXTRA_LATE_SHARE = 1 / 3  # of a learner's items, beyond the median classmate's
_WEAK_GAP, _WEAK_ANYWHERE = 0.15, 0.5
# Until they have reviewed, the interval is wide with doubt about what they keep, on any tag alike.
_ANSWERS_TO_BE_SURE = 10


@dataclass
class Concern:
    risk: Risk
    value: Annotated[float, about("The figure that says why, as in `text`.")]
    text: str
    subject: Annotated[str | None, about("The tag or assignment, if it is about one.")] = None

    def urgency(self) -> tuple[int, float]:
        """The least is the most urgent."""
        return get_args(Risk).index(self.risk), self.value * (-1 if self.risk == "inactive" else 1)


class Topic(NamedTuple):
    """One learner's, on a tag that they have met."""

    mastery: TagMastery
    recall: float  # the mean over the items seen
    answers: int


class Progress(NamedTuple):
    """One learner's."""

    user: str
    idle_us: int | None  # since their last review or study
    days_away: float  # that time, less their days off
    seen: int
    known: float  # the sum of recall over those
    overdue: int
    late: int
    results: Floats  # from `recent_results`
    topics: Mapping[str, Topic]
    enrolled: Collection[str]
    left: Collection[str]
    assignments: Sequence[Concern]


class Norms(NamedTuple):
    """Over those who have started."""

    started: int
    seen: float  # this and the rest are medians
    late_share: float
    mastery: Mapping[str, float]
    recall: Mapping[str, float]
    answered: Mapping[str, int]  # by tag, how many have answered enough to be judged

    @classmethod
    def of(cls, members: Sequence[Progress]) -> "Norms":
        if not (started := [member for member in members if member.seen]):
            return cls(0, 0, 0, {}, {}, {})
        by_tag = defaultdict[str, list[Topic]](list)
        for member in started:
            for tag, topic in member.topics.items():
                by_tag[tag].append(topic)
        return cls(
            len(started),
            median(member.seen for member in started),
            median(member.late / member.seen for member in started),
            {tag: median(t.mastery.value for t in topics) for tag, topics in by_tag.items()},
            {tag: median(t.recall for t in topics) for tag, topics in by_tag.items()},
            {tag: sum(t.answers >= FEWEST_ANSWERS for t in own) for tag, own in by_tag.items()},
        )

    def is_judged(self, tag: str) -> bool:
        """Whether the class has done enough of it for its figures to mean something."""
        return 2 * self.answered[tag] >= self.started


def weak_tags(member: Progress, norms: Norms) -> list[str]:
    """Weakest first. Recall of what was seen must be low too, or it is only not covered yet."""

    def is_weak(tag: str) -> bool:
        (own, recall, answers), usual = member.topics[tag], norms.mastery[tag]
        is_sure = own.high < usual or answers >= _ANSWERS_TO_BE_SURE
        is_below_class = is_sure and own.value < usual - _WEAK_GAP
        is_below_class &= recall < norms.recall[tag] - _WEAK_GAP
        is_low = is_below_class or max(own.high, recall) < _WEAK_ANYWHERE
        return is_low and answers >= FEWEST_ANSWERS and not own.mastered

    return sorted(filter(is_weak, member.topics), key=lambda tag: member.topics[tag].mastery.value)


def concerns(member: Progress, norms: Norms, weak: Sequence[str]) -> list[Concern]:
    """The most urgent first."""
    if member.idle_us is None:
        return [Concern("not_started", 0, "has studied nothing yet")]
    found = [*member.assignments, *_of_knowledge(member, norms, weak), *_of_work(member, norms)]
    return sorted(found, key=Concern.urgency)


def urgency(found: Sequence[Concern]) -> tuple[float, ...]:
    """Learners go by their worst concern, and then by how many they have."""
    return (0, *found[0].urgency(), -len(found)) if found else (1,)


def _of_knowledge(member: Progress, norms: Norms, weak: Sequence[str]) -> Iterator[Concern]:
    if count := len(member.results):
        rate, error = float(member.results.mean()), (_SOUND * (1 - _SOUND) / count) ** 0.5
        if rate < min(_STRUGGLING, _SOUND - _STANDARD_ERRORS * error) and count > FEWEST_ANSWERS:
            yield Concern("struggling", rate, f"{percent(rate)} right in the last {count} answers")
    for tag in weak[:1]:
        own, usual = member.topics[tag].mastery.value, norms.mastery[tag]
        text = f"{percent(own)} on {tag}, where the class has {percent(usual)}{_and_more(weak)}"
        yield Concern("weak_on_tag", own, text, tag)


def _of_work(member: Progress, norms: Norms) -> Iterator[Concern]:
    # With no enrolment to go by, a learner is taken to share the class's courses.
    expected = {*(member.enrolled or norms.answered)} - {*member.topics, *member.left}
    unopened = sorted(tag for tag in expected if 2 * norms.answered.get(tag, 0) > norms.started)
    for tag in unopened[:1]:
        text = f"nothing of {tag}, which {norms.answered[tag]:,} have begun{_and_more(unopened)}"
        yield Concern("tag_not_started", 0, text, tag)
    if member.days_away > _INACTIVE_DAYS and member.overdue:
        days = (member.idle_us or 0) / MICROSECONDS_PER_DAY
        text = f"away for {days:,.0f} days, with {counted(member.overdue, 'review')} due"
        yield Concern("inactive", days, text)
    late_share = member.late / max(member.seen, 1)
    if member.seen <= min(_BEHIND_SHARE * norms.seen, norms.seen - _FEWEST_ITEMS_BEHIND):
        share = member.seen / norms.seen
        yield Concern(
            "falling_behind", share, f"has seen {percent(share)} as many items as the class"
        )
    elif member.late >= _FEWEST_ITEMS_BEHIND and late_share >= norms.late_share + _EXTRA_LATE_SHARE:
        text = f"is up to date on {percent(1 - late_share)} of their items"
        yield Concern("falling_behind", 1 - late_share, text)


def _and_more(tags: Sequence[str]) -> str:
    return f", and {counted(len(tags) - 1, 'more topic')}" if len(tags) > 1 else ""
