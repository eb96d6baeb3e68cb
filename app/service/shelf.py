"""A set of items as columns, read from the database only as far as a question needs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.events.fields import split_tags
from app.model.log import Catalog
from app.schedule.deck import Syllabus, tag_column
from app.schedule.policy import Rows
from app.schedule.queue import NO_GROUP
from app.schedule.standing import spread_seeds
from app.store import planning
from app.store.planning import Selection


@dataclass
class Shelf:
    connection: Connection
    ids: NDArray[np.int64]  # ascending; negative for a name that no item has
    selections: Sequence[Selection]  # which between them cover the ids
    _tagged: dict[str, Rows] = field(default_factory=dict)

    @classmethod
    def described(
        cls, connection: Connection, selection: Selection, limit: int, unknown: Sequence[str] = ()
    ) -> Self:
        """Up to `limit` items, and as many new ones as there are `unknown` names."""
        ids, names, tags = planning.item_columns(connection, selection, limit)
        ids += range(-len(unknown), 0)
        shelf = cls(connection, np.sort(np.array(ids, np.int64)), [selection])
        shelf._texts = shelf._in_order(ids, [*names, *unknown], tags + [""] * len(unknown))
        return shelf

    def locate(self, item_ids: Any) -> tuple[Rows, NDArray[np.bool_]]:
        """The rows of those ids that are here, and which they are."""
        item_ids = np.asarray(item_ids, np.int64)
        here = np.isin(item_ids, self.ids)
        return np.searchsorted(self.ids, item_ids[here]), here

    def part(self, rows: Rows) -> "Shelf":
        ids = np.sort(self.ids[rows])
        return Shelf(self.connection, ids, [Selection(ids=ids.tolist())])

    @property
    def names(self) -> NDArray[np.object_]:
        return self._texts[0, :]

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.ids, list(map(split_tags, self._texts[1])))

    @cached_property
    def syllabus(self) -> Syllabus:
        return Syllabus(self.ids, tag_column(self.catalog.tags), spread_seeds(self.names))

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
        return self._in_order(*self._read(planning.item_columns, None))

    def _in_order(self, ids: list[int], names: list[str], tags: list[str]) -> NDArray[np.object_]:
        texts, (rows, here) = np.empty((2, len(self.ids)), object), self.locate(ids)
        texts[:, rows] = np.array([names, tags], object)[:, here]
        return texts

    def _read(self, query: Any, *arguments: Any) -> list[list[Any]]:
        parts = [query(self.connection, selection, *arguments) for selection in self.selections]
        return [sum(columns, []) for columns in zip(*parts, strict=True)]  # noqa: RUF017
