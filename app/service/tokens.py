"""The users' tokens that the present work is being done for."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from sqlalchemy import Connection

from app.errors import UnknownCallerError
from app.events.times import now_us
from app.store.users.keys import is_live_token


class Token(NamedTuple):
    user: str
    digest: bytes


tokens_in_use: ContextVar[Sequence[Token]] = ContextVar("tokens_in_use", default=())
"""Several, where requests share a transaction. None for a key or a command."""


def require_live_tokens(connection: Connection) -> None:
    """Under the users' locks: since its request came in, a token's user may have been erased."""
    if not all(is_live_token(connection, *token, now_us()) for token in {*tokens_in_use.get()}):
        raise UnknownCallerError


def own_tags(profile: Mapping[str, Any]) -> set[str]:
    """A token can answer any item, so it sees only these tags, and only their items' labels."""
    return {*profile.get("enrolled_tags", ()), *profile.get("left_tags", ())}
