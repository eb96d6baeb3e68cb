"""The records that the step reads and writes."""

from enum import IntEnum

import numpy as np

from app.model.kernels.compiled import floats


class Term(IntEnum):
    """Log-odds of recall are a weighted sum of these, and every learner has their own weights."""

    # The memory.
    FIRST_SIGHT = 0
    SEEN = 1
    EASE = 2
    LAST_ANSWER = 3
    STABILITY = 4
    PASSES = 5
    LAPSES = 6
    # Time since its last event, from minutes to months.
    FAST_DECAY = 7
    FRESHNESS = 8
    DECAY = 9
    SLOW_DECAY = 10
    # The learner, overall and on the item's tags.
    LEVEL = 11
    EXPERIENCE = 12
    SKILL = 13
    PRACTICE = 14
    NEW_TAG = 15
    FORM = 16
    # The question.
    ITEM = 17
    EFFORT = 18
    QUIZ = 19


TERMS = len(Term)

# All that is needed to give recall at any later time.
CURVE = np.dtype(
    floats(
        "time_us",  # of the memory's last event; of the learner's if the memory is unseen
        "memory",  # log-odds at that time, in three parts
        "learner",
        "item",
        "stability_days",
        "fast_decay",  # log-odds lost for each unit of `decays`; all 0 if unseen
        "freshness",
        "decay",
        "slow_decay",
        "quiz",  # the learner's weight on a quiz type's offset
        "form",  # log-odds that hold only for the present sitting
        "sitting_days",  # from time_us to the end of that sitting
    )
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
            "result",  # of the last event; 1 for study
        ),
        ("curve", CURVE),  # as it stood just after the last event
    ]
)

# Form is tracked apart for first sights, repeats after a pass and repeats after a miss.
FORM = np.dtype(floats("overall", "first_sight", "after_pass", "after_miss"))

LEARNER = np.dtype(
    [
        *floats("time_us", "events", "timed_answers", "usual_log_duration", "usual_weight"),
        ("usual_terms", "<f8", (TERMS,)),  # the mean of recent questions; only summaries read it
        ("form", FORM),
        ("weights", "<f8", (TERMS,)),
        ("covariance", "<f8", (TERMS, TERMS)),
    ]
)

# One learner's advantage on one tag. All zeros but the key is a tag not yet met.
SKILL = np.dtype(
    [
        ("key", "<i8"),
        *floats(
            "level",
            "certainty",  # the share of the prior variance that evidence has removed
            "events",
            "form",
        ),
    ]
)

# The mean of those over one item's tags.
TOPIC = np.dtype(floats("share", "level", "certainty", "events", "form"))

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

# What one step saw and worked out: its answer, and the tape for the reverse pass.
TRACE = np.dtype(
    [
        *floats("days", "pause_days", "age", "guessing_floor", "known", "recall", "slowness"),
        *floats("score", "information", "spread", "damping"),
        ("memory", MEMORY),
        ("curve", CURVE),
        ("form", FORM),
        ("topic", TOPIC),
        ("topic_after", TOPIC),
        ("weights", "<f8", (TERMS,)),
        ("terms", "<f8", (TERMS,)),
        ("terms_after", "<f8", (TERMS,)),
        ("drifted", "<f8", (TERMS,)),  # 1 for each weight whose variance had room to grow
        ("direction", "<f8", (TERMS,)),
    ]
)
