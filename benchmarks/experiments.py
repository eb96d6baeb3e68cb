"""Can an experiment's verdict be trusted? python benchmarks/experiments.py [--classes N]

Each simulated class is looked at on every one of 60 days, and counts as called different if it ever
is. For comparison, so is an ordinary 95% test that takes every probe as independent.
"""

import argparse

import numpy as np

from app.experiments.compare import compare, pair_error_rate
from app.experiments.verdict import SMALLEST_DIFFERENCE, is_different, verdict
from app.experiments.waiting import wait_to_measure
from tests.support.probed_classes import Design, daily_differences, daily_tallies, true_gaps

EQUAL = {
    "20 learners": Design(learners=20),
    "200 learners": Design(),
    "200 learners of one ability": Design(ability_spread=0.0),
    "1,000 who join over 60 days": Design(learners=1000, joining_days=60),
    "200, one in ten in the first arm": Design(first_share=(0.1, 0.1)),
    "400, shares changed as abler learners come": Design(
        learners=400, joining_days=40, first_share=(0.8, 0.3), later_ability=1.0
    ),
    "300 in three arms": Design(learners=300, gains=(0, 0, 0)),
}
PLANTED = {
    "200 learners": Design(gains=(0, 0.6)),
    "1,000 learners": Design(learners=1000, gains=(0, 0.3)),
    "4,000 learners": Design(learners=4000, gains=(0, 0.15)),
}
# The second arm's learners recall more and meet more items, so that it leads even if it loses some.
_LEADING = Design(gains=(0, 0.8), new_items=(10, 13), course_days=60, days=70)
LOSING = {
    "200 learners": _LEADING,
    "1,000 learners": _LEADING._replace(learners=1000),
    "1,000, and a tenth carry on": _LEADING._replace(learners=1000, carrying_on=0.1, days=90),
    "1,000 on a course of 6 days": _LEADING._replace(learners=1000, course_days=6, days=16),
    "1,000 who join over 120 days": _LEADING._replace(
        learners=1000, joining_days=120, course_days=30, days=160
    ),
}
_ASKED_ON_DAY = 2


def _ordinary_test_differs(tallies: np.ndarray) -> bool:
    probes, passed = (np.bincount(tallies["arm"], tallies[n], 2)[:2] for n in ("probes", "passed"))
    if not probes.all():
        return False
    pooled = passed.sum() / probes.sum()
    gap = abs(np.diff(passed / probes)[0])
    return bool(gap > 1.96 * np.sqrt(pooled * (1 - pooled) * np.sum(1 / probes)))


def equal_arms(design: Design, classes: int, random: np.random.Generator) -> str:
    ours, ordinary = np.zeros((2, classes), bool)
    for n in range(classes):
        for tallies, pairs in daily_differences(design, random):
            ours[n] |= any(map(is_different, pairs))
            ordinary[n] |= _ordinary_test_differs(tallies)
    return f"{ours.mean():.1%} | {ordinary.mean():.0%}"


def planted(design: Design, classes: int, random: np.random.Generator) -> str:
    truth, rows = true_gaps(design, random), []
    for _ in range(classes):
        found, covered, checked_on, foretold, actual = False, True, -1, np.nan, np.nan
        for day, (tallies, [pair]) in enumerate(daily_differences(design, random)):
            covered &= pair.recall.low <= truth[day] <= pair.recall.high
            found |= pair.recall.sign() > 0
            if day + 1 == _ASKED_ON_DAY:
                arms = (tallies[tallies["arm"] == arm] for arm in (0, 1))
                wait = wait_to_measure(
                    *arms, pair.recall.value, SMALLEST_DIFFERENCE, pair_error_rate(2)
                )
                checked_on, foretold = min(day + wait.days, design.days - 1), wait.gap
            if day == checked_on:
                actual = (pair.recall.high - pair.recall.low) / 2
        rows.append((pair.recall.value, covered, found, actual / foretold))
    value, covered, found, widths = np.array(rows).T
    return (
        f"{100 * truth[-1]:.1f} | {100 * value.mean():.1f} | {covered.mean():.0%}"
        f" | {found.mean():.0%} | {np.median(widths):.2f}"
    )


def named_better(design: Design, classes: int, random: np.random.Generator) -> str:
    """On the course's last day, and after the pause that follows it."""
    named, end = np.zeros((classes, 2)), design.joining_days + int(design.course_days) - 2
    for n in range(classes):
        days = list(daily_tallies(design, random))
        for look, tallies in enumerate((days[end], days[-1])):
            found = verdict(tallies, "ab", compare(tallies, "ab").differences)
            named[n, look] = found.better == "b"
    return " / ".join(f"{share:.0%}" for share in named.mean(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=400)
    classes, random = parser.parse_args().classes, np.random.default_rng(0)
    print("| Equal arms | Ever called different | By the ordinary test |\n|---|---|---|")
    for name, design in EQUAL.items():
        print(f"| {name} | {equal_arms(design, classes, random)} |", flush=True)
    print(
        "\n| Planted | True points | Mean estimate | Covered on every day | Found"
        f" | Width after the wait, over that foretold on day {_ASKED_ON_DAY} |\n|{'---|' * 6}"
    )
    random = np.random.default_rng(1)
    for name, design in PLANTED.items():
        print(f"| {name} | {planted(design, classes // 4, random)} |", flush=True)
    print("\n| Leader named better | Loses no more | Drives half away |\n|---|---|---|")
    random = np.random.default_rng(2)
    for name, design in LOSING.items():
        both = (
            named_better(design._replace(driven_away=x), classes // 4, random) for x in (0, 0.5)
        )
        print(f"| {name} | {' | '.join(both)} |", flush=True)


if __name__ == "__main__":
    main()
