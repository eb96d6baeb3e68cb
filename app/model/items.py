"""What a model knows about items and tags, and how a catalog is looked up in it."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Records, kernel, width
from app.model.log import Catalog
from app.model.records import ITEM

# Of first-sight log-odds, before any fit: between items with the same tags, and between tags.
ITEM_VARIANCE = 0.5
TAG_VARIANCE = 0.25
_NO_EFFECTS = (0.0,) * (width(ITEM) - 1)


class Items(NamedTuple):
    """A catalog as kernels read it. Item i has tags `tag_keys[tag_start[i]:tag_start[i + 1]]`."""

    effects: Records
    tag_start: NDArray[np.int64]
    tag_keys: NDArray[np.int64]
    skill_keys: NDArray[np.int64] = np.empty(0, np.int64)  # ascending


@lru_cache(maxsize=1 << 16)
def tag_key(name: str) -> int:
    """A stable number for a tag, so that learners gain skill on tags that no fit has seen."""
    digest = blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@lru_cache(maxsize=1 << 16)
def _tag_keys(names: tuple[str, ...]) -> list[int]:
    return sorted({tag_key(name) for name in names})


@lru_cache(maxsize=8)
def _skill_keys(skills: frozenset[str]) -> NDArray[np.int64]:
    return np.sort(np.fromiter(map(tag_key, skills), np.int64, len(skills)))


def distinct_tags(
    tags: Sequence[tuple[str, ...]],
) -> tuple[list[tuple[str, ...]], NDArray[np.int64]]:
    """Items far outnumber their distinct sets of tags, so only those are worked on in Python."""
    rows = {names: row for row, names in enumerate(dict.fromkeys(tags))}
    return list(rows), np.fromiter(map(rows.__getitem__, tags), np.int64, len(tags))


def pack_items(effects: Records, catalog: Catalog) -> Items:
    return _packed(effects, *distinct_tags(catalog.tags), catalog.skills)


def _packed(
    effects: Records, sets: list[tuple[str, ...]], rows: NDArray[np.int64], skills: frozenset[str]
) -> Items:
    keys = list(map(_tag_keys, sets))
    start = np.array([0, *accumulate(map(len, keys))], np.int64)
    flat = np.fromiter(chain.from_iterable(keys), np.int64, start[-1])
    return Items(effects, *_gather(rows, start, flat), _skill_keys(skills))


@dataclass(frozen=True, eq=False)
class ItemTable:
    ids: NDArray[np.int64]  # ascending
    effects: Records
    tag_effects: Mapping[str, tuple[float, ...]]  # the fields of `records.ITEM`
    item_variance: float = ITEM_VARIANCE

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, ITEM), {})

    def look_up(self, catalog: Catalog) -> Items:
        """Known ids have their fitted effects, and others those of their tags."""
        sets, own = distinct_tags(catalog.tags)
        rows, unknown = _find(self.ids, np.ascontiguousarray(catalog.ids, np.int64))
        effects = self.effects.take(rows) if len(self.ids) else np.empty(len(rows), ITEM)
        if len(unknown):
            effects.put(unknown, self._new_items(sets).take(own[unknown]))
        return _packed(effects, sets, own, catalog.skills)

    def one_on_each(self, tags: Sequence[str], skills: frozenset[str]) -> Items:
        """Unknown items with one tag each. A queue asks for all of a learner's skills like this."""
        keys = np.fromiter(map(tag_key, tags), np.int64, len(tags))
        return Items(
            self._new_items(zip(tags)), np.arange(len(tags) + 1), keys, _skill_keys(skills)
        )

    def _new_items(self, tags: Iterable[tuple[str, ...]]) -> Records:
        return np.frombuffer(bytearray().join(map(self._packed_effects, tags)), ITEM)

    @cached_property
    def _packed_effects(self) -> Callable[[tuple[str, ...]], bytes]:
        return lru_cache(1 << 15)(lambda tags: np.array(self._effects_of_new_item(tags)).tobytes())

    def knows(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return _find(self.ids, np.ascontiguousarray(ids, np.int64))[0] >= 0

    def _effects_of_new_item(self, tags: tuple[str, ...]) -> tuple[float, ...]:
        if not tags:
            return (*_NO_EFFECTS, self.item_variance)
        unfitted = (*_NO_EFFECTS, TAG_VARIANCE)
        rows = [self.tag_effects.get(name, unfitted) for name in sorted(set(tags))]
        *means, variance = (sum(column) / len(rows) for column in zip(*rows, strict=True))
        return (*means, self.item_variance + variance / len(rows))

    def to_data(self) -> dict[str, Any]:
        return {
            "ids": _as_text(self.ids, "<i8"),
            "effects": {name: _as_text(self.effects[name], "<f8") for name in ITEM.names or ()},
            "tag_effects": dict(self.tag_effects),
            "item_variance": self.item_variance,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Effects are matched by name, and one that the data lacks is 0."""
        ids = _as_array(data["ids"], "<i8")
        effects, names = np.zeros(len(ids), ITEM), ITEM.names or ()
        for name in data["effects"].keys() & names:
            effects[name] = _as_array(data["effects"][name], "<f8")

        def by_name(row: Sequence[float]) -> tuple[float, ...]:
            stored = dict(zip(data["effects"], row, strict=True))
            return tuple(stored.get(name, 0.0) for name in names)

        return cls(
            ids,
            effects,
            {name: by_name(row) for name, row in data["tag_effects"].items()},
            data["item_variance"],
        )


def _as_text(array: NDArray[Any], dtype: str) -> str:
    """A million numbers in a JSON list would take seconds to read, and stall the process."""
    return b64encode(array.astype(dtype).tobytes()).decode()


def _as_array(stored: str | Sequence[float], dtype: str) -> NDArray[Any]:
    """Format 1 has lists."""
    is_text = isinstance(stored, str)
    return np.array(np.frombuffer(b64decode(str(stored)), dtype) if is_text else stored, dtype)


@kernel
def _find(
    known: NDArray[np.int64], ids: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each id's row in `known`, or -1; and where the unknown are."""
    rows, unknown, count = np.empty_like(ids), np.empty_like(ids), 0
    for position in range(len(ids)):
        low, high = 0, len(known)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if known[middle] < ids[position] else (low, middle)
        rows[position] = low
        if low == len(known) or known[low] != ids[position]:
            rows[position], unknown[count] = -1, position
            count += 1
    return rows, unknown[:count]


@kernel
def _gather(
    rows: NDArray[np.int64], starts: NDArray[np.int64], keys: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Those rows of a ragged table."""
    start = np.zeros(len(rows) + 1, np.int64)
    for position, row in enumerate(rows):
        start[position + 1] = start[position] + starts[row + 1] - starts[row]
    chosen = np.empty(start[-1], np.int64)
    for position, row in enumerate(rows):
        for tag in range(starts[row + 1] - starts[row]):
            chosen[start[position] + tag] = keys[starts[row] + tag]
    return start, chosen
