"""The Flask application."""

import hashlib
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
    scorings,
    sweeps,
)
from epochal.server.api.bodies import Request
from epochal.server.api.context import Context
from epochal.server.api.express import ExpressLane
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
    if key := service.settings.api_key:
        # Every API process accepts the others' cookies, and a new key ends every session.
        app.secret_key = hashlib.sha256(b"session " + key.get_secret_value().encode()).digest()
        app.config.update(SESSION_COOKIE_NAME="epochal", SESSION_COOKIE_SAMESITE="Strict")

    app.before_request(monitoring.start_timer)
    app.before_request(access.guard_request)
    app.after_request(monitoring.record_request)
    app.register_error_handler(Exception, problem_response)
    for resource in RESOURCES:
        app.register_api(resource.routes)
    app.register_blueprint(docs.routes)
    app.register_blueprint(dashboard.routes)
    app.wsgi_app = ExpressLane(app)  # type: ignore[method-assign]
    return app
