"""The parameters that all learners share: their names, bounds and starting values.

The bounds carry the model's guarantees. Any values inside them give curves that fall with time and
updates that reward passes and spacing, and never reward study more than a pass.
"""

from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import floats
from app.model.records import LASTING_TERMS, TERMS, Term


class Range(NamedTuple):
    low: float
    start: float  # where the fit of the shipped defaults begins
    high: float


SCALARS = {
    # The time scales of the traces and of the slow decay.
    "log_fast_days": Range(-10, -7, -3),
    "log_same_day_days": Range(-5, -2.5, 0),
    "log_slow_days": Range(1, 2.4, 6),
    "slow_span": Range(3, 5, 20),
    # From this multiple of the stability on, the late decay takes over from the early one.
    "log_late_stabilities": Range(0.5, 1.4, 2),
    # The far decay sets in after a year or two, and later for a memory that has outlasted years.
    "log_far_days": Range(5, 7, 8),
    "far_span": Range(0, 1.5, 6),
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
    "drift_away": Range(0, 50, 300),
    # The share of each form that is kept from one answer to the next.
    "form_keep": Range(0, 0.8, 1),
    "first_sight_form_keep": Range(0.5, 0.97, 1),
    "repeat_form_keep": Range(0.8, 0.98, 1),
    "form_carry": Range(0, 0.3, 1),  # and from one sitting to the next
    # How far what is known at first sight shows in repeats, and a repeat practises its tags.
    "transfer": Range(0, 0.05, 1),
    # A learner's level on a tag.
    "tag_variance": Range(0, 1, 6),
    "tag_drift": Range(0, 0.0023, 0.5),
    "weakest_pull": Range(0.2, 0.8, 1.5),  # how far an item's weakest tag outweighs the others
    # A tag's strength.
    "tag_pass_gain": Range(0, 0.3, 1),
    "tag_miss_gain": Range(0, 0.15, 1),
    "tag_miss_loss": Range(0, 0.3, 1),
    "log_tag_days": Range(-3, 1, 5),  # its stability at the start
    "tag_growth": Range(0, 0.7, 3),
    "tag_pass_growth": Range(0, 2, 10),
    "skill_boost": Range(0, 9.5, 30),  # how much more practice does on a skill than on another tag
}

# A new learner's weights. A lower bound holds for every learner's own weight too.
WEIGHTS = {
    Term.FIRST_SIGHT: Range(-8, 0, 8),
    Term.EXPERIENCE: Range(-0.5, 0, 0.5),
    Term.PRACTICE: Range(0, 0.013, 1),
    Term.TAG_STRENGTH: Range(0, 0.2, 5),
    Term.AWAY: Range(0.1, 0.8, 3),
    Term.SEEN: Range(-8, 1.8, 8),
    Term.EASE: Range(0, 1, 4),
    Term.LAST_ANSWER: Range(0, 0.5, 4),
    Term.STABILITY: Range(0, 0.05, 1),
    Term.PASSES: Range(0, 0.2, 3),
    Term.LAPSES: Range(0, 0.15, 2),
    Term.AGE: Range(0, 0.2, 4),
    Term.FAST_DECAY: Range(0, 1, 6),
    Term.SAME_DAY: Range(0, 0.4, 6),
    Term.FRESHNESS: Range(0, 0.3, 4),
    # Logs made by a scheduler hide forgetting. Without these floors, intervals run to years.
    Term.DECAY: Range(0.15, 0.45, 3),
    Term.LATE_DECAY: Range(0.1, 0.35, 3),
    Term.SLOW_DECAY: Range(0.15, 0.5, 3),
    Term.FAR_DECAY: Range(0.2, 0.9, 3),
    Term.EFFORT: Range(-2, 0, 2),
    Term.QUIZ: Range(0, 1, 3),
}
LOWEST_WEIGHTS = np.array([bounds.low for bounds in WEIGHTS.values()], np.float64)

_SPREADS = {Term.FIRST_SIGHT: 1.0, Term.SEEN: 0.5, Term.FAST_DECAY: 0.5, Term.AGE: 0.75}
_SPREADS |= {Term.DECAY: 0.1, Term.STABILITY: 0.1, Term.PRACTICE: 0.013, Term.AWAY: 0.3}
_SPREADS |= {Term.EXPERIENCE: 0.02, Term.SAME_DAY: 1.1, Term.REPEAT_FORM: 0.4, Term.FORM: 0.3}
_SPREADS |= {Term.TAG_STRENGTH: 0.09}

RANGES = {
    **SCALARS,
    **{f"weight.{term.name.lower()}": bounds for term, bounds in WEIGHTS.items()},
    # Standard deviations: between learners or sittings, and of one learner's change at each event.
    **{f"spread.{term.name.lower()}": Range(0, _SPREADS.get(term, 0.2), 3) for term in Term},
    **{f"drift.{t.name.lower()}": Range(0, _SPREADS.get(t, 0.2) / 150, 0.2) for t in WEIGHTS},
}
RANGES["drift.age"] = Range(0, 0.012, 0.2)  # first reviews are few, and must be followed quickly

# Laid out in the order of RANGES, so that a vector of values can be viewed as one record.
SHARED = np.dtype(
    [
        *floats(*SCALARS),
        ("weight", "<f8", (LASTING_TERMS,)),
        ("spread", "<f8", (TERMS,)),
        ("drift", "<f8", (LASTING_TERMS,)),
    ]
)
