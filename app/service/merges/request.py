"""Merges and renames, as they are asked for and answered."""

from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field, model_validator

from app.events.fields import FieldError, Name
from app.service.core import Service
from app.service.merges.items import free_item_name, merge_items
from app.service.merges.users import free_user_name, merge_users
from app.service.query.warnings import Warnings
from app.service.schemas import Strict, about


class EarlierName(Strict):
    """Give `user` or `item`."""

    user: Name | None = None
    item: Name | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.user is None) == (self.item is None):
            raise FieldError("user", "give either this or `item`")
        return self


class MergeBody(EarlierName):
    """Give `user` or `item`."""

    into: Name = Field(description="If nothing has this name, the merge is a rename.")

    @model_validator(mode="after")
    def _names_another(self) -> Self:
        if self.into in (self.user, self.item):
            raise FieldError("into", "must be another name")
        return self


@dataclass
class Merged:
    into: Annotated[str, about("The name now, which differs if `into` was itself merged.")]
    events: Annotated[int, about("How many were moved; 0 for a repeat.")]
    warnings: Warnings = field(default_factory=list)


def merge(service: Service, body: MergeBody) -> Merged:
    kind, merge_kind = ("user", merge_users) if body.user else ("item", merge_items)
    name = getattr(body, kind)
    into, moved = merge_kind(service, name, body.into)
    if moved is None:
        return Merged(into, 0, [f"{kind}: nothing was stored under '{name}'"])
    return Merged(into, moved)


def free_name(service: Service, name: EarlierName) -> None:
    if name.user:
        free_user_name(service, name.user)
    elif name.item:
        free_item_name(service, name.item)
