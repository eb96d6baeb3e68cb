"""The derivative of `update.py`, in the notation of `reverse_terms.py`."""

from app.model.answer import Answer
from app.model.fit.reverse_learner import (
    keep_in_bounds_back,
    let_time_pass_back,
    update_weights_back,
)
from app.model.fit.reverse_memory import update_memory_back
from app.model.fit.reverse_tags import read_topic_back, update_tags_back
from app.model.fit.reverse_terms import Frame, expect_back
from app.model.kernels.compiled import Records, inner
from app.model.records import TERMS


@inner
def step_back(at: Frame, d: Frame, answer: Answer, tags_before: Records) -> None:
    """Undo one step. `d.trace` must be blank but for `recall`, the loss's own derivative."""
    for n, slot in enumerate(at.records.slots):
        at.records.tags[slot] = tags_before[n]
    if answer.tested:
        update_tags_back(at, d, answer)
        keep_in_bounds_back(at, d)
        update_weights_back(at, d)
        let_time_pass_back(at, d)
    if answer.practises:
        update_memory_back(at, d, answer)
    expect_back(at, d, answer)
    read_topic_back(at, d)
    for term in range(TERMS):
        d.records.learner.weights[term] += d.trace.weights[term]
