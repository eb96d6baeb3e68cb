"""Lets whoever runs a long computation pause or stop it, with no clock in the computation."""

from collections.abc import Callable
from contextvars import ContextVar

on_pause: ContextVar[Callable[[], None] | None] = ContextVar("on_pause", default=None)


def may_pause() -> None:
    """Call it about once a millisecond in a long loop. It may wait, or raise."""
    if hook := on_pause.get():
        hook()
