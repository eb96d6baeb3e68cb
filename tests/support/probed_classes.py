"""Simulated classes in an experiment, as the tallies that a report would read on each day.

Learners differ, drift, have good and bad days, come irregularly, and leave sooner if they are weak.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from app.experiments.compare import compare
from app.experiments.tallies import TALLY, mark_active

PROBES_PER_DAY = 2


class Design(NamedTuple):
    learners: int = 200
    days: int = 60
    gains: tuple[float, ...] = (0.0, 0.0)  # by arm, in log-odds of recall
    new_items: tuple[float, ...] = (10.0, 10.0, 10.0)  # by arm, on each day of study
    minutes: tuple[float, ...] = (10.0, 10.0, 10.0)  # the same
    leaving: tuple[float, ...] = (0.01, 0.01, 0.01)  # by arm, a typical learner's daily chance
    joining_days: int = 1  # over which learners arrive
    first_share: tuple[float, float] | None = None  # for those who join in each half of that time
    ability_spread: float = 0.8
    later_ability: float = 0.0  # added for those who join in the second half
    driven_away: float = 0.0  # the share of the last arm who also leave, on any day of their course
    course_days: float = np.inf  # after which a learner stops
    carrying_on: float = 0.0  # the share who do not stop then


def daily_tallies(design, random):
    count, arms = design.learners, len(design.gains)
    joins = random.integers(design.joining_days, size=count)
    is_later = joins >= design.joining_days / 2
    first = np.where(is_later, *design.first_share[::-1]) if design.first_share else 1 / arms
    arm = np.where(random.random(count) < first, 0, random.integers(1, arms, size=count))
    ability = random.normal(0, design.ability_spread, count)
    level = 1 + ability + design.later_ability * is_later + np.take(design.gains, arm)
    leaves = joins + random.exponential(np.exp(ability) / np.take(design.leaving, arm))
    attendance, appetite = random.beta(3, 2, count), random.lognormal(0, 0.7, count)
    slowness = random.lognormal(0, 0.4, count)

    if design.driven_away or design.course_days < np.inf:
        is_driven = (arm == arms - 1) & (random.random(count) < design.driven_away)
        stay = np.where(random.random(count) < design.carrying_on, np.inf, design.course_days - 1)
        stay[is_driven] = random.uniform(0, min(design.days, design.course_days), count)[is_driven]
        leaves = np.minimum(leaves, joins + stay)

    tallies = np.zeros(count, TALLY)
    tallies["arm"], tallies["weight"] = arm, np.where(arm, (arms - 1) / (1 - first), 1 / first)
    tallies["first_day"] = tallies["last_day"] = np.nan
    for day in range(design.days):
        comes = (joins <= day) & (day <= leaves) & (random.random(count) < attendance)
        level += random.normal(0.003, 0.04, count)
        chance = expit(level + random.normal(0, 0.4, count))
        tallies["days_probed"] += tallies["probes"] > 0
        tallies["probes"] += comes * PROBES_PER_DAY
        tallies["passed"] += comes * random.binomial(PROBES_PER_DAY, chance)
        tallies["items_seen"] += comes * appetite * np.take(design.new_items, arm)
        tallies["minutes"] += comes * appetite * slowness * np.take(design.minutes, arm)
        tallies["hours_ever"], tallies["last_day"][comes] = tallies["minutes"] / 60, day
        tallies["first_day"] = np.fmin(tallies["first_day"], tallies["last_day"])
        mark_active(tallies)
        yield tallies[joins <= day]


def arm_names(design):
    return list("abc"[: len(design.gains)])


def daily_differences(design, random):
    for tallies in daily_tallies(design, random):
        yield tallies, compare(tallies, arm_names(design)).differences


def true_gaps(design, random, learners=200_000):
    """The second arm's recall less the first's on each day, from a class too large for luck."""
    gaps = []
    for tallies in daily_tallies(design._replace(learners=learners), random):
        probed = tallies[tallies["probes"] > 0]
        recall = probed["passed"] / probed["probes"]
        gaps.append(recall[probed["arm"] == 1].mean() - recall[probed["arm"] == 0].mean())
    return np.array(gaps)
