"""What an event does to the memory that it concerns."""

import math

from app.model.answer import Answer
from app.model.curve import has_been_seen, sigmoid
from app.model.kernels.compiled import Record, inner
from app.model.log import EASY, HARD, MICROSECONDS_PER_DAY, PASS_MARK
from app.model.terms import EventRecords

LOWEST_LOG_STABILITY, HIGHEST_LOG_STABILITY = -9.0, 12.0
# Log-odds. A miss shows that the item was not one of those known without practice, and a pass in a
# placement test that it was.
SHOWN_BY_ANSWER = 3.0
# A miss on a skill's question is mostly the skill's, and later practice of the skill makes it good.
_SKILLS_SHARE_OF_A_MISS = 0.8
# For an item learnt elsewhere whose interval there is not known.
USUAL_EARLIER_GAP_DAYS = 7.0
# These make such an item about what a card is here, once passes on time have earned that interval.
EARLIER_EASE, EARLIER_ANSWER, EARLIER_STABILITY, EARLIER_GROWTH = 0.2, 0.8, 0.7, 0.65


@inner
def learn_elsewhere(memory: Record, time_us: int, gap_ms: float) -> None:
    """An unseen item that is given a due time was learnt elsewhere, to last until then."""
    gap_days, memory.curve.time_us = gap_ms * 1000 / MICROSECONDS_PER_DAY, time_us
    if not gap_days > 0:
        gap_days = USUAL_EARLIER_GAP_DAYS
        memory.curve.time_us -= gap_days * MICROSECONDS_PER_DAY
    # Intervals grow about threefold, so their log counts the reviews that led to this one.
    memory.reviews = max(math.log(gap_days / 2), 0.0)
    memory.passes, memory.ease = 1 + memory.reviews, EARLIER_EASE * math.sqrt(memory.reviews)
    memory.last_answer = EARLIER_ANSWER
    memory.age_days = memory.curve.span_days = gap_days / 3
    memory.log_stability = EARLIER_STABILITY + EARLIER_GROWTH * math.log(max(gap_days, 1e-6))
    memory.curve.stability_days = math.exp(memory.log_stability)


@inner
def passed_share(answer: Answer) -> float:
    """All results from the pass mark up are whole passes. They differ in quality."""
    return min(answer.result / PASS_MARK, 1.0)


@inner
def merit(answer: Answer) -> float:
    """From 0 at the pass mark to 1 at full marks. The last few marks matter least."""
    shortfall = min((1 - answer.result) / (1 - PASS_MARK), 1.0)
    return answer.tested * (1 - shortfall**2)


@inner
def quality_above_study(shared: Record, quiz: Record, answer: Answer, trace: Record) -> float:
    """Of a full pass in this manner. One that might be a guess counts for less."""
    quality = quiz.quality + math.log(1 - trace.guessing_floor)
    quality += shared.quality_hard * (answer.grade == HARD)
    quality += shared.quality_easy * (answer.grade == EASY)
    quality += shared.quality_slowness * trace.slowness
    return float(max(quality - shared.quality_study, 0.0))


@inner
def quality_of(shared: Record, quiz: Record, answer: Answer, trace: Record) -> float:
    """Study, a miss and a bare pass all have the least."""
    above = quality_above_study(shared, quiz, answer, trace)
    return float(shared.quality_study + merit(answer) * above)


@inner
def spaced_share(shared: Record, days: float) -> float:
    return days**2 / (days**2 + math.exp(2 * shared.log_massed_days))


@inner
def convincing(shared: Record, answer: Answer, quality: float) -> float:
    study = shared.answer_study * (not answer.tested)
    return sigmoid(shared.answer_pass + shared.answer_quality * quality + study)


@inner
def update_memory(shared: Record, records: EventRecords, answer: Answer, trace: Record) -> None:
    memory, passed = records.memory, passed_share(answer)
    quality, missed = quality_of(shared, records.quiz, answer, trace), 1 - passed
    credit = answer.tested * passed * math.exp(shared.ease_quality * quality)

    if has_been_seen(memory):
        stability = _grown_stability(shared, records.item, quality, trace)
        lost = missed * math.log(1 + math.exp(lapse(shared, stability, trace))) if missed else 0.0
        stability -= lost
        memory.curve.span_days = (memory.curve.span_days + passed * trace.days) * math.exp(-lost)
        spaced = spaced_share(shared, trace.days)
        rise = credit * spaced * (shared.ease_pass + shared.ease_surprise * (1 - trace.recall))
        fall = missed * trace.recall * (shared.ease_miss + shared.ease_spaced_miss * spaced)
        memory.ease += (rise - fall) / (1 + shared.ease_settling * memory.reviews)
        memory.age_days += trace.days
        memory.reviews += answer.tested * spaced
        memory.passes += answer.tested * passed * spaced
    else:
        stability = first_stability(shared, answer, quality)
        memory.ease = shared.ease_first * (credit * (1 - trace.recall) - missed * trace.recall)
        memory.ease += shared.ease_first_study * (not answer.tested)
        memory.passes = answer.tested * passed

    after_pass = max(memory.last_answer, convincing(shared, answer, quality))
    memory.last_answer = passed * after_pass + missed * shared.answer_miss_keep * memory.last_answer
    memory.ease -= shared.ease_no_feedback * missed * (not answer.feedback)
    memory.log_stability = min(max(stability, LOWEST_LOG_STABILITY), HIGHEST_LOG_STABILITY)
    memory.lapses += missed
    memory.shown -= SHOWN_BY_ANSWER * missed * (1 - _SKILLS_SHARE_OF_A_MISS * trace.topic.is_skill)
    memory.curve.stability_days = math.exp(memory.log_stability)
    memory.curve.time_us = answer.time_us


@inner
def first_stability(shared: Record, answer: Answer, quality: float) -> float:
    stability = shared.first_stability + shared.first_stability_quality * quality
    stability += shared.first_stability_study * (not answer.tested)
    return float(stability - shared.first_stability_miss * (1 - passed_share(answer)))


@inner
def _grown_stability(shared: Record, item: Record, quality: float, trace: Record) -> float:
    """Growth vanishes with the gap, so cramming earns little."""
    stability, spacing = trace.memory.log_stability, math.exp(shared.spacing_power * trace.age) - 1
    growth = shared.growth + quality + shared.growth_item * item.repeat
    stability += math.log(1 + spacing * math.exp(growth - shared.growth_saturation * stability))
    return float(stability)


@inner
def lapse(shared: Record, stability: float, trace: Record) -> float:
    """Its softplus is the log of the factor by which a miss cuts the stability and the span."""
    return float(shared.lapse + shared.lapse_stability * stability - shared.lapse_age * trace.age)
