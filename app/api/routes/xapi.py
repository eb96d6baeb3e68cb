"""The writing half of an xAPI Statement resource, for record stores to forward to."""

from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, BeforeValidator, Field

from app.api.access import Needs
from app.api.problems import XAPI_PATH
from app.api.routing import new_router
from app.errors import InvalidInputError
from app.events.xapi import VERSIONS, Statement
from app.service.core import Service
from app.service.ingest.xapi import record_statements
from app.service.schemas import MAX_BATCH


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


_Statements = Annotated[
    list[Statement],
    Field(max_length=MAX_BATCH),
    BeforeValidator(_as_list, json_schema_input_type=list[Statement] | Statement),
]


class About(BaseModel):
    version: list[str]


def routes(service: Service) -> APIRouter:
    router = new_router(prefix=XAPI_PATH, tags=["xAPI"])

    @router.get("/about")
    @Needs.NOTHING
    def get_xapi_about() -> About:
        """The versions of xAPI that are understood. Clients ask before they send."""
        return About(version=list(VERSIONS))

    @router.post("/statements")
    @Needs.APP_KEY
    def post_statements(statements: Annotated[_Statements, Body()]) -> list[UUID]:
        """Take one statement or a list. `answered`, `experienced` and `voided` count."""
        ids = [statement.id for statement in statements]
        if len(set(ids)) < len(ids):
            raise InvalidInputError("id: two statements have the same one")
        record_statements(service, statements)
        return ids

    @router.put("/statements", status_code=204)
    @Needs.APP_KEY
    def put_statement(
        statement: Statement,
        statement_id: Annotated[UUID | None, Query(alias="statementId")] = None,
    ) -> None:
        """Take one statement, under `statementId` or else its own id."""
        own_id = statement.id if "id" in statement.model_fields_set else None
        if not (own_id or statement_id):
            raise InvalidInputError("statementId: is required, unless the statement has an id")
        if own_id and statement_id and own_id != statement_id:
            raise InvalidInputError("id: must be the same as statementId")
        record_statements(service, [statement.model_copy(update={"id": own_id or statement_id})])

    return router
