"""Event ids across a merge: none is lost, and an event that is sent again adds nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import count
from operator import attrgetter
from typing import Any

from app.events.event import CONTENT, derived_id

_content = attrgetter(*(field for field in CONTENT if field != "item"))

BORROWED = ""
"""No user's name. An alias under it marks an id that was chosen for another user's history."""


def id_under(user: str, event_id: str) -> str:
    """What stands for an id that was sent under a user's earlier name."""
    digest = blake2b(f"{user}\0{event_id}".encode(), digest_size=8).hexdigest()
    return f"{event_id[:200]}~{digest}"


class MergedIds:
    """One user's stored events by id, with the other ids that they answer to."""

    def __init__(self, rows: Sequence[Any], aliases: Mapping[str, str]) -> None:
        self.rows, self.aliases = {row.id: row for row in rows}, dict(aliases)

    def find(self, event_id: str) -> Any:
        return self.rows.get(self.aliases.get(event_id, event_id))

    def is_free(self, event_id: str) -> bool:
        return event_id not in self.rows and event_id not in self.aliases

    def take_in(self, other: "MergedIds") -> list[Any]:
        """Another user's events, as they are to be added. One that both have stays once."""
        added, new_id = [], {}
        for row in other.rows.values():
            own, new_id[row.id] = self.find(row.id), row.id
            if own and (own.item_id, _content(own)) == (row.item_id, _content(row)):
                new_id[row.id] = own.id
                self.rows[own.id] = own._replace(undone=own.undone or row.undone)
                continue
            while own and not (self.is_free(new_id[row.id]) and other.is_free(new_id[row.id])):
                new_id[row.id] = id_under(row.user_name, new_id[row.id])
            added.append(row._replace(id=new_id[row.id]))
        self.rows |= {row.id: row for row in added}
        sent_as = {id_under(row.user_name, row.id): row.id for row in other.rows.values()}
        for alias, event_id in (sent_as | other.aliases).items():
            if self.is_free(alias):
                self.aliases[alias] = new_id[event_id]
        self.aliases |= {
            id_under(BORROWED, row.id): row.id for row in added if row.id in other.rows
        }
        return added

    def derive_again(self, moved: Sequence[Any], **names: str) -> list[Any]:
        """Let events whose ids came from their names answer to those of a new `user` or `item` too.

        Returns those that another request had already brought under the new name.
        """
        known, copies = defaultdict[str, set[str]](set), []
        for alias, event_id in self.aliases.items():
            known[event_id].add(alias)
        timed = [row for row in moved if row.item is not None]
        alike = Counter(_fields(row) for row in timed)
        for row in timed:
            ids, old, new = known[row.id] | {row.id}, _fields(row), _fields(row, **names)
            nth = next((n for n in range(alike[old]) if derived_id(*old, n) in ids), None)
            if nth is None or derived_id(*new, nth) in ids:
                continue
            own = self.find(derived_id(*new, nth))
            if own and _content(own) == _content(row) and own.received_us != row.received_us:
                copies.append(row)
            else:
                free = filter(self.is_free, (derived_id(*new, n) for n in count(nth)))
                self.aliases[next(free)] = row.id
        return copies


def _fields(
    row: Any, user: str | None = None, item: str | None = None
) -> tuple[str, str, int, str, str | None]:
    return user or row.user_name, item or row.item, row.time_us, row.quiz_type, row.action
