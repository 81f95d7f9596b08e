"""The OpenAPI document, and Swagger UI served from its package so that it works offline."""

from importlib.resources import files
from typing import cast

from flask import Blueprint, Response, current_app, jsonify, render_template, request
from flask_openapi import OpenAPI

from epochal.server.api.examples import with_examples

routes = Blueprint(
    "docs",
    __name__,
    template_folder="templates",
    static_folder=str(files("flask_openapi_swagger") / "templates" / "swagger"),
    static_url_path="/docs/static",
)


@routes.get("/openapi.json")
def openapi_document() -> Response:
    servers = {"servers": [{"url": request.script_root}]} if request.script_root else {}
    return jsonify(with_examples(cast(OpenAPI, current_app).api_doc) | servers)


@routes.get("/docs")
def docs_page() -> str:
    return render_template("docs.html")
