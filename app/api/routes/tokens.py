"""Tokens that let a browser or phone call for one user, or for a teacher."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, model_validator

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import FieldError, Name, Tag
from app.service.admin import auth
from app.service.core import Service
from app.service.schemas import Strict, TimeOut

_DAY = 86_400


class TokenRequest(Strict):
    """Give `user` or, for a teacher, `cohorts`."""

    user: Name | None = None
    cohorts: list[Name] = Field([], max_length=100)
    tags: list[Tag] = Field([], max_length=1000, description="A teacher may set only these.")
    expires_in: int = Field(3600, ge=1, le=366 * _DAY, description="Seconds; a day for a user.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.user) == bool(self.cohorts) or (self.user and self.tags):
            raise FieldError("user", "give either this, or `cohorts` with any `tags`")
        if self.user and self.expires_in > _DAY:
            raise FieldError("expires_in", f"must be at most {_DAY:,} for a user")
        return self


class Token(BaseModel):
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`.")
    user: str | None
    expires_at: TimeOut
    dashboard_url: str | None = Field(description="For a teacher: it opens their classes.")


class TeachersQuery(Strict):
    cohort: Name


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["users and items"])

    @router.post("/tokens", status_code=201)
    @Needs.APP_KEY
    def issue_token(body: TokenRequest, request: Request) -> Token:
        """A user's reaches their data alone. A teacher's reads cohorts and sets them work."""
        holder = body.user or auth.Teacher(body.cohorts, body.tags)
        token, expires_us = auth.create_token(service, request.auth, holder, body.expires_in)
        link = None if body.user else f"{request.base_url}dashboard/#key={token}"
        return Token(token=token, user=body.user, expires_at=expires_us, dashboard_url=link)

    @router.delete("/tokens", status_code=204)
    @Needs.APP_KEY
    def withdraw_tokens(query: Annotated[TeachersQuery, Query()]) -> None:
        """Void every teacher's token that names this cohort."""
        auth.withdraw_tokens(service, query.cohort)

    return router
