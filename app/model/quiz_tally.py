"""A learner's usual quiz type, from their own reviews alone. Their due times aim at it."""

import json
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from app.model.log import Kind, Log

QuizTally = str
"""A JSON object of quiz types and recent counts, the usual one first; empty before any review."""

_MOST_TYPES = 8
# Past this count, a type's reviews take from the others' counts, so that old habits fade.
_HIGHEST_COUNT = 300
# A change of type moves every due time, so a narrow lead is not enough.
_LEAD = 1.5


def advance_tallies(log: Log, tallies: Sequence[QuizTally]) -> list[QuizTally]:
    """Each learner's tally after the log. It is the same however a history is cut into batches."""
    reviews = log.events.kind == Kind.REVIEW
    keys = (log.events.learner.astype(np.int64) << 32 | log.events.quiz)[reviews]
    counts: dict[int, dict[str, int]] = {}
    for key, run in groupby(keys.tolist()):
        learner, quiz = divmod(key, 1 << 32)
        before = counts.get(learner) or json.loads(tallies[learner] or "{}")
        counts[learner] = _counted(before, log.quiz_types[quiz], len([*run]))
    return [json.dumps(counts[n]) if n in counts else old for n, old in enumerate(tallies)]


def usual_quiz_type(tally: QuizTally, otherwise: str) -> str:
    return str(next(iter(json.loads(tally)))) if tally else otherwise


def usual_quiz_types(log: Log, otherwise: str) -> list[str]:
    """By learner. `otherwise` is for those with no review."""
    tallies = advance_tallies(log, [""] * log.learner_count)
    return [usual_quiz_type(tally, otherwise) for tally in tallies]


def _counted(counts: dict[str, int], quiz_type: str, reviews: int) -> dict[str, int]:
    if quiz_type not in counts and len(counts) == _MOST_TYPES:
        del counts[min(sorted(list(counts)[1:]), key=counts.__getitem__)]
    total = counts.get(quiz_type, 0) + reviews
    if (excess := total - _HIGHEST_COUNT) > 0:
        counts = {name: max(count - excess, 0) for name, count in counts.items()}
    counts[quiz_type] = min(total, _HIGHEST_COUNT)
    if counts[quiz_type] > _LEAD * next(iter(counts.values())):
        return {quiz_type: counts.pop(quiz_type), **counts}
    return counts
