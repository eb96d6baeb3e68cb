"""Moving users to the current edition and state format, with no more work than that needs."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from app.errors import StaleStateError
from app.schedule.policies.policy import Overrides, on_due_times
from app.service.core import Service, current
from app.service.ingest.state import rebuild, reschedule
from app.store import models
from app.store.models import EditionRow
from app.store.tags import items_under
from app.store.users import lock_users

_MOST_ITEMS_LISTED = 100

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def bring_up_to_date(
    service: Service, names: Collection[str], patience_ms: int | None = None
) -> list[str]:
    """Move those who are behind to the current edition and state format. Returns their names.

    With a patience of 0, those whom another transaction holds are passed over.
    """
    with service.database.write(patience_ms=patience_ms) as connection:
        locked, now = lock_users(connection, names, wait=patience_ms != 0), current(connection)
        behind = [user for user in locked if (user.edition, user.state_format) != now]
        latest, replayed = models.read_edition(connection, now.edition), []
        for number in {user.edition for user in behind}:
            old = models.read_edition(connection, number)
            own = [user._replace(edition=now.edition) for user in behind if user.edition == number]
            kept = [user for user in own if user.state_format == now.state_format]
            if old.model_version != latest.model_version:
                kept = []
            replayed += [user for user in own if user not in kept]
            if kept:
                reschedule(service, connection, kept, _items_affected(connection, old, latest))
        rebuild(service, connection, replayed)
    return [user.name for user in behind]


def _items_affected(connection: Connection, old: EditionRow, new: EditionRow) -> list[int] | None:
    """Those whose due times may differ between two editions of one model. None if any may."""
    if on_due_times(old.policy) != on_due_times(new.policy):
        return None

    def effect(edition: EditionRow, tag: str) -> Overrides | None:
        """A tag with any policy at all competes with an item's other tags."""
        settings = edition.tag_policies.get(tag)
        return on_due_times(settings) if settings else None

    tags = [
        tag
        for tag in {*old.tag_policies, *new.tag_policies}
        if effect(old, tag) != effect(new, tag)
    ]
    found = items_under(connection, tags, old.number, _MOST_ITEMS_LISTED + 1)
    return found if len(found) <= _MOST_ITEMS_LISTED else None


def rebuilding_stale(
    read: Callable[Concatenate[Service, _Arguments], _Result],
) -> Callable[Concatenate[Service, _Arguments], _Result]:
    """After an upgrade, a read does not wait for the worker to reach its users."""

    @wraps(read)
    def on_current_state(
        service: Service, /, *arguments: _Arguments.args, **options: _Arguments.kwargs
    ) -> _Result:
        while True:
            try:
                return read(service, *arguments, **options)
            except StaleStateError as error:
                bring_up_to_date(service, error.users)

    return on_current_state
