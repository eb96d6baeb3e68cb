"""What `import --dry-run` shows of a file, so that a person can see whether it was understood."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from app.cli.common import printable, table
from app.events.event import DEFAULT_QUIZ_TYPE, result_of
from app.events.fields import GRADES
from app.events.times import format_time

_EVENTS_SHOWN, _ITEMS_SHOWN = 6, 20


class Preview:
    def __init__(self) -> None:
        self._events: list[dict[str, Any]] = []
        self._items: dict[str, None] = {}

    def add(self, rows: pl.DataFrame) -> None:
        self.add_items(rows["item"].drop_nulls().unique(maintain_order=True))
        for row in rows.drop_nulls("item").head(_EVENTS_SHOWN - len(self._events)).to_dicts():
            self._events.append(
                {
                    "user": row["user"],
                    "item": row["item"],
                    "timestamp": format_time(row["time_us"]),
                    "kind": row["action"] or row["quiz_type"] or DEFAULT_QUIZ_TYPE,
                    "result": result_of(row["result"], row["grade"]),
                    "grade": row["grade"] and GRADES[row["grade"] - 1],
                }
            )

    def add_items(self, names: Iterable[str]) -> None:
        self._items |= dict.fromkeys(names)

    def as_json(self) -> dict[str, Any]:
        items = list(self._items)
        return {
            "first_events": self._events,
            "item_count": len(items),
            "items": items[:_ITEMS_SHOWN],
        }

    def as_text(self) -> str:
        shown = [printable(name) for name in list(self._items)[:_ITEMS_SHOWN]]
        more = len(self._items) - len(shown)
        lines = [f"Items found: {len(self._items):,}", *(f"  {name}" for name in shown)]
        lines += [f"  and {more:,} more"] if more else []
        if self._events:
            rows = [list(event.values()) for event in self._events]
            lines = ["The first events:", table(list(self._events[0]), rows), "", *lines]
        return "\n".join(lines)
