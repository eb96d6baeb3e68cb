"""Views across all users, which the dashboard draws."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.access import Needs
from app.api.routing import new_router
from app.service.admin.lists import (
    ItemList,
    ItemListQuery,
    UserList,
    UserListQuery,
    hardest_items,
    users_by_name,
)
from app.service.admin.monitoring import OverviewQuery, ServiceOverview, overview
from app.service.core import Service


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["dashboard"])

    @router.get("/overview")
    @Needs.ADMIN_KEY
    def get_overview(query: Annotated[OverviewQuery, Query()]) -> ServiceOverview:
        """Activity, and how well the active model predicts answers that it had not seen."""
        return overview(service, query)

    @router.get("/users")
    @Needs.ADMIN_KEY
    def list_users(query: Annotated[UserListQuery, Query()]) -> UserList:
        """Users by name."""
        return users_by_name(service, query)

    @router.get("/items")
    @Needs.ADMIN_KEY
    def list_items(query: Annotated[ItemListQuery, Query()]) -> ItemList:
        """Items, hardest first."""
        return hardest_items(service, query)

    return router
