"""The one step that serves, replays, evaluates and fits: expect an answer, then learn from it.

`step` and the files that it calls have their derivatives in `fit/`, function for function. Change
the two together. Curves are only drawn from what it learns, so a fit needs none.
"""

from app.model.answer import Answer
from app.model.curve import has_been_seen
from app.model.draw import draw_curve, draw_present, raise_to
from app.model.kernels.compiled import Record, inner
from app.model.lasting import count_leap, count_unkept, follow, given_way
from app.model.learner import slowness_of, update_learner
from app.model.log import PASS_MARK
from app.model.memory import SHOWN_BY_ANSWER, passed_share, update_memory
from app.model.tag_memory import update_tags
from app.model.terms import EventRecords, expect
from app.model.topic import read_topic


@inner
def step(
    shared: Record,
    records: EventRecords,
    answer: Answer,
    trace: Record,
    sketch: Record,
    learns: bool,
    draws: bool,
) -> None:
    """Unless it `learns`, only memories move. If it `draws`, `sketch.old` is the curve before."""
    learner, memory = records.learner, records.memory
    trace.memory, repeat = memory, has_been_seen(memory)
    read_topic(trace.topic, shared, learner, records.tags, records.slots)
    if draws:
        draw_present(sketch.old, sketch.terms, shared, records, trace.topic)
    expect(shared, records, answer, trace)

    trace.slowness = slowness_of(learner, answer)
    if answer.practises:
        update_memory(shared, records, answer, trace)
    else:
        memory.shown += SHOWN_BY_ANSWER * (2 * passed_share(answer) - 1)
    if draws:
        draw_curve(sketch.new, sketch.terms, shared, records, trace.topic)

    if answer.tested and learns:
        if draws and repeat:
            count_unkept(shared, learner, sketch.old, records.quiz, trace, answer.result)
            count_leap(learner.lasting, trace, answer.result)
        update_learner(shared, learner, answer, trace)
        if draws:
            follow(learner, trace)
    if answer.tested:
        update_tags(shared, records, answer, trace, learns)

    if draws and answer.practises:
        redraw(shared, records, sketch)
        # A pass can move some of the learner's weights down. That must not cost the item passed.
        if answer.result >= PASS_MARK:
            raise_to(memory.curve, sketch.new, 0.0)
            raise_to(memory.curve, sketch.old, 0.0 if repeat else given_way(learner))


@inner
def redraw(shared: Record, records: EventRecords, sketch: Record) -> None:
    read_topic(sketch.topic, shared, records.learner, records.tags, records.slots)
    draw_curve(records.memory.curve, sketch.terms, shared, records, sketch.topic)
    records.memory.learner_answers = records.learner.answers
