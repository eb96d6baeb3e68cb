"""What lasts of a learner: weights and skills that follow the recent ones, but only so far a day.

Due times and predictions beyond the sitting rest on these, so no one sitting can move them far.
The constants are not fitted, since they are a promise of steadiness and no fit may trade it away.
"""

import math

from app.model.curve import has_been_seen, recent_left
from app.model.kernels.compiled import Record, inner
from app.model.log import MICROSECONDS_PER_DAY

# Answers count as one day's until this long after the first of them.
DAY_US = MICROSECONDS_PER_DAY / 2
# However many answers a day has, their shares add up to about 1. This many make half of that.
HALF_DAY_ANSWERS = 30.0
# A repeat after this long counts as half an answer, so cramming earns next to nothing.
MASSED_DAYS = 30 / 1440
# The share of the way to the recent values that a full day covers, once the learner is well known.
DAILY_RATE = 0.2
# Until about this many full days, the rate is far higher.
EARLY_DAYS = 4.5
# In log-odds. Beyond this, a sitting that is further from the usual moves the learner no further.
USUAL_LEAD = 0.3
# Until about this many answers on a tag, its skill lasts at once.
EARLY_TAG_ANSWERS = 15.0


@inner
def count_of(trace: Record) -> float:
    spaced = trace.days**2 / (trace.days**2 + MASSED_DAYS**2)
    return float(spaced if has_been_seen(trace.memory) else 1.0)


@inner
def count_answer(learner: Record, time_us: int, trace: Record) -> float:
    """Add an answer to the learner's day. Returns its rate in a usual sitting."""
    if time_us - learner.day_start_us >= DAY_US:
        learner.day_start_us, learner.day_answers = time_us, 0.0
    count = count_of(trace)
    share = count * HALF_DAY_ANSWERS / (HALF_DAY_ANSWERS + learner.day_answers) ** 2
    rate = share * DAILY_RATE * (1 + (EARLY_DAYS / (1 + learner.full_days)) ** 3)
    learner.day_answers += count
    learner.full_days += share
    return float(min(rate, count))


@inner
def steadied_rate(trace: Record) -> float:
    return float(trace.lasting_rate / math.sqrt(1 + (trace.recent_lead / USUAL_LEAD) ** 2))


@inner
def early_share(skill: Record, trace: Record) -> float:
    return float(count_of(trace) / (1 + (skill.answers / EARLY_TAG_ANSWERS) ** 3))


@inner
def skill_rate(skill: Record, trace: Record) -> float:
    early = early_share(skill, trace)
    return early + (1 - early) * steadied_rate(trace)


@inner
def pull_back(shared: Record, trace: Record) -> float:
    """The share of an unusual sitting that is forgotten by the next, or it would last after all."""
    unusual = trace.recent_lead**2 / (1 + trace.recent_lead**2)
    return float(shared.pull_back * unusual * (1 - recent_left(trace.pause_days)))
