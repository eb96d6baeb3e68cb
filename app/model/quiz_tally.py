"""A learner's usual quiz type, from their own reviews alone. Their due times aim at it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from app.model.log import Kind, Log

QuizTally = tuple[tuple[str, int], ...]
"""Quiz types with their recent counts, the usual one first; empty before any review."""

_MOST_TYPES = 8
# Past this count, a type's reviews take from the others' counts, so that old habits fade.
_HIGHEST_COUNT = 300
# A change of type moves every due time, so a narrow lead is not enough.
_LEAD = 1.5


def advance_tallies(log: Log, tallies: Sequence[QuizTally]) -> list[QuizTally]:
    """Each learner's tally after the log. It is the same however a history is cut into batches."""
    reviews = log.events.kind == Kind.REVIEW
    keys = (log.events.learner.astype(np.int64) << 32 | log.events.quiz)[reviews]
    tallies = list(tallies)
    for key, run in groupby(keys.tolist()):
        learner, quiz = divmod(key, 1 << 32)
        tallies[learner] = _counted(tallies[learner], log.quiz_types[quiz], len([*run]))
    return tallies


def usual_quiz_type(tally: QuizTally, otherwise: str) -> str:
    return tally[0][0] if tally else otherwise


def usual_quiz_types(log: Log, otherwise: str) -> list[str]:
    """By learner. `otherwise` is for those with no review."""
    tallies = advance_tallies(log, [()] * log.learner_count)
    return [usual_quiz_type(tally, otherwise) for tally in tallies]


@lru_cache(maxsize=4096)
def _counted(tally: QuizTally, quiz_type: str, reviews: int) -> QuizTally:
    counts = dict(tally)
    if quiz_type not in counts and len(counts) == _MOST_TYPES:
        del counts[min(sorted(list(counts)[1:]), key=counts.__getitem__)]
    total = counts.get(quiz_type, 0) + reviews
    if (excess := total - _HIGHEST_COUNT) > 0:
        counts = {name: max(count - excess, 0) for name, count in counts.items()}
    counts[quiz_type] = min(total, _HIGHEST_COUNT)
    if counts[quiz_type] > _LEAD * next(iter(counts.values())):
        counts = {quiz_type: counts.pop(quiz_type), **counts}
    return tuple(counts.items())
