"""A cohort's members, and a page of them."""

from typing import TypeVar

from pydantic import Field

from app.errors import FieldRefusedError, NotFoundError
from app.service.core import Service
from app.service.schemas import Strict
from app.store.users import cohorts

_Member = TypeVar("_Member")

MOST_MEMBERS = 5000


class MemberPage(Strict):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(MOST_MEMBERS, ge=1, le=MOST_MEMBERS)

    def of(self, members: list[_Member]) -> list[_Member]:
        return members[self.offset : self.offset + self.limit]


def members_of(
    service: Service, cohort: str, most: int = MOST_MEMBERS, may_be_empty: bool = False
) -> list[tuple[str, int]]:
    """By name, with their event counts."""
    with service.database.read() as connection:
        sizes = cohorts.members_of(connection, cohort, most + 1)
    if not sizes and not may_be_empty:
        raise NotFoundError("cohort: no user is in it")
    if len(sizes) > most:
        raise FieldRefusedError("cohort", f"must not have over {most:,} users")
    return sizes
