"""Queries on the items that looked broken at the latest fit."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from app.store.catalog.items import items_by_id
from app.store.engine.sql import insert_rows
from app.store.tables import suspect_items


class Suspect(NamedTuple):
    fault: str
    answers: int
    pass_rate: float
    discrimination: float | None


def replace_suspects(connection: Connection, found: Mapping[int, Suspect]) -> None:
    """The caller holds the shared lock. An item may have been erased or merged during the fit."""
    connection.execute(delete(suspect_items))
    rows = [(item_id, *found[item_id]) for item_id in items_by_id(connection, found)]
    insert_rows(connection, suspect_items, rows)


def find_suspects(connection: Connection, item_ids: Collection[int]) -> dict[int, Suspect]:
    rows = connection.execute(select(suspect_items).where(suspect_items.c.item_id.in_(item_ids)))
    return {item_id: Suspect._make(rest) for item_id, *rest in rows}
