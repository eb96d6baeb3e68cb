"""The records that the step reads and writes."""

from enum import IntEnum

import numpy as np

from app.model.kernels.compiled import floats


class Term(IntEnum):
    """Log-odds of recall are a weighted sum of these, and every learner has their own weights."""

    FIRST_SIGHT = 0
    # The memory.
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
    PRACTICE = 14  # this and the next count only at first sight
    NEW_TAG = 15
    FORM = 16
    # The question.
    ITEM = 17
    EFFORT = 18
    QUIZ = 19


TERMS = len(Term)


class Part(IntEnum):
    """The coefficients of a line: log-odds over time, under one set of weights.

    Raising any of them can only raise recall, so the greater of each gives a line above two others.
    """

    PRACTISED = 0  # log-odds from practice, before the next four are added
    FAST_TRACE = 1
    FRESH_TRACE = 2
    DECAY = 3  # this and the next are negative
    SLOW_DECAY = 4
    UNPRACTISED = 5  # log-odds had the item never been practised
    LEAST = 6  # what is left of those however long the learner is away
    EASIER_QUIZ = 7  # for each unit of a quiz type's offset above zero
    HARDER_QUIZ = 8  # and below zero


PARTS = len(Part)
# A curve's two lines: from the learner as they are in this sitting, and from what lasts of them.
RECENT, LASTING = 0, 1

# All that is needed to give recall at any later time.
CURVE = np.dtype(
    [
        *floats(
            "time_us",  # of the memory's last event; of the learner's last answer if it is unseen
            "sitting_days",  # from time_us to the end of the learner's latest sitting
            "stability_days",  # 0 if unseen
            "span_days",  # the gaps that it has outlasted, less what misses have cut
            "learner",  # these two shares of the lasting line are only for explanations
            "item",
        ),
        ("lines", "<f8", (2, PARTS)),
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
            "earlier_gap_days",  # if it is unseen but was learnt elsewhere, its interval there
            "learner_answers",  # the learner's count just after the last event
        ),
        ("curve", CURVE),  # as it stood just after the last event, or when it was last redrawn
    ]
)

FORM = np.dtype(floats("overall", "first_sight", "repeat"))

LEARNER = np.dtype(
    [
        *floats("time_us", "answers", "timed_answers", "usual_log_duration", "usual_weight"),
        *floats("day_start_us", "day_answers", "full_days"),  # see `lasting.py`
        ("usual_terms", "<f8", (TERMS,)),  # the mean of recent questions; only summaries read it
        ("form", FORM),
        ("weights", "<f8", (TERMS,)),
        ("lasting_weights", "<f8", (TERMS,)),
        ("covariance", "<f8", (TERMS, TERMS)),  # last, and symmetric to the last bit
    ]
)

# One learner's advantage on one tag. All zeros but the key is a tag not yet met.
SKILL = np.dtype(
    [
        ("key", "<i8"),
        *floats(
            "level",
            "lasting_level",
            "certainty",  # the share of the prior variance that evidence has removed
            "answers",
            "form",
            "mastery_points",  # see `mastery.py`; no prediction reads it
        ),
    ]
)

# The mean of those over one item's tags.
TOPIC = np.dtype(floats("share", "level", "lasting_level", "certainty", "answers", "form"))

# What a curve is drawn from. `x` has the terms of a repeat wherever a first sight's differ.
QUESTION = np.dtype([("x", "<f8", (TERMS,)), *floats("first_sight_form", "lasting_skill")])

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
        *floats("score", "information", "surprise", "spread", "damping"),
        *floats("informative", "current", "unpractised"),  # each 0 or 1
        *floats("recent_lead", "lasting_rate", "pull_back"),
        ("memory", MEMORY),
        ("curve", CURVE),
        ("curve_before_learning", CURVE),  # of the new memory, under the learner as they were
        ("form", FORM),
        ("topic", TOPIC),
        ("topic_after", TOPIC),
        ("question", QUESTION),
        ("question_before_learning", QUESTION),
        ("question_after", QUESTION),
        ("weights", "<f8", (TERMS,)),
        ("lasting_weights", "<f8", (TERMS,)),
        ("terms", "<f8", (TERMS,)),  # at the moment of the answer
        ("drifted", "<f8", (TERMS,)),  # 1 for each weight whose variance had room to grow
        ("direction", "<f8", (TERMS,)),
        ("shrinkage", "<f8", (TERMS,)),  # the covariance loses its outer product with itself
    ]
)
