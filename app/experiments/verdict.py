"""What a comparison shows, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from app.cells import counted
from app.experiments.compare import Difference, keeps_learners, pair_error_rate
from app.experiments.tallies import Tallies
from app.experiments.waiting import Wait, wait_to_measure

SMALLEST_DIFFERENCE = 0.03
"""Of recall. Arms that are surely closer than this are called alike."""
LEAST_KEPT = 0.75
"""To be better, an arm must be shown to keep this share of the learners that another keeps. At
0.8, half of the classes of 200 whose arms lose alike could not show it."""


@dataclass(frozen=True)
class Verdict:
    """`better` is the arm that beats every other, if one does. The last two are guesses, made while
    the state is `waiting`; `learners_needed` only if waiting alone is unlikely to settle it."""

    state: Literal["waiting", "different", "alike"]
    better: str | None
    text: str
    days_to_wait: int | None = None
    learners_needed: int | None = None


def is_different(pair: Difference) -> bool:
    return bool(_leader(pair))


def _is_alike(pair: Difference) -> bool:
    bounds = pair.recall.low, pair.recall.high
    return all(bound is not None and abs(bound) <= SMALLEST_DIFFERENCE for bound in bounds)


def _leader(pair: Difference) -> int:
    """Fewer items are easier to recall and quicker to keep, so items known come first."""
    return pair.items_known.sign() or pair.recall.sign() or pair.items_known_per_hour.sign()


def _winner(pair: Difference, arms: Mapping[str, Tallies]) -> tuple[str | None, str]:
    """The leader, unless its lead may come from teaching less or from who is left to be probed.

    Then there is a sentence to say so.
    """
    sign = _leader(pair)
    ahead, behind = (pair.arm, pair.versus)[::sign]
    worst_recall = min(sign * (bound or 0) for bound in (pair.recall.low, pair.recall.high))
    teaches_less = not pair.items_known.sign() and (
        pair.items_seen.sign() == -sign or worst_recall < -SMALLEST_DIFFERENCE
    )
    stay, probed = sign * pair.active.sign(), sign * pair.probed.sign()
    if teaches_less or stay < 0 or probed not in (0, stay):
        return None, "That does not show either to be better."
    if not keeps_learners(arms[ahead], arms[behind], LEAST_KEPT):
        return None, f"It is not shown that {ahead!r} keeps {LEAST_KEPT:.0%} as many learners."
    return ahead, ""


def _findings(pair: Difference) -> str:
    sign = _leader(pair)
    ahead, behind = (pair.arm, pair.versus)[::sign]
    found = []
    for gap, factor, more, less in (
        (pair.recall, 100, "recall {} points more", "recall {} points less"),
        (pair.items_known, 1, "know {} more items", "know {} fewer items"),
        (pair.items_seen, 1, "have seen {} more items", "have seen {} fewer items"),
        (pair.minutes, 1, "have studied {} minutes more", "have studied {} minutes less"),
        (pair.items_known_per_hour, 1, "know {} more per hour", "know {} fewer per hour"),
        (pair.active, 100, "are {} points likelier to stay", "are {} points likelier to leave"),
    ):
        if gap.sign():
            value, *bounds = (factor * abs(x or 0) for x in (gap.value, gap.low, gap.high))
            words = (more if gap.sign() == sign else less).format(f"{value:,.1f}")
            found.append(f"{words} ({min(bounds):,.1f} to {max(bounds):,.1f})")
    listed = " and ".join(filter(None, [", ".join(found[:-1]), found[-1]]))
    return f"Learners in {ahead!r} {listed}, compared with {behind!r}."


def _doubts(pair: Difference) -> Iterator[str]:
    """Signs that the app does not probe the arms alike."""
    if sign := pair.probed.sign():
        fewer = pair.versus if sign > 0 else pair.arm
        yield f"Fewer learners in {fewer!r} answer probes, so the comparison may be unfair."
    if sign := pair.probes_after_study.sign():
        later = pair.arm if sign > 0 else pair.versus
        yield f"More probes in {later!r} come after other study, which flatters it; ask them first."


def _wait(arms: Mapping[str, Tallies], pairs: Sequence[Difference]) -> Wait | None:
    """For the pair that will take longest."""
    limits = SMALLEST_DIFFERENCE, pair_error_rate(len(arms))
    waits = [
        wait_to_measure(arms[pair.arm], arms[pair.versus], pair.recall.value or 0, *limits)
        for pair in pairs
    ]
    known = list(filter(None, waits))
    return max(known, key=lambda wait: (wait.learners or 0, wait.days)) if known == waits else None


def _advice(wait: Wait) -> str:
    days = f"about {counted(wait.days, 'day')}"
    if wait.learners is None:
        return f"At this pace, look again in {days}."
    lead = f"In {days}, it" if wait.days else "Waiting will add little: it"
    points = min(100 * wait.gap, 100)
    return (
        f"{lead} could show a gap in recall of {points:.0f} points or more."
        f" To show one of {100 * wait.settling_gap:.1f} takes about {wait.learners:,} learners."
    )


def verdict(tallies: Tallies, names: Sequence[str], pairs: Sequence[Difference]) -> Verdict:
    arms = {name: tallies[tallies["arm"] == n] for n, name in enumerate(names)}
    doubts = list(dict.fromkeys(doubt for pair in pairs for doubt in _doubts(pair)))
    if different := list(filter(is_different, pairs)):
        winners, reasons = zip(*(_winner(pair, arms) for pair in different), strict=True)
        better = next((name for name in names if winners.count(name) == len(names) - 1), None)
        findings = chain(*zip(map(_findings, different), reasons, strict=True), doubts)
        return Verdict("different", better, " ".join(filter(None, findings)))
    if not (undecided := [pair for pair in pairs if not _is_alike(pair)]):
        text = f"The arms' recall is within {100 * SMALLEST_DIFFERENCE:.0f} points of each other."
        return Verdict("alike", None, " ".join([text, *doubts]))
    wait = _wait(arms, undecided)
    advice = _advice(wait) if wait else "Each arm needs two learners who have answered a probe."
    text = " ".join(["No difference is shown yet.", advice, *doubts])
    return Verdict("waiting", None, text, *((wait.days, wait.learners) if wait else ()))
