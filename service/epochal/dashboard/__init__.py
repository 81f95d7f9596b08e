"""The pages at /."""

from flask import Blueprint

routes = Blueprint("dashboard", __name__)
