"""How each item in a queue should be asked."""

from collections.abc import Collection

import numpy as np

from app.events.event import STUDY
from app.model.kernels.compiled import Floats
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.rules import Mask
from app.schedule.queue.pace import Pace

_COMFORTABLE_RECALL = 0.75


def suggested_quiz_types(
    table: MemoryTable,
    curves: Floats,
    at_us: int,
    listed: Collection[str],
    pace: Pace,
    taught: Mask,
) -> list[str]:
    """Study for what is to be `taught`, if the app can show that. Otherwise the hardest test that
    is likely to be passed, or else the easiest. With none `listed`, the app has those in use.
    """
    shared = set(listed) - {STUDY} or set(listed) or pace.quiz_types
    own = [] if listed else table.quiz_types()
    if not shared and table.policies.own_quiz_types:  # untested yet, so go by what the app uses
        usual, assumed = table.policies.service.quiz_type, table.learners[0].quiz_type
        own = [usual if aim == assumed else aim for aim in own]
    names = sorted({*shared, *own})
    tests = names * len(table)
    if len(names) > 1:
        allowed = [[name in shared or name == aim for aim in own] or [True] for name in names]
        recall = np.where(allowed, [table.recall(curves, at_us, name) for name in names], -1)
        comfortable = recall >= _COMFORTABLE_RECALL
        hardest = np.where(comfortable, recall, np.inf).argmin(axis=0)
        tests = [names[n] for n in np.where(comfortable.any(axis=0), hardest, recall.argmax(0))]
    if listed and STUDY not in listed:
        return tests
    return [
        STUDY if is_taught else test for test, is_taught in zip(tests, taught.tolist(), strict=True)
    ]
