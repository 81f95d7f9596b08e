"""The Flask application."""

from importlib.metadata import version

from flask_openapi import OpenAPI

from epochal.server import dashboard
from epochal.server.api import (
    access,
    aliases,
    datasets,
    docs,
    evaluations,
    jobs,
    models,
    monitoring,
    open_inference,
    plots,
    predictions,
    proxies,
    scorings,
    sweeps,
)
from epochal.server.api.bodies import Request
from epochal.server.api.context import Context
from epochal.server.api.problems import problem_response, refuse_invalid
from epochal.server.operations.service import Service
from epochal.specs.resources import Problem

RESOURCES = [
    jobs,
    datasets,
    models,
    predictions,
    plots,
    aliases,
    sweeps,
    scorings,
    evaluations,
    open_inference,
    monitoring,
    access,
]


def create_app(service: Service) -> OpenAPI:
    app = OpenAPI(
        "epochal",
        info={"title": "Epochal", "version": version("epochal")},
        security_schemes={"key": {"type": "http", "scheme": "bearer"}},
        validation_error_model=Problem,
        validation_error_callback=refuse_invalid,
        doc_ui=False,
        static_folder=None,
    )
    app.openapi_version = "3.1.0"  # Most client generators do not read 3.2 yet.
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.request_class = Request
    app.extensions["epochal"] = Context(service)

    app.before_request(proxies.refuse_bad_prefix)
    app.before_request(access.guard_request)
    app.after_request(monitoring.record_request)
    app.register_error_handler(Exception, problem_response)
    for resource in RESOURCES:
        app.register_api(resource.routes)
    app.register_blueprint(docs.routes)
    app.register_blueprint(dashboard.routes)
    app.wsgi_app = proxies.behind_proxy(app.wsgi_app)  # type: ignore[assignment]
    return app
