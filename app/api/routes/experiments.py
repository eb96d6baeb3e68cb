"""Experiments, which compare schedules on the service's own learners."""

from fastapi import APIRouter

from app.api.access import Needs
from app.api.routing import new_router
from app.events.fields import Name
from app.service.core import Service
from app.service.experiments import setup
from app.service.experiments.report import ExperimentReport, report
from app.service.experiments.setup import Experiments, ExperimentSettings, ExperimentView


def routes(service: Service) -> APIRouter:
    router = new_router(prefix="/v1/experiments", tags=["experiments"])

    @router.get("")
    @Needs.ADMIN_KEY
    def list_experiments() -> Experiments:
        """Every experiment, with the count of users in each arm."""
        return setup.list_experiments(service)

    @router.put("/{name:name}")
    @Needs.ADMIN_KEY
    def put_experiment(name: Name, body: ExperimentSettings) -> ExperimentView:
        """Start an experiment, or change its shares or probes. Users keep their arm for good."""
        return setup.put_experiment(service, name, body)

    @router.get("/{name:name}")
    @Needs.ADMIN_KEY
    def get_experiment(name: Name) -> ExperimentReport:
        """What the probes show so far. It stays valid however often it is read."""
        return report(service, name)

    @router.delete("/{name:name}", status_code=204)
    @Needs.ADMIN_KEY
    def delete_experiment(name: Name) -> None:
        """End an experiment and its report. Its users go back to their usual policy."""
        setup.delete_experiment(service, name)

    return router
