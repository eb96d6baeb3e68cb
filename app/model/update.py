"""The one step that serves, replays, evaluates and fits: predict an event, then learn from it.

`fit/reverse_update.py` holds its derivative, function for function. Change the two together.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.curve import (
    chance_known,
    days_since,
    decays,
    draw_curve,
    fill_terms,
    form_left,
    guessing_floor,
    has_been_seen,
    sigmoid,
    with_guessing,
)
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import Record, Records, inner
from app.model.log import EASY, HARD, Events, Kind
from app.model.params import LOWEST_WEIGHTS
from app.model.records import TERMS, Term

LOWEST_LOG_STABILITY, HIGHEST_LOG_STABILITY = -9.0, 12.0
# Outside these, an answer time is a slip of the finger or a walk away from the screen.
SHORTEST_MS, LONGEST_MS = 300.0, 120_000.0
SLOWNESS_LIMIT = 2.0
USUAL_WINDOW = 100  # answers
# Without this limit, a weight that no answer tests for years would be thrown far by the first one.
DRIFT_LIMIT = 1.0


class Answer(NamedTuple):
    """A review or a study event. Study counts as a pass that tells nothing about the learner."""

    time_us: int
    tested: bool
    result: float
    grade: int
    log_duration: float  # NaN if not known
    choices: int
    feedback: bool


class EventRecords(NamedTuple):
    """The records that one event concerns."""

    learner: Record
    memory: Record
    item: Record
    quiz: Record
    skills: Records
    slots: NDArray[np.int32]  # where in `skills` the item's tags are


@inner
def read_answer(events: Events, row: int) -> Answer:
    tested, duration_ms = events.kind[row] == Kind.REVIEW, float(events.duration_ms[row])
    timed = tested and duration_ms > 0
    return Answer(
        events.time_us[row],
        tested,
        np.float64(events.result[row]) if tested else 1.0,
        events.grade[row],
        math.log(min(max(duration_ms, SHORTEST_MS), LONGEST_MS)) if timed else math.nan,
        events.choices[row],
        events.feedback[row],
    )


@inner
def step(shared: Record, records: EventRecords, answer: Answer, trace: Record) -> None:
    learner, memory, item, quiz, skills, slots = records
    trace.memory, trace.form = memory, learner.form

    average_skills(trace.topic, skills, slots)
    fill_terms(trace.terms, shared, learner, memory, item, trace.topic)
    draw_curve(trace.curve, trace.terms, shared, learner, memory, item)
    _predict(shared, quiz, answer, trace)

    _update_weights(shared, learner, trace)
    _update_form(shared, learner.form, answer, trace)
    for slot in slots:
        _update_skill(shared, skills[slot], answer, trace)
    trace.slowness = _update_pace(learner, answer)
    _update_memory(shared, memory, item, answer, quality_of(shared, quiz, answer, trace), trace)
    learner.time_us = memory.curve.time_us = answer.time_us
    learner.events += 1
    if answer.tested:
        _update_usual_terms(learner, trace)

    average_skills(trace.topic_after, skills, slots)
    fill_terms(trace.terms_after, shared, learner, memory, item, trace.topic_after)
    draw_curve(memory.curve, trace.terms_after, shared, learner, memory, item)


@inner
def average_skills(topic: Record, skills: Records, slots: NDArray[np.int32]) -> None:
    topic.share = 1 / len(slots) if len(slots) else 0.0
    topic.level = topic.certainty = topic.events = topic.form = 0.0
    for slot in slots:
        topic.level += topic.share * skills[slot].level
        topic.certainty += topic.share * skills[slot].certainty
        topic.events += topic.share * skills[slot].events
        topic.form += topic.share * skills[slot].form


@inner
def _predict(shared: Record, quiz: Record, answer: Answer, trace: Record) -> None:
    curve, x = trace.curve, trace.terms
    trace.days = days_since(curve, answer.time_us)
    trace.pause_days = max(trace.days - curve.sitting_days, 0.0)
    trace.guessing_floor = guessing_floor(quiz, answer.choices)
    trace.known = chance_known(shared, curve, trace.days, quiz)
    trace.recall = with_guessing(trace.known, trace.guessing_floor)

    # The slope of the log likelihood in the log-odds, and its expected curvature.
    not_guessed = answer.tested * trace.known / trace.recall
    trace.score = (answer.result - trace.recall) * not_guessed
    trace.information = (1 - trace.recall) * trace.known * not_guessed

    # Bring the terms forward to the moment of the answer.
    if has_been_seen(trace.memory):
        fast, stale, trace.age, slow = decays(shared, curve, trace.days)
        x[Term.FAST_DECAY] -= fast
        x[Term.FRESHNESS] -= stale * trace.memory.last_answer
        x[Term.DECAY] -= trace.age
        x[Term.SLOW_DECAY] -= slow
    x[Term.FORM] *= form_left(trace.pause_days)
    x[Term.QUIZ] = quiz.offset


@inner
def drift_scale(shared: Record, trace: Record) -> float:
    return float(1 + shared.drift_away * math.log(1 + trace.pause_days))


@inner
def skill_variance(shared: Record, topic: Record) -> float:
    return float(shared.skill_variance * (1 - topic.certainty) * topic.share)


@inner
def _update_weights(shared: Record, learner: Record, trace: Record) -> None:
    """One step of an extended Kalman filter, with the weights then kept within their bounds."""
    covariance, direction, x = learner.covariance, trace.direction, trace.terms
    drift = drift_scale(shared, trace)
    for i in range(TERMS):
        trace.drifted[i] = covariance[i, i] < DRIFT_LIMIT
        covariance[i, i] += trace.drifted[i] * drift * shared.drift[i] ** 2
    trace.spread = skill_variance(shared, trace.topic) + multiply(direction, covariance, x)
    trace.damping = 1 / (1 + trace.information * trace.spread)

    for i in range(TERMS):
        trace.weights[i] = learner.weights[i]
        moved = learner.weights[i] + direction[i] * trace.score * trace.damping
        moved += shared.reversion * (shared.weight[i] - moved)
        learner.weights[i] = max(moved, LOWEST_WEIGHTS[i])
    add_outer(covariance, -trace.information * trace.damping, direction, direction)


@inner
def form_kept(shared: Record, trace: Record) -> float:
    left = form_left(trace.pause_days)
    return float(left + (1 - left) * shared.form_carry)


@inner
def surprise_of(answer: Answer, trace: Record) -> float:
    return float(answer.tested * (answer.result - trace.recall))


@inner
def _update_form(shared: Record, form: Record, answer: Answer, trace: Record) -> None:
    """Running sums of recent surprises, which mostly end with the sitting."""
    kept, surprise = form_kept(shared, trace), surprise_of(answer, trace)
    form.overall = kept * shared.form_keep * form.overall + shared.form_gain * surprise
    if has_been_seen(trace.memory):
        passed, fading = trace.memory.result, 1 - shared.repeat_form_keep
        gained = shared.repeat_form_gain * surprise
        form.after_pass = kept * form.after_pass * (1 - passed * fading) + passed * gained
        form.after_miss = kept * form.after_miss * (1 - (1 - passed) * fading)
        form.after_miss += (1 - passed) * gained
        form.first_sight *= kept
    else:
        form.first_sight *= kept * shared.first_form_keep
        form.first_sight += shared.first_form_gain * surprise
        form.after_pass *= kept
        form.after_miss *= kept


@inner
def _update_skill(shared: Record, skill: Record, answer: Answer, trace: Record) -> None:
    """The same Kalman step, with each tag taken as independent of all else."""
    share = trace.topic.share
    gain = shared.skill_variance * (1 - skill.certainty) * share * trace.damping
    skill.level += gain * trace.score
    skill.certainty += (1 - skill.certainty) * gain * share * trace.information
    skill.certainty *= 1 - shared.skill_drift
    skill.form *= shared.skill_form_keep
    skill.form += shared.skill_form_gain * surprise_of(answer, trace)
    skill.events += 1


@inner
def _update_pace(learner: Record, answer: Answer) -> float:
    """Returns how slow the answer was for this learner, as a log ratio."""
    if math.isnan(answer.log_duration):
        return 0.0
    excess = answer.log_duration - learner.usual_log_duration
    learner.timed_answers += 1
    learner.usual_log_duration += excess / min(learner.timed_answers, USUAL_WINDOW)
    return float(min(max(excess, -SLOWNESS_LIMIT), SLOWNESS_LIMIT) * (learner.timed_answers > 1))


@inner
def _update_usual_terms(learner: Record, trace: Record) -> None:
    """Much-reviewed memories count for less: they are far from the summaries' reference."""
    weight = 1 / (1 + trace.memory.reviews)
    learner.usual_weight += weight
    rate = weight / min(learner.usual_weight, USUAL_WINDOW)
    for i in range(TERMS):
        learner.usual_terms[i] += rate * (trace.terms[i] - learner.usual_terms[i])


@inner
def quality_inputs(answer: Answer, trace: Record) -> tuple[float, float, float]:
    """How hard, easy and slow an answer was. A miss ranks with the worst possible pass."""
    passed, missed = answer.result, 1 - answer.result
    return (
        passed * (answer.grade == HARD) + missed,
        passed * (answer.grade == EASY),
        passed * trace.slowness + missed * SLOWNESS_LIMIT,
    )


@inner
def quality_of(shared: Record, quiz: Record, answer: Answer, trace: Record) -> float:
    if not answer.tested:
        return float(shared.quality_study)
    hard, easy, slowness = quality_inputs(answer, trace)
    graded = shared.quality_hard * hard + shared.quality_easy * easy
    return float(quiz.quality + graded + shared.quality_slowness * slowness)


@inner
def _update_memory(
    shared: Record, memory: Record, item: Record, answer: Answer, quality: float, trace: Record
) -> None:
    passed, missed, studied = answer.result, 1 - answer.result, not answer.tested
    credit = answer.tested * passed * math.exp(shared.ease_quality * quality)
    recall, stability = trace.recall, memory.log_stability

    if has_been_seen(memory):
        # Both measures of spacing vanish with the gap, so cramming earns little.
        spacing = math.exp(shared.spacing_power * trace.age) - 1
        spaced = trace.days / (trace.days + math.exp(shared.log_massed_days))

        growth = shared.growth + quality + shared.growth_item * item.repeat
        stability += math.log(1 + spacing * math.exp(growth - shared.growth_saturation * stability))
        if missed:
            lapse = shared.lapse + shared.lapse_stability * stability - shared.lapse_age * trace.age
            stability -= missed * math.log(1 + math.exp(lapse))

        rise = credit * spaced * (shared.ease_pass + shared.ease_surprise * (1 - recall))
        fall = missed * recall * (shared.ease_miss + shared.ease_spaced_miss * spaced)
        memory.ease += (rise - fall) / (1 + shared.ease_settling * memory.reviews)
        memory.reviews += answer.tested * spaced
        memory.passes += answer.tested * passed * spaced
    else:
        stability = shared.first_stability + shared.first_stability_quality * quality
        stability += shared.first_stability_study * studied - shared.first_stability_miss * missed
        memory.ease = shared.ease_first * (credit * (1 - recall) - missed * recall)
        memory.ease += shared.ease_first_study * studied
        memory.passes = answer.tested * passed
        memory.curve.decay = 1  # marks it as seen until its curve is drawn

    convincing = sigmoid(
        shared.answer_pass + shared.answer_quality * quality + shared.answer_study * studied
    )
    after_miss = shared.answer_miss_keep * memory.last_answer
    memory.last_answer = passed * max(memory.last_answer, convincing) + missed * after_miss
    memory.ease -= shared.ease_no_feedback * missed * (not answer.feedback)
    memory.log_stability = min(max(stability, LOWEST_LOG_STABILITY), HIGHEST_LOG_STABILITY)
    memory.curve.stability_days = math.exp(memory.log_stability)
    memory.lapses += missed
    memory.result = passed
