"""Finding the events that were sent under both of two names that are being merged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from app.events.event import CONTENT
from app.service.ingest.event_ids import may_be_derived
from app.store.log.events import Logged

_content = attrgetter(*CONTENT)


def copies(kept: Sequence[Logged], moved: Sequence[Logged]) -> Iterator[tuple[Logged, Logged]]:
    """Each moved event that is a kept one, with that one."""

    def identity(row: Logged) -> tuple[object, ...]:
        return None if may_be_derived(row.event) else row.event.id, _content(row.event)

    alike = defaultdict(list)
    for row in kept:
        alike[identity(row)].append(row)
    for row in moved:
        twins = alike[identity(row)]
        # Two that came in one request with no ids were meant as two.
        if twins and (twins[0].event.id == row.event.id or twins[0].received_us != row.received_us):
            yield row, twins.pop(0)
