"""A set of items as columns, read from the database only as far as a question needs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.events.fields import split_tags
from app.model.log import Catalog
from app.schedule.deck import Syllabus, tag_column
from app.schedule.policy import Rows
from app.schedule.queue import NO_GROUP
from app.schedule.review_stats import spread_seeds
from app.store import planning
from app.store.planning import Selection

_MOST_LISTED_IDS = 2000
_DENSE_RANGE = 10


@dataclass
class Shelf:
    connection: Connection
    ids: NDArray[np.int64]  # ascending; negative for a name that no item has
    selections: Sequence[Selection]  # which between them cover at least the ids
    unknown_names: Sequence[str] = ()  # of the ids -1, -2 and so on
    _tagged: dict[str, Rows] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Reading a dense range whole beats a join, and does not hang on the planner's statistics.
        if len(self.ids) and np.ptp(self.ids) < _DENSE_RANGE * len(self.ids):
            self.selections = [Selection(between=(int(self.ids[0]), int(self.ids[-1])))]

    @classmethod
    def of_ids(
        cls, connection: Connection, ids: Iterable[int], unknown_names: Sequence[str] = ()
    ) -> Self:
        listed = sorted(ids)
        return cls(connection, np.array(listed, np.int64), [Selection(ids=listed)], unknown_names)

    def locate(self, item_ids: Any) -> tuple[Rows, NDArray[np.bool_]]:
        """The rows of those ids that are here, and which they are."""
        item_ids = np.asarray(item_ids, np.int64)
        here = np.isin(item_ids, self.ids)
        return np.searchsorted(self.ids, item_ids[here]), here

    def part(self, rows: Rows) -> "Shelf":
        """Some rows, in the order of their ids. For a few, far less has to be read."""
        if len(rows) > _MOST_LISTED_IDS:
            return replace(self, ids=np.sort(self.ids[rows]), _tagged={})
        return Shelf.of_ids(self.connection, self.ids[rows].tolist(), self.unknown_names)

    @property
    def names(self) -> NDArray[np.object_]:
        return self._texts[0, :]

    def names_at(self, rows: Rows) -> list[str]:
        part = self.part(rows)
        return list(part.names[part.locate(self.ids[rows])[0]])

    @cached_property
    def first_tags(self) -> list[tuple[str, ...]]:
        return list(map(split_tags, self._texts[1]))

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.ids, cast(Sequence[tuple[str, ...]], _TagsOnDemand(self)))

    @cached_property
    def syllabus(self) -> Syllabus:
        return Syllabus(self.ids, tag_column(self.first_tags), spread_seeds(self.names))

    @cached_property
    def groups(self) -> NDArray[np.int64]:
        ids, names = self._read(planning.group_columns)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        groups, (rows, here) = np.full(len(self.ids), NO_GROUP), self.locate(ids)
        groups[rows] = np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))[here]
        return groups

    def rows_with(self, tags: Collection[str]) -> dict[str, Rows]:
        """For each tag, the items that have it now."""
        if missing := set(tags) - self._tagged.keys():
            found: dict[str, list[int]] = {tag: [] for tag in missing}
            for item_id, tag in zip(*self._read(planning.tag_columns, missing), strict=True):
                found[tag].append(item_id)
            self._tagged |= {tag: self.locate(ids)[0] for tag, ids in found.items()}
        return {tag: self._tagged[tag] for tag in tags}

    def has_any(self, tags: Collection[str]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.ids), bool)
        for rows in self.rows_with(tags).values():
            mask[rows] = True
        return mask

    @cached_property
    def _texts(self) -> NDArray[np.object_]:
        ids, names, tags = self._read(planning.item_columns)
        ids += range(-1, -1 - len(self.unknown_names), -1)
        names += self.unknown_names
        tags += [""] * len(self.unknown_names)
        texts, (rows, here) = np.empty((2, len(self.ids)), object), self.locate(ids)
        texts[:, rows] = np.array([names, tags], object)[:, here]
        return texts

    def _read(self, query: Any, *arguments: Any) -> list[list[Any]]:
        parts = [query(self.connection, selection, *arguments) for selection in self.selections]
        return [list(chain(*columns)) for columns in zip(*parts, strict=True)]


@dataclass(frozen=True)
class _TagsOnDemand:
    """A model asks only for the tags of items that are newer than its fit."""

    shelf: Shelf

    def __getitem__(self, row: int) -> tuple[str, ...]:
        return self.shelf.first_tags[row]
