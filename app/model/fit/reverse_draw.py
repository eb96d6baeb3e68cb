"""The derivative of `draw.py`, in the notation of `reverse_curve.py`."""

from app.model.curve import has_been_seen
from app.model.fit.reverse_curve import Frame
from app.model.kernels.compiled import Floats, Record, inner
from app.model.records import LASTING, PARTS, RECENT, Part, Term


@inner
def fill_memory_terms_back(d_x: Floats, memory: Record, d_memory: Record) -> None:
    d_memory.ease += d_x[Term.EASE]
    d_memory.last_answer += d_x[Term.LAST_ANSWER]
    d_memory.log_stability += d_x[Term.STABILITY]
    d_memory.passes += d_x[Term.PASSES] / (1 + memory.passes)


@inner
def fill_other_terms_back(d_question: Record, at: Frame, d: Frame) -> None:
    """Goes back through `average_skills` too."""
    d_form, contrast = d.records.learner.form, 1 + at.records.item.discrimination
    d_first, d_repeat = contrast * d_question.first_sight_form, contrast * d_question.x[Term.FORM]
    d_form.overall += d_first + d_repeat
    d_form.first_sight += d_first
    d_form.repeat += d_repeat
    share = at.trace.topic.share
    for slot in at.records.slots:
        d.records.skills[slot].level += share * contrast * d_question.x[Term.SKILL]
        d.records.skills[slot].lasting_level += share * contrast * d_question.lasting_skill
        d.records.skills[slot].form += share * (d_first + d_repeat)


@inner
def draw_curve_back(
    d_curve: Record, question: Record, d_question: Record, memory: Record, at: Frame, d: Frame
) -> None:
    """Goes back through the terms too. Leaves out the stability and span, which are copied."""
    for line in (RECENT, LASTING):
        _draw_line_back(d_curve.lines[line], line == RECENT, question, d_question, memory, at, d)
    fill_memory_terms_back(d_question.x, memory, d.records.memory)
    fill_other_terms_back(d_question, at, d)


@inner
def _draw_line_back(
    d_line: Floats,
    recent: bool,
    question: Record,
    d_question: Record,
    memory: Record,
    at: Frame,
    d: Frame,
) -> None:
    learner, d_learner, item = at.records.learner, d.records.learner, at.records.item
    weights = learner.weights if recent else learner.lasting_weights
    d_weights = d_learner.weights if recent else d_learner.lasting_weights
    x, d_x = question.x, d_question.x
    # No reading rests on a coefficient that is `IMPOSSIBLE`, so none has a derivative.
    d_repeat = d_line[Part.PRACTISED] * has_been_seen(memory)
    d_first = d_line[Part.UNPRACTISED] + d_line[Part.LEAST]
    d_common = d_repeat + d_first

    d_weights[Term.QUIZ] += d_line[Part.EASIER_QUIZ] - d_line[Part.HARDER_QUIZ]
    d_weights[Term.SLOW_DECAY] -= d_line[Part.SLOW_DECAY]
    d_weights[Term.DECAY] -= d_line[Part.DECAY]
    d_weights[Term.FRESHNESS] += d_line[Part.FRESH_TRACE] * memory.last_answer
    d.records.memory.last_answer += d_line[Part.FRESH_TRACE] * weights[Term.FRESHNESS]
    d_weights[Term.FAST_DECAY] += d_line[Part.FAST_TRACE]

    d.shared.weight[Term.FIRST_SIGHT] -= d_first * item.discrimination
    d.shared.weight[Term.SEEN] -= d_repeat * item.discrimination
    d.shared.weight[Term.LEVEL] -= d_common * item.discrimination
    d_weights[Term.ITEM] += d_first * item.first_sight + d_repeat * item.repeat
    for term in (Term.FIRST_SIGHT.value, Term.PRACTICE.value, Term.NEW_TAG.value):
        d_weights[term] += d_first * x[term]
    for term in range(Term.SEEN.value, Term.LEVEL.value):
        d_weights[term] += d_repeat * x[term]
        d_x[term] += d_repeat * weights[term]
    for term in (Term.LEVEL.value, Term.EXPERIENCE.value, Term.EFFORT.value):
        d_weights[term] += d_common * x[term]
    if recent:
        d_weights[Term.SKILL] += d_common * x[Term.SKILL]
        d_x[Term.SKILL] += d_common * weights[Term.SKILL]
        d_weights[Term.FORM] += d_repeat * x[Term.FORM] + d_first * question.first_sight_form
        d_x[Term.FORM] += d_repeat * weights[Term.FORM]
        d_question.first_sight_form += d_first * weights[Term.FORM]
    else:
        d_weights[Term.SKILL] += d_common * question.lasting_skill
        d_question.lasting_skill += d_common * weights[Term.SKILL]


@inner
def raise_to_back(curve: Record, d_curve: Record, other: Record, d_other: Record) -> None:
    """Moves the derivative of each coefficient that came from `other`."""
    for line in (RECENT, LASTING):
        for part in range(PARTS):
            if curve.lines[line, part] == other.lines[line, part]:
                d_other.lines[line, part] += d_curve.lines[line, part]
                d_curve.lines[line, part] = 0
