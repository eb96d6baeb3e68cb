"""A tag asked about in place of an item: a question drawn from it, which for a skill is fresh."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import FieldRefusedError
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import explain, recall_at
from app.schedule.memories.memory_table import (
    HALF,
    LONGEST_DAYS,
    STRENGTH_RECALL,
    ItemColumns,
    MemoryTable,
)
from app.service.query.questions import Explanation, Prediction, RecallQuery
from app.service.state.context import QUICK_PAGE, Context

MOST_ITEMS = 50_000
_WAITS_DAYS = np.append(0, np.geomspace(1e-3, LONGEST_DAYS, 100))


class Drawn(NamedTuple):
    """What a question on a tag is drawn from."""

    items: ItemColumns
    quiz_type: str

    @classmethod
    def of(cls, context: Context, tag: str, quiz_type: str | None) -> "Drawn":
        """A tag that has no items has just the one fresh question too."""
        table, items = context.learner.table, ItemColumns.fresh([tag])
        if tag not in table.policies.skills and len((own := context.course([tag])).id):
            items = own
        if len(items.id) > MOST_ITEMS:
            raise FieldRefusedError("tag", f"must not have over {MOST_ITEMS:,} items")
        context.require_time(len(items.id) > QUICK_PAGE)
        return cls(items, quiz_type or context.learner.policy(tag).quiz_type)

    def recall(
        self, table: MemoryTable, times_us: NDArray[np.int64], choices: int | None
    ) -> list[float]:
        """For the learner of this table."""
        curves = table.of_items(self.items).present_curves()
        asked = (np.full(len(curves), at_us) for at_us in times_us)
        return [
            float(recall_at(table.model, curves, each, self.quiz_type, choices or 0).mean())
            for each in asked
        ]


def tag_prediction(context: Context, query: RecallQuery) -> Prediction:
    tag, table, at_us = query.tag or "", context.learner.table, context.at_us
    drawn = Drawn.of(context, tag, query.quiz_type)
    answered = table.items.having([tag]) & table.stats["seen"]
    [recall] = drawn.recall(table, np.array([at_us]), query.choices)
    strength = half_life = 0.0
    if answered.any():
        waits_us = (_WAITS_DAYS * MICROSECONDS_PER_DAY).astype(np.int64)
        fading = drawn.recall(table, table.stats["last_event_us"][answered].max() + waits_us, None)
        levels = [-STRENGTH_RECALL, -HALF]  # negated, since `interp` needs them to ascend
        strength, half_life = np.interp(levels, np.negative(fading), _WAITS_DAYS).tolist()
    version, parts = context.learner.configuration.version, None
    if query.explain:
        if drawn.items.id[0] > 0:
            raise FieldRefusedError("explain", "goes only with an item or a skill")
        curves = table.of_items(drawn.items).present_curves()
        asked = np.array([at_us]), drawn.quiz_type, query.choices or 0
        parts = Explanation(*np.ravel(explain(table.model, curves, *asked)).tolist())
    seen, days = bool(answered.any()), (strength, half_life)
    return Prediction(None, at_us, drawn.quiz_type, recall, *days, seen, version, parts, tag)


def tag_memories(context: Context, tag: str) -> MemoryTable:
    """What falls due for a tag: the skill itself, or else the cards and skills that have it."""
    table = context.with_skills()
    wanted = table.items.having([tag]) & context.syllabus().wants(table.items)
    return table.take(np.flatnonzero(wanted & ~table.stats["is_question"]))


def recall_over_time(
    context: Context, drawn: Drawn, times_us: NDArray[np.int64], choices: int | None
) -> Iterator[float]:
    """At each of these times, which ascend, from the events at or before it."""
    if not context.learner.is_after(int(times_us[0])):
        yield from drawn.recall(context.learner.table, times_us, choices)
        return
    pending, done = context.history(int(times_us[0])), 0
    ends = pending.columns.events.time_us.searchsorted(times_us, side="right")
    for end in np.unique(ends).tolist():
        pending = pending._replace(learners=pending.take(slice(done, end)).applied([0]))
        yield from drawn.recall(pending.learners[0].table, times_us[ends == end], choices)
        done = end
