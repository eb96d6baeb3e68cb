"""Work that a cohort is set."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Name
from app.service.assignments import setup
from app.service.assignments.progress import AssignmentQuery, AssignmentReport, report
from app.service.assignments.setup import AssignmentSettings, AssignmentView
from app.service.core import Service
from app.service.query.warnings import about_cohort, about_tags


@dataclass
class Assignments:
    assignments: list[AssignmentView]


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1/cohorts/{cohort:name}/assignments", tags=["tags and cohorts"])

    @router.put("/{name:name}")
    @Needs.TEACHER
    def put_assignment(
        cohort: Name, name: Name, body: AssignmentSettings, request: Request
    ) -> AssignmentView:
        """Set or change work. Each member's queue takes it as an enrolment and a deadline."""
        view = AssignmentView.of(setup.change_assignment(service, cohort, name, body))
        if request.auth.teacher:  # a warning would tell which tags there are
            return view
        found = about_tags(service, "tags", body.tags) + about_cohort(service, cohort)
        return replace(view, warnings=found)

    @router.get("/{name:name}")
    @Needs.TEACHER
    def get_assignment(
        cohort: Name, name: Name, query: Annotated[AssignmentQuery, Query()]
    ) -> AssignmentReport:
        """Each member's score and status."""
        return report(service, cohort, name, query)

    @router.delete("/{name:name}", status_code=204)
    @Needs.TEACHER
    def delete_assignment(cohort: Name, name: Name) -> None:
        """End its enrolment and its deadline. What members have begun stays in their queues."""
        setup.change_assignment(service, cohort, name, None)

    @router.get("")
    @Needs.TEACHER
    def list_assignments(cohort: Name) -> Assignments:
        """The earliest due first."""
        return Assignments(list(map(AssignmentView.of, setup.list_assignments(service, cohort))))

    return router
