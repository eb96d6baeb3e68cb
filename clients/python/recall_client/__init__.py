"""A client for Recall's HTTP API. The shapes of its answers are in `recall_client.types`."""

from recall_client.clients import AsyncRecall, Recall
from recall_client.errors import (
    AccessError,
    ConflictError,
    InvalidError,
    NotFoundError,
    RecallError,
    UnavailableError,
)
from recall_client.outbox import Flushed, Outbox, Refused

__all__ = [
    "AccessError",
    "AsyncRecall",
    "ConflictError",
    "Flushed",
    "InvalidError",
    "NotFoundError",
    "Outbox",
    "Recall",
    "RecallError",
    "Refused",
    "UnavailableError",
]
