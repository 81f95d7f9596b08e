"""The pages at /. Each is the same frame around one script, which calls the REST API."""

import hashlib
from pathlib import Path

from flask import Blueprint, Response, make_response, render_template, request, send_from_directory

from epochal.data.builtin import BUILTIN
from epochal.errors import Outage, Unauthorized
from epochal.server.api.context import service

STATIC = Path(__file__).parent / "static"
YEAR_SECONDS = 365 * 24 * 3600
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
PAGES = {
    "/": ("jobs", "Jobs"),
    "/new": ("new-job", "Jobs"),
    "/jobs/<ref>": ("job", "Jobs"),
    "/compare": ("compare", "Jobs"),
    "/models": ("models", "Models"),
    "/models/<ref>": ("model", "Models"),
    "/evaluations": ("evaluations", "Models"),
    "/evaluations/new": ("new-evaluation", "Models"),
    "/evaluations/<ref>": ("evaluation", "Models"),
    "/scorings": ("scorings", "Models"),
    "/scorings/new": ("new-scoring", "Models"),
    "/scorings/<ref>": ("scoring", "Models"),
    "/sweeps": ("sweeps", "Sweeps"),
    "/sweeps/<ref>": ("sweep", "Sweeps"),
    "/datasets": ("datasets", "Datasets"),
}
"""For each path, its script in static/js/pages and its section of the menu."""

routes = Blueprint("dashboard", __name__, template_folder="templates")


def _static_version() -> str:
    files = sorted(path for path in STATIC.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


# The address changes with the content, so browsers keep the files and never ask again.
@routes.get(f"/static/{_static_version()}/<path:name>")
def static(name: str) -> Response:
    return send_from_directory(STATIC, name, max_age=YEAR_SECONDS)


def page(script: str, section: str | None, ref: str = "") -> Response:
    facts = {
        "ref": ref,
        "hasKey": service().settings.api_key is not None,
        "builtin": list(BUILTIN),
        "mostUploadBytes": service().settings.max_upload_bytes,
    }
    html = render_template("dashboard.html", script=script, section=section, facts=facts)
    return make_response(html, {"Cache-Control": "no-cache"})


for path, (script, section) in PAGES.items():
    routes.add_url_rule(path, script, page, defaults={"script": script, "section": section})


@routes.errorhandler(Unauthorized)
def ask_for_key(_: Unauthorized) -> Response:
    return make_response(page("sign-in", None), 401, {"WWW-Authenticate": "Bearer"})


@routes.errorhandler(Outage)
def show_frame(_: Outage) -> Response:
    """The session cannot be checked. The frame holds no secret, and its script tells why."""
    return make_response(page(**request.view_args or {}), 503)


@routes.after_request
def protect(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
