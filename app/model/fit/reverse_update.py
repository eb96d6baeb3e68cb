"""The derivative of `update.py`, function for function, in the notation of `reverse_curve.py`.

Where the step changes a record in place, its derivative is changed in place too: on entry it is
with respect to the new value, on return with respect to the old.
"""

import math

from app.model.answer import Answer
from app.model.curve import Decays, recent_left
from app.model.fit.reverse_curve import Frame, decays_back, log_odds_back, read_lines_back
from app.model.fit.reverse_draw import draw_curve_back, raise_to_back
from app.model.fit.reverse_learner import update_learner_back
from app.model.fit.reverse_memory import update_memory_back
from app.model.kernels.compiled import Record, Records, inner
from app.model.log import PASS_MARK
from app.model.records import Term


@inner
def step_back(at: Frame, d: Frame, answer: Answer, skills_before: Records) -> None:
    """Undo one step. `d.trace` must be blank but for `recall`, the loss's own derivative."""
    memory, d_memory, trace, d_trace = at.records.memory, d.records.memory, at.trace, d.trace
    d_before_learning = d_trace.curve_before_learning
    d_memory.log_stability += d_memory.curve.stability_days * memory.curve.stability_days

    if answer.result >= PASS_MARK:
        raise_to_back(memory.curve, d_memory.curve, trace.curve_before_learning, d_before_learning)
        raise_to_back(memory.curve, d_memory.curve, trace.curve, d_trace.curve)
    if answer.tested:
        draw_curve_back(d_memory.curve, trace.question_after, d_trace.question_after, memory, at, d)
        update_learner_back(at, d, skills_before)
    question, d_question = trace.question_before_learning, d_trace.question_before_learning
    draw_curve_back(d_before_learning, question, d_question, memory, at, d)
    update_memory_back(at, d, answer)
    _predict_back(at, d, answer)

    # A current curve's lines were copied from the memory, and any other's were drawn.
    d_memory.curve = d_trace.curve
    if trace.current:
        _clear_lines(d_trace.curve)
    else:
        _clear_lines(d_memory.curve)
    draw_curve_back(d_trace.curve, trace.question, d_trace.question, trace.memory, at, d)


@inner
def _clear_lines(curve: Record) -> None:
    for line in curve.lines:
        for part in range(len(line)):
            line[part] = 0


@inner
def recall_back(
    at: Frame, d: Frame, answer: Answer, known: float, d_recall: float, d_known: float
) -> float:
    """Through `with_guessing` and the sigmoid. Returns the derivative in the log-odds."""
    if answer.choices <= 1:
        d.records.quiz.guessing_floor += d_recall * (1 - known)
    return float((d_known + d_recall * (1 - at.trace.guessing_floor)) * known * (1 - known))


@inner
def _predict_back(at: Frame, d: Frame, answer: Answer) -> None:
    trace, d_trace = at.trace, d.trace
    _fill_answer_terms_back(at, d)
    d_lines = d_trace.recent_lead, -d_trace.recent_lead
    read_lines_back(at, d, trace.curve, d_trace.curve, trace.days, d_lines)

    known, recall, result, d_known = trace.known, trace.recall, answer.result, 0.0
    if trace.informative:
        d_score, d_information = d_trace.score, d_trace.information
        d_known = (d_score * (result - recall) + 2 * d_information * known * (1 - recall)) / recall
        d_trace.recall -= d_trace.surprise
        d_trace.recall -= known * (d_score * result + d_information * known) / recall**2
    d_log_odds = recall_back(at, d, answer, known, d_trace.recall, d_known)
    log_odds_back(at, d, trace.curve, d_trace.curve, d_log_odds)


@inner
def _fill_answer_terms_back(at: Frame, d: Frame) -> None:
    trace, d_x, d_question = at.trace, d.trace.terms, d.trace.question
    d.records.quiz.offset += d_x[Term.QUIZ]
    d_question.x[Term.SKILL] += d_x[Term.SKILL]
    d_form, d_age = d_x[Term.FORM] * recent_left(trace.pause_days), d.trace.age
    if trace.unpractised:
        d_question.first_sight_form += d_form
        d_decays = Decays(0.0, 0.0, d_age, d_age, 0.0, 0.0)
    else:
        d_question.x[Term.FORM] += d_form
        for term in range(Term.SEEN.value, Term.LEVEL.value):
            d_question.x[term] += d_x[term]
        d.records.memory.last_answer += d_x[Term.FRESHNESS] * math.exp(-trace.age)
        d_fresh = d_x[Term.FRESHNESS] * trace.memory.last_answer
        d_early, d_slow = d_age - d_x[Term.DECAY], -d_x[Term.SLOW_DECAY]
        d_decays = Decays(d_x[Term.FAST_DECAY], d_fresh, d_early, d_age, d_slow, 0.0)
    decays_back(at, d, trace.curve, d.trace.curve, trace.days, d_decays)
