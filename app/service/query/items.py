"""Items: their difficulties and their settings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from app.errors import NotFoundError
from app.events.fields import Name, Tags
from app.model.log import Catalog
from app.model.summaries import difficulty
from app.service.core import Service
from app.service.schemas import MAX_BATCH, Estimate, Strict
from app.store.catalog import items
from app.store.catalog.suspects import find_suspects


class ItemChanges(Strict):
    """Fields that are left out stay as they are; null clears one."""

    tags: Tags | None = Field(None, description="Predictions follow with the next fit.")
    group: Name | None = None
    label: Name | None = Field(None, description="For people to read.")
    retired: bool | None = Field(None, description="Leaves every queue; its history stays.")
    position: float | None = Field(
        None, description="Its place among new items. Default: the order in which keys named them."
    )


class NamedItemChanges(ItemChanges):
    item: Name


class ItemBatch(Strict):
    items: list[NamedItemChanges] = Field(max_length=MAX_BATCH)


@dataclass
class ItemsChanged:
    items: int


@dataclass
class Suspicion:
    """Why an item looked broken at the latest fit."""

    fault: str
    answers: int
    pass_rate: float
    discrimination: float | None


@dataclass
class Item:
    item: str
    difficulty: Estimate
    tags: list[str]
    group: str | None
    label: str | None
    retired: bool
    position: float
    suspect: Suspicion | None
    model_version: int


def suspicions(connection: Connection, item_ids: Collection[int]) -> dict[int, Suspicion]:
    found = find_suspects(connection, item_ids)
    return {item_id: Suspicion(*row) for item_id, row in found.items()}


def describe_item(service: Service, name: str) -> Item:
    with service.database.read() as connection:
        item = items.find_items(connection, [name]).get(name)
        if item is None:
            raise NotFoundError("there is no such item")
        suspects = suspicions(connection, [item.id])
    configuration = service.configuration()
    [estimate] = difficulty(configuration.model, Catalog(np.array([item.id]), [item.tags]))
    position = item.id if item.position is None else item.position
    settings = [*item.tags], item.group, item.label, item.retired, position, suspects.get(item.id)
    return Item(item.name, Estimate(*estimate), *settings, configuration.version)


def change_items(
    service: Service, changes: Mapping[str, items.ItemSettings], *, listed: bool = True
) -> None:
    """Every change to an item's tags or group comes through here."""
    with service.writing_shared() as connection:
        items.change_items(connection, changes, listed=listed)
