"""A learner's state as one value: a checksum, a header in JSON, and the arrays that it lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import attrgetter
from zlib import crc32

import numpy as np
from pydantic_core import from_json, to_json

from app.model.replay import MEMORY_SIZE
from app.schedule.intervals.due import set_due_times
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.memories.review_stats import REVIEW_STATS
from app.schedule.policies.rules import Learner
from app.schedule.queue.pace import ANSWER, Pace
from app.service.state.learner import LoadedLearner
from app.store.catalog.items import Item
from app.store.derived.snapshots import Snapshot

_SET_BY_USER = ("settings", "days", "assigned")
_FROM_EVENTS = [name for name in Learner._fields if name not in _SET_BY_USER]
_WORD = 8  # arrays start on a multiple of it, so that they can be used where they lie


def to_snapshot(learner: LoadedLearner) -> Snapshot:
    table = learner.table
    fields = {name: getattr(table.learners[0], name) for name in _FROM_EVENTS}
    binary = {name: fields.pop(name) for name in _FROM_EVENTS if isinstance(fields[name], bytes)}
    arrays = table.items.id, table.states, table.stats, learner.pace.answers
    parts = [*(np.frombuffer(array, np.uint8).data for array in arrays), *binary.values()]
    header = {
        "sizes": list(map(len, parts)),
        "binary": list(binary),
        "fields": fields,
        "types_ago": sorted(learner.pace.types_ago.items()),
        "catalog_revision": learner.catalog_revision,
        "names": _names_key(table.items),
        "policies": _policies_key(learner),
        "assigned": sorted(learner.assigned),
    }
    text = to_json(header)
    body = b"".join(
        piece
        for part in (len(text).to_bytes(_WORD), text, *parts)
        for piece in (part, bytes(-len(part) % _WORD))
    )
    user, state = learner.user, _checksum(body) + body
    key = learner.configuration.state_key
    return Snapshot(user.name, key, user.generation, learner.event_count, state)


def restored(
    blank: LoadedLearner, snapshot: Snapshot, items_of: Callable[[Sequence[int]], list[Item] | None]
) -> LoadedLearner | None:
    """None if it is damaged, or if one of its items has been merged or renamed.

    If only its due times are out of date they are set again, and it counts as not saved.
    """
    data = memoryview(bytearray(snapshot.state))[_WORD:]
    if len(data) % _WORD or not data or _checksum(data) != snapshot.state[:_WORD]:
        return None
    size = int.from_bytes(data[:_WORD])
    header = from_json(bytes(data[_WORD : _WORD + size]))
    if header["assigned"] != sorted(blank.assigned):  # which decides what suspensions hold
        return None
    sizes = header["sizes"]
    starts = accumulate((n + -n % _WORD for n in (size, *sizes)), initial=_WORD)
    ids, states, stats, answers, *binary = (
        data[start : start + n] for (_, start), n in zip(pairwise(starts), sizes, strict=False)
    )
    if (items := items_of(np.frombuffer(ids, np.int64).tolist())) is None:
        return None
    fields = header["fields"] | dict(zip(header["binary"], map(bytes, binary), strict=True))
    fields["quiz_tally"] = tuple(map(tuple, fields["quiz_tally"]))
    table = replace(
        blank.table,
        learners=[blank.table.learners[0]._replace(**fields)],
        owner=np.zeros(len(items), np.intp),
        items=ItemColumns.of(items),
        states=np.frombuffer(states, np.float64).reshape(-1, MEMORY_SIZE),
        stats=np.frombuffer(stats, REVIEW_STATS),
        known_rules=None,
    )
    has_new_items = max(map(attrgetter("revision"), items), default=0) > header["catalog_revision"]
    if has_new_items and header["names"] != _names_key(table.items):
        return None
    if is_outdated := has_new_items or header["policies"] != _policies_key(blank):
        set_due_times(table.model, table.rules, table.states, table.stats)
    return blank._replace(
        table=table,
        pace=Pace(np.frombuffer(answers, ANSWER), dict(header["types_ago"])),
        event_count=snapshot.event_count,
        saved_count=0 if is_outdated else snapshot.event_count,
    )


def _checksum(body: bytes | memoryview) -> bytes:
    return int(~np.frombuffer(body, np.uint64).sum()).to_bytes(_WORD)


def _names_key(items: ItemColumns) -> int:
    """An interval's fuzz comes from its item's name, and its tags say what it practises."""
    return crc32("\0".join([*items.name.tolist(), *map("|".join, items.tags.tolist())]).encode())


def _policies_key(learner: LoadedLearner) -> str:
    own = [getattr(learner.table.learners[0], name) for name in _SET_BY_USER]
    return f"{learner.configuration.number} {own}"
