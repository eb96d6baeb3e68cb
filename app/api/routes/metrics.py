"""Prometheus metrics."""

import os
from collections.abc import Iterator
from threading import Lock

from cachetools import TTLCache, cached
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.api.access import Needs
from app.api.routing import new_router
from app.errors import UnavailableError
from app.service.admin import monitoring
from app.service.core import Service

_LIVE_DAYS = 7
_LIVE_REFRESH_SECONDS = 60


class _ServiceGauges(Collector):
    """Read from the database, so every replica reports the same."""

    def __init__(self, service: Service) -> None:
        self._service = service
        remembered = cached(TTLCache(1, _LIVE_REFRESH_SECONDS), lock=Lock())
        self._live = remembered(lambda version: monitoring.live_calibration(service, _LIVE_DAYS))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = [("database_up", "Whether the database answers.", 1.0), *self._gauges()]
        except UnavailableError:
            gauges = [("database_up", "Whether the database answers.", 0.0)]
        return (GaugeMetricFamily(f"recall_{name}", text, value) for name, text, value in gauges)

    def _gauges(self) -> Iterator[tuple[str, str, float]]:
        state = monitoring.service_metrics(self._service)
        yield "users", "Stored users.", state.users
        yield "events", "Stored events.", state.events
        yield "model_version", "The active model version.", state.model_version
        yield "fit_age_seconds", "Since the active version was made.", state.fit_age_seconds
        yield "last_fit_failed", "Whether the latest fit failed.", state.last_fit_failed
        yield "users_waiting", "Users not yet on the active model and policy.", state.users_waiting
        live = self._live(state.model_version)
        reviews = live.calibration.reviews if live else 0
        yield "live_reviews", "Recent reviews that came after the fit.", reviews
        if live:
            yield "live_calibration_error", "On those reviews.", live.calibration.error
            yield "live_predicted_recall", "The mean on those reviews.", live.predicted
            yield "live_observed_recall", "The mean on those reviews.", live.observed


def routes(service: Service) -> APIRouter:
    router = new_router(tags=["health"])
    own = CollectorRegistry()
    own.register(_ServiceGauges(service))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(own)  # type: ignore[no-untyped-call]
    else:
        own.register(REGISTRY)

    @router.get(
        "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
    )
    @Needs.APP_KEY
    def get_metrics() -> Response:
        """In Prometheus's text format. Any key will do."""
        return Response(generate_latest(own), media_type=CONTENT_TYPE_LATEST)

    return router
