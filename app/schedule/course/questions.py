"""Each skill's questions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.model.log import Catalog
from app.model.model import Model
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.memories.skill_stats import skill_id
from app.schedule.policies.rules import Rows

Ids = NDArray[np.int64]
# One tag of one question. Easiness is in log-odds, beside the skill's other questions.
USE = np.dtype([("item_id", "i8"), ("tag_id", "i8"), ("is_skill", "i8"), ("easiness", "f8")])


def most_questions(skill_count: int) -> int:
    """For each skill, its oldest. Apps that make questions up would otherwise fill the memory."""
    return min(max(300_000 // max(skill_count, 1), 100), 2000)


@dataclass(frozen=True, eq=False)
class Pool:
    """One skill's questions, by id."""

    items: ItemColumns
    _uses: dict[Model, bytes] = field(default_factory=dict)

    @cached_property
    def first(self) -> tuple[float, tuple[str, ...], frozenset[str]]:
        """The place and the tags of the question that introduces it, and the tags of them all."""
        if not len(self.items.id):
            return np.inf, (), frozenset()
        row = int(self.items.places.argmin())
        every = frozenset[str]().union(*set(self.items.tags))
        return self.items.places[row], self.items.tags[row], every

    def uses(self, model: Model, skills: frozenset[str]) -> bytes:
        if (kept := self._uses.get(model)) is None:
            ids, tags = self.items.id, self.items.tags.tolist()
            easiness = model.items.look_up(Catalog(ids, tags)).effects["first_sight"]
            rows = zip(
                ids.tolist(), tags, easiness - easiness.sum() / max(len(ids), 1), strict=True
            )
            uses = [(n, skill_id(t), t in skills, easy) for n, own, easy in rows for t in own]
            self._uses.clear()
            kept = self._uses[model] = np.array(uses, USE).tobytes()
        return kept


@dataclass(frozen=True, eq=False)
class QuestionBank:
    pools: Mapping[str, Pool]
    # A row for each, by id. Its tags are its own name, and its questions' tags that are no skills.
    skills: ItemColumns

    @classmethod
    def of(cls, labels: Mapping[str, str | None], questions: ItemColumns) -> "QuestionBank":
        """`labels` has every skill."""
        empty, names = Pool(ItemColumns.of([])), sorted(labels, key=skill_id)
        rows = [(skill_id(n), n, (n,), None, labels[n], False, np.inf) for n in names]
        return cls(dict.fromkeys(names, empty), ItemColumns.of(rows)).with_questions(questions)

    def with_questions(self, questions: ItemColumns) -> "QuestionBank":
        """They are newer than any here. `skills` stays the same object if it can."""
        added, most = dict[str, list[int]](), most_questions(len(self.pools))
        for row, tags in enumerate(questions.tags):
            for tag in self.pools.keys() & tags:
                added.setdefault(tag, []).append(row)
        pools, changed = dict(self.pools), []
        for tag, rows in added.items():
            if (room := most - len((old := pools[tag]).items.id)) > 0:
                pools[tag] = Pool(
                    ItemColumns.joined([old.items, questions.take(np.array(rows[:room]))])
                )
                if pools[tag].first != old.first:
                    changed.append(tag)
        if not changed:
            return replace(self, pools=pools)
        tags, position = self.skills.tags.copy(), self.skills.position.copy()
        for tag, row in zip(changed, self.rows_of(changed), strict=True):
            position[row], _, every = pools[tag].first
            tags[row] = (tag, *sorted(name for name in every if name not in pools))
        return QuestionBank(pools, self.skills._replace(tags=tags, position=position))

    def rows_of(self, skills: Iterable[str]) -> Rows:
        return self.skills.id.searchsorted(np.fromiter(map(skill_id, skills), np.int64))
