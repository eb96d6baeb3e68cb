"""The parameters that all learners share: their names, bounds and starting values.

The bounds carry the model's guarantees. Any values inside them give curves that fall with time and
updates that reward passes and spacing, and never reward study more than a pass.
"""

from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import floats
from app.model.records import TERMS, Term


class Range(NamedTuple):
    low: float
    start: float  # where the fit of the shipped defaults begins
    high: float


SCALARS = {
    # The time scales of the fast and the slow decay.
    "log_fast_days": Range(-10, -5, -1),
    "log_slow_days": Range(1, 2.4, 6),
    "slow_span": Range(3, 5, 20),
    # From some multiple of the stability on, this takes over from each learner's own decay.
    "late_decay": Range(0.25, 0.35, 0.4),
    "log_late_stabilities": Range(0.5, 1.4, 2),
    # A decay that no learner's weights can flatten, after a year or two. Few logs reach that far,
    # so the bounds carry what experiments over years have found.
    "far_decay": Range(0.7, 0.9, 2),
    "log_far_days": Range(5, 7, 7.2),
    # The quality of a pass, relative to a plain one at the learner's usual speed.
    "quality_hard": Range(-3, -0.8, 0),
    "quality_easy": Range(0, 0.7, 3),
    "quality_slowness": Range(-1.5, -0.4, 0),
    "quality_study": Range(-3, -1.2, 0),  # no pass has less
    # Log stability.
    "first_stability": Range(-5, 1, 3),
    "first_stability_quality": Range(0, 0.5, 2),
    "first_stability_study": Range(-5, -0.5, 0),
    "first_stability_miss": Range(0, 2, 7),
    "growth": Range(-2, 0.5, 4),
    "growth_saturation": Range(0, 0.2, 0.8),
    "growth_item": Range(-1, 0.1, 1),
    "spacing_power": Range(0.4, 0.6, 1),
    "lapse": Range(-4, 0.5, 4),
    "lapse_stability": Range(0, 0.5, 1),
    "lapse_age": Range(-2, 0.3, 3),
    # Ease.
    "log_massed_days": Range(-4.5, -3.5, 2),
    "ease_first": Range(0, 0.2, 3),
    "ease_first_study": Range(-3, -0.3, 0),
    "ease_surprise": Range(0, 0.5, 3),
    "ease_pass": Range(0, 0.1, 1),
    "ease_quality": Range(0, 0.6, 1.5),
    "ease_miss": Range(0, 0.2, 3),
    "ease_spaced_miss": Range(0, 0.3, 3),
    "ease_no_feedback": Range(0, 0.3, 2),
    "ease_settling": Range(0, 0.2, 2),
    # The last answer.
    "answer_pass": Range(-3, 0.8, 4),
    "answer_quality": Range(0, 1, 4),
    "answer_study": Range(-4, -1, 0),
    "answer_miss_keep": Range(0, 0.25, 1),
    # How the learner's weights move between answers.
    "drift_away": Range(0, 25, 300),
    "reversion": Range(0, 0.0003, 0.02),
    "pull_back": Range(0.3, 0.7, 1),  # to the lasting ones, after a sitting far from the usual
    # Form.
    "form_carry": Range(0, 0.25, 1),
    "form_keep": Range(0, 0.8, 1),
    "form_gain": Range(0, 0.08, 2),
    "first_form_keep": Range(0, 0.94, 1),
    "first_form_gain": Range(0, 0.06, 2),
    "repeat_form_keep": Range(0, 0.94, 1),
    "repeat_form_gain": Range(0, 0.1, 2),
    # Skill on tags.
    "skill_variance": Range(0, 0.2, 4),
    "skill_drift": Range(0, 0.006, 0.5),
    "skill_form_keep": Range(0, 0.6, 1),
    "skill_form_gain": Range(0, 0.1, 2),
}

# A new learner's weights. A lower bound holds for every learner's own weight too.
WEIGHTS = {
    Term.FIRST_SIGHT: Range(-8, 0.2, 8),
    Term.SEEN: Range(-8, 1.1, 8),
    Term.EASE: Range(0, 1, 4),
    Term.LAST_ANSWER: Range(0, 0.5, 4),
    Term.STABILITY: Range(0, 0.05, 1),
    Term.PASSES: Range(0, 0.2, 3),
    Term.LAPSES: Range(0, 0.15, 2),
    Term.FAST_DECAY: Range(0, 1, 6),
    Term.FRESHNESS: Range(0, 0.3, 4),
    # Logs made by a scheduler hide forgetting. Without these floors, intervals run to years.
    Term.DECAY: Range(0.15, 0.45, 3),
    Term.SLOW_DECAY: Range(0.3, 0.5, 3),
    Term.LEVEL: Range(-8, 0.3, 8),
    Term.EXPERIENCE: Range(-0.5, 0.02, 0.5),
    Term.SKILL: Range(0, 0.8, 3),
    Term.PRACTICE: Range(-1, 0.08, 1),
    Term.NEW_TAG: Range(-3, 0, 3),
    Term.FORM: Range(0, 1, 4),
    Term.ITEM: Range(0, 1, 3),
    Term.EFFORT: Range(-2, 0, 2),
    Term.QUIZ: Range(0, 1, 3),
}
LOWEST_WEIGHTS = np.array([WEIGHTS[term].low for term in Term], np.float64)

_SPREADS = {Term.LEVEL: 0.6, Term.FAST_DECAY: 0.5, Term.FORM: 0.5, Term.EXPERIENCE: 0.02}
_SPREADS |= {Term.DECAY: 0.1, Term.STABILITY: 0.1, Term.PRACTICE: 0.05}

RANGES = {
    **SCALARS,
    **{f"weight.{term.name.lower()}": WEIGHTS[term] for term in Term},
    # Standard deviations: between learners, and of one learner's change at each event.
    **{f"spread.{term.name.lower()}": Range(0, _SPREADS.get(term, 0.2), 3) for term in Term},
    **{f"drift.{term.name.lower()}": Range(0, _SPREADS.get(term, 0.2) / 80, 0.2) for term in Term},
}
# An item's effect holds its learners' own answers. Free to move, their weight on it would take that
# for foresight when their history is replayed after a fit, and then overrate every other item's.
RANGES |= dict.fromkeys(["spread.item", "drift.item"], Range(0, 5e-7, 1e-6))

# Laid out in the order of RANGES, so that a vector of values can be viewed as one record.
SHARED = np.dtype(
    [*floats(*SCALARS), *((name, "<f8", (TERMS,)) for name in ("weight", "spread", "drift"))]
)
