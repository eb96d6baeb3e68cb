"""The one step that serves, replays, evaluates and fits: predict an event, then learn from it.

Each file of the step has its derivative in `fit/`, function for function. Change the two together.
"""

from app.model.answer import Answer
from app.model.curve import (
    SITTING_DAYS,
    chance_known,
    days_since,
    decays,
    guessing_floor,
    has_been_seen,
    pause_after,
    practised,
    read_lines,
    recent_left,
    unpractised,
    with_guessing,
)
from app.model.draw import (
    EventRecords,
    average_skills,
    draw_curve,
    fill_memory_terms,
    fill_other_terms,
    is_current,
    present_curve,
    raise_to,
)
from app.model.kernels.compiled import Record, inner
from app.model.learner import slowness_of, update_learner
from app.model.log import PASS_MARK
from app.model.memory import update_memory
from app.model.records import RECENT, TERMS, Term


@inner
def step(
    shared: Record, records: EventRecords, answer: Answer, trace: Record, learns: bool
) -> None:
    """Unless it `learns`, the step moves only the memory."""
    learner, memory, item, _, skills, slots = records
    trace.memory, trace.current = memory, is_current(learner, memory)

    present_curve(trace.curve, trace.topic, trace.question, shared, records)
    _predict(shared, records, answer, trace)

    trace.slowness = slowness_of(learner, answer)
    update_memory(shared, records, answer, trace)
    trace.question_before_learning = trace.question
    fill_memory_terms(trace.question_before_learning.x, memory)
    draw_curve(memory.curve, trace.question_before_learning, shared, learner, memory, item)
    trace.curve_before_learning = memory.curve

    if answer.tested and learns:
        update_learner(shared, records, answer, trace)
        average_skills(trace.topic_after, skills, slots)
        trace.question_after = trace.question_before_learning
        fill_other_terms(trace.question_after, learner, item, trace.topic_after)
        draw_curve(memory.curve, trace.question_after, shared, learner, memory, item)
    memory.learner_answers = learner.answers

    # A pass can move some of the learner's weights down. That must not cost the item just passed.
    if answer.result >= PASS_MARK:
        raise_to(memory.curve, trace.curve_before_learning)
        raise_to(memory.curve, trace.curve)


@inner
def _predict(shared: Record, records: EventRecords, answer: Answer, trace: Record) -> None:
    curve, quiz = trace.curve, records.quiz
    trace.days = days_since(curve, answer.time_us)
    trace.pause_days = max(days_since(records.learner, answer.time_us) - SITTING_DAYS, 0.0)
    trace.guessing_floor = guessing_floor(quiz, answer.choices)
    trace.known = chance_known(shared, curve, trace.days, quiz)
    trace.recall = with_guessing(trace.known, trace.guessing_floor)
    recent, lasting = read_lines(shared, curve, trace.days, quiz)
    trace.recent_lead = recent - lasting

    # An item learnt elsewhere is predicted as a new one, so its first answer is no fair test.
    trace.informative = answer.tested and trace.memory.earlier_gap_days == 0
    trace.surprise = trace.informative * (answer.result - trace.recall)
    # The slope of the log likelihood in the log-odds, and its expected curvature.
    not_guessed = trace.informative * trace.known / trace.recall
    trace.score = trace.surprise * not_guessed
    trace.information = (1 - trace.recall) * trace.known * not_guessed
    _fill_answer_terms(shared, records, trace)


@inner
def _fill_answer_terms(shared: Record, records: EventRecords, trace: Record) -> None:
    """The terms that the recent line rested on, at the moment of the answer."""
    curve, x, line = trace.curve, trace.terms, trace.curve.lines[RECENT]
    decayed = decays(shared, curve, trace.days)
    trace.age = decayed.early + decayed.late
    without_practice = unpractised(line, pause_after(curve, trace.days))
    seen = has_been_seen(trace.memory)
    trace.unpractised = not seen or without_practice > practised(shared, line, decayed)
    for term in range(TERMS):
        x[term] = trace.question.x[term]
    if trace.unpractised:
        for term in range(Term.SEEN.value, Term.LEVEL.value):
            x[term] = 0
        x[Term.FORM], x[Term.ITEM] = trace.question.first_sight_form, records.item.first_sight
    else:
        x[Term.FIRST_SIGHT] = x[Term.PRACTICE] = x[Term.NEW_TAG] = 0
        x[Term.FAST_DECAY] += decayed.fast
        x[Term.FRESHNESS] += decayed.fresh * trace.memory.last_answer
        x[Term.DECAY] -= decayed.early
        x[Term.SLOW_DECAY] -= decayed.slow
    x[Term.FORM] *= recent_left(trace.pause_days)
    x[Term.QUIZ] = records.quiz.offset
