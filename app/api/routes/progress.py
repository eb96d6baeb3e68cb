"""Courses and classes."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Name
from app.service.admin.lists import CohortList, ListQuery, TagList, cohorts_by_name, tags_by_name
from app.service.core import Service
from app.service.planning.cohort import Cohort, CohortQuery, describe_cohort


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1", tags=["tags and cohorts"])

    @router.get("/tags")
    @Needs.TEACHER
    def list_tags(query: Annotated[ListQuery, Query()], request: Request) -> TagList:
        """Tags by name, each with its count of items."""
        return tags_by_name(service, query, request.auth.teacher)

    @router.get("/cohorts")
    @Needs.TEACHER
    def list_cohorts(query: Annotated[ListQuery, Query()], request: Request) -> CohortList:
        """Cohorts by name, each with its count of users."""
        return cohorts_by_name(service, query, request.auth.teacher)

    @router.get("/cohorts/{cohort:name}")
    @Needs.TEACHER
    def get_cohort(cohort: Name, query: Annotated[CohortQuery, Query()]) -> Cohort:
        """Each member's progress, who is at risk and why, and the class by tag."""
        return describe_cohort(service, cohort, query)

    return router
