"""Events get their ids before the first attempt, so that a retry cannot store one twice."""

import uuid
from collections.abc import Mapping
from typing import Any


def new_id() -> str:
    return str(uuid.uuid4())


def prepared_event(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """With a timestamp it needs no id: Recall derives one, the same on every run of a script."""
    event = dict(given)
    if event.get("id") is None and event.get("timestamp") is None:
        event["id"] = new_id()
    if isinstance(event.get("result"), bool):  # a number in Python, but not in JSON
        event["result"] = int(event["result"])
    return event


def prepared_batch(batch: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"events": list(map(prepared_event, batch["events"]))}


def prepared_statements(statements: Any) -> list[Mapping[str, Any]]:
    listed = [statements] if isinstance(statements, Mapping) else statements
    return [{**statement, "id": statement.get("id") or new_id()} for statement in listed]
