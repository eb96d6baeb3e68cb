"""Which question to ask on a skill."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.model.kernels.compiled import Floats, Records, inner, kernel
from app.model.predict import scheduled_curves
from app.schedule.course.questions import USE, Ids, QuestionBank
from app.schedule.course.study import Study
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.review_stats import ReviewStats, scatter
from app.schedule.memories.skill_stats import skill_id
from app.schedule.policies.rules import Rows

_FITTING_LOG_ODDS = 1.1  # three answers in four are right
# In log-odds of fit: for keeping a learnt skill in use, twice that if it is due, and for variety.
_ALSO_PRACTISES, _MOST_ALSO, _VARIETY = 0.75, 3.0, 0.25


@dataclass
class Asking:
    """One learner's choice of questions. It gives none twice while there is another."""

    bank: QuestionBank
    syllabus: Syllabus
    memories: MemoryTable  # by item id
    tags: Collection[str]  # a question should have one of these, or else be in the course
    seed: int
    at_random: bool = False  # among the unseen, with no regard to fit
    given: list[int] = field(default_factory=list)

    def items(self, study: Study, rows: Rows, now_us: int) -> ItemColumns:
        """Those of these rows, with a question in place of each skill that has any."""
        table, items = study.table, study.table.items.take(rows)
        if not len(asked := np.flatnonzero(items.id < 0)):
            return items
        model, skills, names = table.model, table.policies.skills, items.name[asked].tolist()
        pools = [self.bank.pools[name] for name in names]
        uses = [pool.uses(model, skills) for pool in pools]
        own = table.take(rows[asked])  # a skill that is not yet begun has an even chance
        chances = own.recall(scheduled_curves(own.states), now_us)
        learnt = np.flatnonzero(
            table.stats["is_skill"] & table.stats["seen"] & ~table.stats["missed"]
        )
        gains = _ALSO_PRACTISES * (1 + (table.stats["due_us"][learnt] <= now_us))
        wanted = np.sort([*map(skill_id, self.tags)]) if self.tags else self.syllabus.taken_in_ids
        chosen = _choose(
            np.frombuffer(b"".join(uses), USE),
            np.cumsum([0, *map(len, uses)]) // USE.itemsize,
            (items.id[asked], np.log(chances / (1 - chances))),
            (table.items.id[learnt], gains),
            (wanted, self.syllabus.tag_ids[study.locks.locked]),
            (self.memories.items.id, self.memories.stats),
            np.array(self.given, np.int64),
            self.seed,
            1e9 if self.at_random else _VARIETY,
        )
        for row, pool, (place, item_id) in zip(asked.tolist(), pools, chosen.tolist(), strict=True):
            if place >= 0:
                self.given.append(item_id)
                for column, source in zip(items, pool.items, strict=True):
                    column[row] = source[place]
        return items


def item_and_skill(units: ItemColumns, asked: ItemColumns) -> tuple[list[Any], list[Any]]:
    """The names to tell of cards or skills, and of what is `asked` for them. None for no such."""
    none: Any = None
    items, skills = (
        np.where(asked.id > 0, asked.name, none),
        np.where(units.id < 0, units.name, none),
    )
    return items.tolist(), skills.tolist()


@inner
def _find(ids: Ids, wanted: int) -> int:
    low, high = 0, len(ids)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ids[middle] < wanted else (low, middle)
    return low if low < len(ids) and ids[low] == wanted else -1


@kernel
def _choose(
    uses: Records,
    starts: Ids,
    asked: tuple[Ids, Floats],
    learnt: tuple[Ids, Floats],
    tags: tuple[Ids, Ids],
    memories: tuple[Ids, ReviewStats],
    given: Ids,
    seed: int,
    variety: float,
) -> Ids:
    """For each skill, the row in its pool and the id of the question with the least against it."""
    chosen = np.full((len(starts) - 1, 2), -1)
    for n in range(len(chosen)):
        use, row, least = starts[n], 0, (2, 0, 0, 0, 0, 0.0)
        while use < starts[n + 1]:
            item_id, misfit = (
                uses[use].item_id,
                abs(uses[use].easiness + asked[1][n] - _FITTING_LOG_ODDS),
            )
            is_unwanted, locks, unlearnt, gain = 1, 0, 0, 0.0
            while use < starts[n + 1] and uses[use].item_id == item_id:
                tag_id, other = uses[use].tag_id, _find(learnt[0], uses[use].tag_id)
                is_unwanted &= _find(tags[0], tag_id) < 0
                locks += _find(tags[1], tag_id) >= 0
                if uses[use].is_skill and tag_id != asked[0][n]:
                    unlearnt += other < 0
                    gain += learnt[1][other] if other >= 0 else 0.0
                use += 1
            seen_us, held = -(2**62), _find(memories[0], item_id)
            if held >= 0:
                seen_us = max(memories[1][held].last_event_us, memories[1][held].created_us)
            misfit += variety * scatter(seed, item_id) - min(gain, _MOST_ALSO)
            against = is_unwanted, locks, unlearnt, 0, seen_us, misfit
            if against < least and not (held >= 0 and memories[1][held].suspended):
                times = (given == item_id).sum() + (chosen[:n, 1] == item_id).sum()
                against = is_unwanted, locks, unlearnt, times, seen_us, misfit
                if against < least:
                    least, chosen[n, 0], chosen[n, 1] = against, row, item_id
            row += 1
    return chosen
