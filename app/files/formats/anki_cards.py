"""What the present state of Anki's cards says that its review log does not."""

from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta, timezone, tzinfo
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from app.cells import counted
from app.events.fields import MAX_TAGS, TAG_SEPARATOR, shortened
from app.files.formats.anki_history import Entry
from app.files.options import Reading

NEW, _REVIEW = 0, 2
_SUSPENDED_QUEUE = -1
_SMALLEST_TIMESTAMP = 1_000_000_000  # a smaller due value counts days from the collection's start
_USUAL_ROLLOVER_HOUR = 4


class Card(NamedTuple):
    note: int
    deck: int
    changed_s: int
    type: int
    queue: int
    due: int
    interval_days: int


class Calendar(NamedTuple):
    started_s: int
    settings: Mapping[str, Any]
    zone_name: str

    def due_s(self, due: int) -> int:
        if due >= _SMALLEST_TIMESTAMP:
            return due
        # Deck exports and the first scheduler have no rollover: days turn as the first one began.
        hour: int | None = self.settings.get("rollover")
        if hour is None:
            return self.started_s + 86_400 * due
        at_start, present = self._zone("creationOffset"), self._zone("localOffset")
        if self.zone_name != "UTC":
            present = ZoneInfo(self.zone_name)
        if not (at_start or present):  # a collection starts at the usual hour, wherever it is made
            return self.started_s + 86_400 * due + 3600 * (hour - _USUAL_ROLLOVER_HOUR)
        day = datetime.fromtimestamp(self.started_s, at_start or present).date() + timedelta(due)
        return int(datetime.combine(day, time(hour % 24), present or at_start).timestamp())

    def _zone(self, setting: str) -> tzinfo | None:
        minutes_west = self.settings.get(setting)
        return None if minutes_west is None else timezone(timedelta(minutes=-minutes_west))


def deck_tags(name: str) -> list[str]:
    """The deck, and then each deck above it."""
    parts = name.replace(TAG_SEPARATOR, "/").split("::")
    above = range(min(len(parts), MAX_TAGS) - 1, 0, -1)
    names = ("::".join(parts[:n]).strip() for n in (len(parts), *above))
    return [shortened(name) for name in names if name]


def card_entries(
    cards: Mapping[int, Card],
    latest_ms: Mapping[int, int],
    learnt: set[int],
    calendar: Calendar,
    first_line: int,
    reading: Reading,
) -> Iterator[Entry]:
    options, unanswered = reading.options, 0
    for number, (card_id, card) in enumerate(cards.items()):
        line = first_line + 3 * number  # a card gives up to three entries
        now_ms = max(1000 * card.changed_s, latest_ms.get(card_id, 0))
        if card.type == NEW and card_id in learnt:  # old versions did not log a reset
            yield Entry(line, card_id, now_ms, action="reset")
        if card.type == _REVIEW and card_id not in latest_ms:
            unanswered += 1
            due_s = calendar.due_s(card.due)
            learnt_ms = min(1000 * (due_s - 86_400 * max(card.interval_days, 1)), now_ms)
            # Anki may move the due date alone, which under a derived id would be a conflict.
            own_id = f"learnt-{card_id}-{learnt_ms}-{due_s}"
            yield Entry(-line, card_id, learnt_ms, action="reschedule", due_s=due_s, id=own_id)
        if card.type != NEW and options.keep_due_dates:
            due_s = calendar.due_s(card.due)
            yield Entry(line + 1, card_id, now_ms, action="reschedule", due_s=due_s)
        if card.queue == _SUSPENDED_QUEUE:
            yield Entry(line + 2, card_id, now_ms, action="suspend")
        elif str(card_id) in options.suspended_items:
            yield Entry(line + 2, card_id, now_ms, action="resume")
    if unanswered and options.for_storing:
        reading.note(
            f"{counted(unanswered, 'review card')} with no answers on record will count as learnt,"
            " with Anki's interval and due date."
        )
