"""The records that the step reads and writes."""

from enum import IntEnum

import numpy as np

from app.model.kernels.compiled import floats


class Term(IntEnum):
    """Log-odds of recall are a weighted sum of these, and every learner has their own weights."""

    # What they know without having practised the item.
    FIRST_SIGHT = 0
    EXPERIENCE = 1
    PRACTICE = 2  # on the item's tags, as is the next
    TAG_STRENGTH = 3
    AWAY = 4
    # How well they keep what they have practised.
    SEEN = 5
    EASE = 6
    LAST_ANSWER = 7
    STABILITY = 8
    PASSES = 9
    LAPSES = 10
    AGE = 11
    # Time since the memory's last event, from minutes to years.
    FAST_DECAY = 12
    SAME_DAY = 13
    FRESHNESS = 14
    DECAY = 15
    LATE_DECAY = 16
    SLOW_DECAY = 17
    FAR_DECAY = 18
    # The question.
    EFFORT = 19
    QUIZ = 20
    # How this sitting is going. These weights start at 0, and go back to it when the sitting ends.
    FORM = 21
    FIRST_SIGHT_FORM = 22
    REPEAT_FORM = 23


TERMS = len(Term)
LASTING_TERMS = Term.FORM.value
FORMS = TERMS - LASTING_TERMS


class Part(IntEnum):
    """The coefficients of a curve's line: its log-odds over time.

    Raising any of them can only raise recall, so the greater of each gives a line above two others.
    """

    PRACTISED = 0  # log-odds from practice, before the next eight are added
    FAST_TRACE = 1
    DAY_TRACE = 2
    FRESH_TRACE = 3
    DECAY = 4  # the four decays are negative
    LATE_DECAY = 5
    SLOW_DECAY = 6
    FAR_DECAY = 7
    REPEAT_FORM = 8
    UNPRACTISED = 9  # log-odds had the item never been practised, before the next five
    TAG_TRACE = 10
    TAG_FADING = 11  # negative: how fast that trace fades, by the day
    AWAY = 12  # negative
    AWAY_DAYS = 13
    FIRST_SIGHT_FORM = 14
    LEAST = 15  # what is left of those however long the learner is away
    EASIER_QUIZ = 16  # for each unit of a quiz type's offset above zero
    HARDER_QUIZ = 17  # and below zero


PARTS = len(Part)

# All that is needed to give recall at any later time.
CURVE = np.dtype(
    [
        *floats(
            "time_us",  # of the memory's last event; of the last answer on its tags if it is unseen
            "tag_days",  # from time_us to the last answer on its tags
            "sitting_days",  # from time_us to the end of the learner's latest sitting
            "stability_days",  # 0 if unseen
            "span_days",  # the gaps that it has outlasted, less what misses have cut
            "trust",  # 0 to 1: how well the model has done for this learner on long leaps
            "learner",  # these two shares of the line are only for explanations
            "item",
        ),
        ("line", "<f8", (PARTS,)),
    ]
)

# One learner's memory of one item. All zeros is unseen.
MEMORY = np.dtype(
    [
        *floats(
            "log_stability",  # log days; decay sets in at about this age
            "ease",  # how much better than expected this memory has done
            "last_answer",  # 0 to 1: how convincing the latest answers were
            "reviews",  # repeats only; each counts for less the sooner it follows the last
            "passes",  # likewise, but with the first
            "lapses",
            "age_days",  # from its first event to its last
            "shown",  # log-odds: what its answers say of whether it is known without practice
            "learner_answers",  # the learner's count just after the last event
        ),
        ("curve", CURVE),  # as it stood just after the last event, or when it was last redrawn
    ]
)

# See `lasting.py`.
LASTING = np.dtype(
    [
        *floats("day_start_us", "day_answers", "review_days", "trend", "unkept"),
        *floats("leaps", "leap_misses", "expected_leap_misses"),
        ("weights", "<f8", (LASTING_TERMS,)),
    ]
)

LEARNER = np.dtype(
    [
        *floats("time_us", "answers", "first_sights", "timed_answers", "usual_log_duration"),
        *floats("unkept"),
        ("lasting", LASTING),
        ("weights", "<f8", (TERMS,)),
        ("covariance", "<f8", (TERMS, TERMS)),
    ]
)

# One learner's memory of one tag. A tag not yet met has zeros from `level` on.
TAG = np.dtype(
    [
        ("key", "<i8"),
        *floats(
            "is_skill",
            "level",  # log-odds at first sight; see `topic.py`
            "certainty",  # the share of the prior variance that evidence has removed
            "answers",
            "time_us",  # of the last of them
            "practice",  # answers again, with repeats counting for less and placement for nothing
            "strength",  # 0 to 1 at `time_us`: what practice has given that time can take
            "span_days",  # what spacing has added to its stability
        ),
    ]
)

# One item's tags together. All but the first two are means, in which the weakest counts most.
TOPIC = np.dtype(
    floats(
        *("time_us", "total_pull"),
        *("is_skill", "level", "certainty", "practice", "strength", "fading"),
        *("idle_days", "variance"),
    )
)

ITEM = np.dtype(
    floats(
        "first_sight",  # log-odds
        "repeat",
        "effort",  # log of answer time over the learner's usual
        "discrimination",  # 0 if it tells strong learners from weak as well as other items do
        "variance",  # of first_sight
    )
)

QUIZ = np.dtype(
    floats(
        "offset",  # log-odds
        "guessing_floor",  # when the number of choices is not given
        "quality",  # how much more a pass teaches
    )
)

# What one step saw and worked out: the tape for the reverse pass.
TRACE = np.dtype(
    [
        *floats("days", "pause_days", "age", "guessing_floor", "slowness"),
        *floats("known", "recall", "advantage", "score", "information", "spread", "damping"),
        *floats("load", "transfer"),
        ("memory", MEMORY),
        ("topic", TOPIC),
        ("weights", "<f8", (TERMS,)),
        ("terms", "<f8", (TERMS,)),  # at the moment of the answer
        ("form_kept", "<f8", (FORMS,)),
        ("form_covariance", "<f8", (FORMS, TERMS)),
        ("drifted", "<f8", (TERMS,)),  # 1 for each weight whose variance had room to grow
        ("pushed", "<f8", (TERMS,)),  # how hard each weight was pushed back to its bound
        ("direction", "<f8", (TERMS,)),
        ("shrinkage", "<f8", (TERMS,)),  # the covariance loses its outer product with itself
    ]
)

# Room to draw curves in.
SKETCH = np.dtype([("topic", TOPIC), ("terms", "<f8", (TERMS,)), ("old", CURVE), ("new", CURVE)])
