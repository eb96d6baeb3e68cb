"""The loss of a log as a function of one unbounded vector: shared parameters, then quiz types."""

import threading
from collections.abc import Sequence

import numpy as np

from app.model.fit.gradient import Gradients, add_gradients
from app.model.fit.item_effects import ItemEffects
from app.model.fit.optimise import Evaluation
from app.model.fit.pieces import Piece
from app.model.kernels.compiled import Floats, Records, in_parallel, width
from app.model.kernels.forward import Outputs, State
from app.model.log import Log
from app.model.model import Model, Quiz
from app.model.params import RANGES, SHARED
from app.model.records import QUIZ, TAG, TRACE

# Rarer quiz types than these keep their priors.
MOST_QUIZ_TYPES = 32
_QUIZ_LOW, _QUIZ_HIGH = Quiz(-6, 0, -3), Quiz(6, 0.6, 3)
# Prior standard deviations, on the unbounded scale. Quiz types can differ by several log-odds.
_QUIZ_SPREAD = Quiz(offset=0.7, guessing_floor=2.0, quality=0.25)
_SPREAD, _SIGNED_SPREAD = 0.7, 0.45
# The defaults set these with caution, far from where most logs put them.
_JUDGED = "transfer", "tag_variance", "weight.away", "weight.tag_strength", "weight.practice"
_JUDGED_SPREAD = 1.4
_FIRST_FLOOR = 0.01
_CHUNKS, _SMALLEST_CHUNK = 1_200, 16


def tested_quiz_types(log: Log) -> list[int]:
    """Positions in `log.quiz_types`, commonest first. Each learner has one vote to divide."""
    learner, quiz = (
        column[log.events.tested()] for column in (log.events.learner, log.events.quiz)
    )
    counts = np.bincount(quiz, 1 / np.bincount(learner)[learner])
    return sorted(np.flatnonzero(counts).tolist(), key=lambda q: (-counts[q], log.quiz_types[q]))


class Space:
    """Maps a vector into the parameters' bounds by sigmoids, and holds its Gaussian prior."""

    def __init__(self, prior: Model, quiz_types: Sequence[str], fitted: Sequence[int]) -> None:
        self._prior, self._quiz_types = prior, quiz_types
        self.fitted = list(fitted[:MOST_QUIZ_TYPES])
        count = len(self.fitted)
        low, _, high = np.array(list(RANGES.values()), np.float64).T
        self._low = np.concatenate([low, _QUIZ_LOW * count])
        self._width = np.concatenate([high, _QUIZ_HIGH * count]) - self._low

        self.column_of_quiz = np.full(len(quiz_types), count, np.int64)
        self.column_of_quiz[self.fitted] = np.arange(count)
        self._quizzes = prior.quiz_records(quiz_types)
        quizzes = self._quizzes[self.fitted]
        # At zero the sigmoid is flat, and the floor could never leave it.
        quizzes["guessing_floor"] = np.maximum(quizzes["guessing_floor"], _FIRST_FLOOR)
        values = [prior.shared.view(np.float64), quizzes.view(np.float64)]
        share = np.clip((np.concatenate(values) - self._low) / self._width, 1e-3, 1 - 1e-3)
        self.centre: Floats = np.log(share / (1 - share))
        # A range that spans zero is a wide one, in which a step of the vector goes further.
        spread = np.concatenate([np.where(low < 0, _SIGNED_SPREAD, _SPREAD), _QUIZ_SPREAD * count])
        spread[list(RANGES).index("weight.quiz")] = 1e-3  # only its product with offsets matters
        spread[[list(RANGES).index(name) for name in _JUDGED]] = _JUDGED_SPREAD
        self.precision: Floats = spread**-2

    def records(self, point: Floats) -> tuple[Records, Records]:
        values = self._low + self._width / (1 + np.exp(-point))
        quizzes = self._quizzes.copy()
        quizzes[self.fitted] = values[len(RANGES) :].view(QUIZ)
        return values[: len(RANGES)].view(SHARED), quizzes

    def slopes(self, point: Floats) -> Floats:
        share = 1 / (1 + np.exp(-point))
        return np.asarray(self._width * share * (1 - share))

    def named(self, point: Floats) -> tuple[dict[str, float], dict[str, Quiz]]:
        shared, quizzes = self.records(point)
        fitted = {self._quiz_types[q]: Quiz(*quizzes[q].tolist()) for q in self.fitted}
        parameters = dict(zip(RANGES, shared.view(np.float64).tolist(), strict=True))
        return parameters, {**self._prior.quizzes, **fitted}


class Objective:
    """The summed loss of a log, with its item effects held fixed."""

    def __init__(self, space: Space, items: ItemEffects) -> None:
        self._space, pieces = space, items.pieces
        effects = in_parallel(items.left_out, pieces)
        # Longest first, so that the threads finish together.
        self._work = sorted(zip(pieces, effects, strict=True), key=lambda work: -len(work[0].log))
        self._chunk_size = max(sum(len(piece.log) for piece in pieces) // _CHUNKS, _SMALLEST_CHUNK)
        self._tape_sizes = np.max([_longest_tape(piece) for piece in pieces], axis=0)
        self._spare_tapes: list[Outputs] = []
        self._lock = threading.Lock()

    def __call__(self, point: Floats) -> Evaluation:
        shared, quizzes = self._space.records(point)
        slopes = self._space.slopes(point)

        def evaluate(work: tuple[Piece, Records]) -> Evaluation:
            loss, rows = self._gradients(*work, shared, quizzes)
            rows *= slopes
            gradient = rows.sum(axis=0)
            rows /= np.sqrt(_typical_weights(work[0], self._chunk_size))[:, None]
            # einsum, unlike BLAS, sums in one order whatever the core count.
            return Evaluation(loss, gradient, np.einsum("ci,cj->ij", rows, rows))

        losses, gradients, scatters = zip(*in_parallel(evaluate, self._work), strict=True)
        return Evaluation(sum(losses), np.sum(gradients, axis=0), np.sum(scatters, axis=0))

    def _gradients(
        self, piece: Piece, effects: Records, shared: Records, quizzes: Records
    ) -> tuple[float, Floats]:
        chunks, columns = -(-len(piece.log) // self._chunk_size), len(self._space.fitted)
        gradients = Gradients(
            self._chunk_size,
            np.zeros(chunks, SHARED),
            np.zeros((chunks, columns + 1), QUIZ),
            self._space.column_of_quiz,
            piece.scoring,
        )
        state = piece.new_state(shared)
        d_state = State._make(np.zeros(len(records), records.dtype) for records in state)
        inputs, tape = piece.inputs(shared, quizzes, effects), self._borrow_tape()
        loss = add_gradients(inputs, state, d_state, tape, gradients)
        self._spare_tapes.append(tape)
        by_shared = gradients.shared.view(np.float64).reshape(chunks, -1)
        by_quiz: Floats = gradients.quizzes.view(np.float64)
        return loss, np.hstack([by_shared, by_quiz[:, : columns * width(QUIZ)]])

    def _borrow_tape(self) -> Outputs:
        """Tapes are used again because fresh memory is slow to touch."""
        with self._lock:
            if self._spare_tapes:
                return self._spare_tapes.pop()
        steps, tags = self._tape_sizes
        return Outputs(traces=np.empty(steps, TRACE), tags=np.empty(tags, TAG))


def _typical_weights(piece: Piece, chunk_size: int) -> Floats:
    """By chunk. Scatter grows as the square of a weight, but curvature only as the weight."""
    weight, starts = piece.scoring.weight, np.arange(0, len(piece.log), chunk_size)
    sums, squares = np.add.reduceat(weight, starts), np.add.reduceat(weight**2, starts)
    return np.divide(squares, sums, out=np.ones(len(starts)), where=sums > 0)


def _longest_tape(piece: Piece) -> tuple[int, int]:
    learner = piece.log.events.learner
    tag_counts = np.diff(piece.tag_slots.slot_start)[piece.log.memories.of_event]
    return int(np.bincount(learner).max()), int(np.bincount(learner, tag_counts).max())
