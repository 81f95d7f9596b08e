"""Health, workers and Prometheus metrics."""

import time
from collections.abc import Iterator
from functools import cache
from typing import get_args
from wsgiref.types import WSGIEnvironment

from flask import Response, jsonify, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from epochal.server.api.context import service
from epochal.server.api.deferrals import STARTED
from epochal.server.api.routing import blueprint, reply
from epochal.server.operations import monitoring
from epochal.specs.queries import Paging
from epochal.specs.resources import Page, Status, Worker

routes = blueprint("monitoring", "")

_request_seconds = Histogram(
    "epochal_http_request_duration_seconds",
    "Time until the reply starts",
    ["method", "route", "status"],
    buckets=[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registry=None,
)
_series = cache(_request_seconds.labels)


def record_request(response: Response) -> Response:
    record(
        request.environ, request.url_rule.rule if request.url_rule else None, response.status_code
    )
    return response


def record(environ: WSGIEnvironment, route: str | None, status: int) -> None:
    # Labels come from the routes alone, so that requests cannot add series without end.
    labels = (environ["REQUEST_METHOD"], route) if route else ("other", "other")
    _series(*labels, status).observe(time.perf_counter() - environ[STARTED])


class StoredGauges(Collector):
    """Read from SQL, so that every API process on every machine reports the same."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        census = monitoring.census(service())
        yield GaugeMetricFamily("epochal_database_up", "1 if it answers", int(census is not None))
        if census is None:
            return
        by_status, slots = census
        jobs = GaugeMetricFamily("epochal_jobs", "Stored jobs", labels=["status"])
        for status in get_args(Status):
            jobs.add_metric([status], by_status.get(status, 0))
        yield jobs
        yield GaugeMetricFamily("epochal_slots", "Training slots of live workers", slots)


@routes.get("/healthz", responses={200: None})
def check_alive() -> Response:
    """Is the process alive?"""
    return jsonify(status="ok")


@routes.get("/readyz", responses={200: None})
def check_ready() -> Response:
    """Is the database reachable?"""
    monitoring.check_database(service())
    return jsonify(status="ok")


@routes.get("/metrics", responses={200: {"content": {"text/plain": {}}}})
def export_metrics() -> Response:
    """Prometheus metrics"""
    registry = CollectorRegistry()
    registry.register(MultiProcessCollector(None))  # type: ignore[no-untyped-call]
    registry.register(StoredGauges())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


@routes.get("/v1/workers", responses={200: Page[Worker]})
def list_workers(query: Paging) -> Response:
    """List live workers"""
    return reply(monitoring.list_workers(service(), query))
