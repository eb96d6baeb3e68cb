"""From events to the state of every learner and memory, and to a prediction for every review."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, Records, in_parallel, width
from app.model.kernels.early import walk_asking_early
from app.model.kernels.forward import PREDICTION, Inputs, Outputs, State, walk
from app.model.kernels.tag_slots import assign_tag_slots
from app.model.log import MICROSECONDS_PER_DAY, Log
from app.model.model import Model
from app.model.records import LEARNER, MEMORY, TAG

MEMORY_SIZE = width(MEMORY)
_ROWS_PER_TASK = 20_000


class Replay(NamedTuple):
    learners: list[bytes]  # a `LEARNER` record followed by its `TAG` records
    memories: Floats  # in the order of `log.memories`


def new_memories(count: int) -> Floats:
    return np.zeros((count, MEMORY_SIZE))


def as_records(rows: Floats, dtype: np.dtype[np.void]) -> Records:
    """View rows of floats as records, copying only if their layout calls for it."""
    if not (rows.flags.carray and rows.dtype == np.float64):
        rows = np.array(rows, np.float64, order="C")
    if rows.shape[1:] != (width(dtype),):
        raise ValueError(f"expected rows of {width(dtype)} numbers, got {rows.shape}")
    return np.frombuffer(rows, dtype)


def is_seen(memories: Floats) -> NDArray[np.bool_]:
    seen: NDArray[np.bool_] = as_records(memories, MEMORY)["curve"]["stability_days"] > 0
    return seen


def unpack_learners(
    model: Model, learners: Sequence[bytes | None]
) -> tuple[Records, Records, NDArray[np.int64]]:
    """Writable copies of the learners and their tags, and where each one's tags start."""
    blobs, size = [blob or model.new_learner for blob in learners], LEARNER.itemsize
    if any(len(blob) < size or (len(blob) - size) % TAG.itemsize for blob in blobs):
        raise ValueError("a learner's stored state has the wrong length")
    counts = [(len(blob) - size) // TAG.itemsize for blob in blobs]
    return (
        np.frombuffer(bytearray().join([blob[:size] for blob in blobs]), LEARNER),
        np.frombuffer(bytearray().join([memoryview(blob)[size:] for blob in blobs]), TAG),
        np.array([0, *accumulate(counts)], np.int64),
    )


def replay(
    model: Model,
    log: Log,
    learners: Sequence[bytes | None] | None = None,
    memories: Floats | None = None,
    *,
    hold_learner: bool = False,
    outputs: Outputs | None = None,
) -> Replay:
    """Continue from the given states, or from nothing. The arguments are left unchanged.

    With `hold_learner`, as for imagined answers, every event meets the learner as they were given,
    and only memories and skills' practice move. `outputs` asks for predictions or curves.
    """
    count = len(log.memories.item)
    memories = new_memories(count) if memories is None else np.array(memories, float, order="C")
    inputs, state, tag_start = prepare(model, log, learners, memories)
    _walk_all(log, inputs._replace(hold_learner=hold_learner), state, outputs or Outputs())
    if hold_learner and not log.catalog.skills:
        given = learners or [None] * log.learner_count
        return Replay([blob or model.new_learner for blob in given], memories)

    tags, bounds = state.tags.view(np.uint8).data, pairwise((tag_start * TAG.itemsize).tolist())
    blobs = [
        learner.tobytes() + tags[start:stop]
        for learner, (start, stop) in zip(state.learners, bounds, strict=True)
    ]
    return Replay(blobs, memories)


def predict_log(model: Model, log: Log) -> tuple[Floats, Floats]:
    """Each review's recall from all earlier events, and from its memory's scheduled curve."""
    recall, recall_ahead = np.empty(len(log)), np.empty(len(log))
    for rows, part, inputs, state in _parts(model, log):
        predictions = np.full((len(part), width(PREDICTION)), np.nan).view(PREDICTION)[:, 0]
        _walk_all(part, inputs, state, Outputs(predictions))
        recall[rows], recall_ahead[rows] = predictions["recall"], predictions["recall_ahead"]
    return recall, recall_ahead


def predict_early(model: Model, log: Log, days_before: Sequence[float]) -> Floats:
    """By row and by each of `days_before`: a review's recall as it was predicted that long before.

    NaN unless the memory had had its last event by then.
    """
    leads_us = (np.array(days_before) * MICROSECONDS_PER_DAY).astype(np.int64)
    recall = np.full((len(log), len(leads_us)), np.nan)
    for rows, _, inputs, state in _parts(model, log):
        walk_asking_early(inputs, state, Outputs(), leads_us, recall[rows])
    return recall


def _parts(model: Model, log: Log) -> Iterator[tuple[slice, Log, Inputs, State]]:
    """For a walk from nothing. The states of a large log take more room than its predictions."""
    for run in log.runs(max(1_000_000, 10 * len(log.catalog.ids))):
        part = log.part(*run)
        inputs, state, _ = prepare(model, part, None, new_memories(len(part.memories.item)))
        yield slice(*run), part, inputs, state


def prepare(
    model: Model, log: Log, learners: Sequence[bytes | None] | None, memories: Floats
) -> tuple[Inputs, State, NDArray[np.int64]]:
    learners = [None] * log.learner_count if learners is None else learners
    if (len(learners), len(memories)) != (log.learner_count, len(log.memories.item)):
        raise ValueError("there must be one start state for each learner and memory of the log")
    items, events = model.items.look_up(log.catalog), log.events
    records, stored, stored_start = unpack_learners(model, learners)
    tag_slots, tags, tag_start = assign_tag_slots(log.memories, items, stored, stored_start)
    quizzes = model.quiz_records(log.quiz_types)
    inputs = Inputs(
        model.shared,
        quizzes,
        events,
        log.memories.of_event,
        items.effects,
        events.item,
        tag_slots,
    )
    return inputs, State(records, as_records(memories, MEMORY), tags), tag_start


def _walk_all(log: Log, inputs: Inputs, state: State, outputs: Outputs) -> None:
    in_parallel(lambda run: walk(inputs, state, outputs, *run), log.runs(_ROWS_PER_TASK))
