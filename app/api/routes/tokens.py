"""Tokens that let a browser or phone call for one user."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Name
from app.service.admin.auth import create_token
from app.service.core import Service
from app.service.schemas import Strict, TimeOut


class TokenRequest(Strict):
    user: Name
    expires_in: int = Field(3600, ge=1, le=86_400, description="Seconds.")


class Token(BaseModel):
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`.")
    user: str
    expires_at: TimeOut


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["users and items"])

    @router.post("/tokens", status_code=201)
    @Needs.APP_KEY
    def issue_token(body: TokenRequest, request: Request) -> Token:
        """A short-lived token that reaches this user's data alone and changes nothing shared."""
        token, expires_us = create_token(service, request.auth, body.user, body.expires_in)
        return Token(token=token, user=body.user, expires_at=expires_us)

    return router
