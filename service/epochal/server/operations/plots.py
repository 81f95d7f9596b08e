"""Pictures of a finished model."""

import threading
from collections.abc import Callable
from typing import Any, Literal

from epochal.errors import Conflict, Invalid
from epochal.model.trained import Model
from epochal.server.operations.models import get_insight, get_model
from epochal.server.operations.service import Service
from epochal.server.serving.model_cache import Served

Theme = Literal["light", "dark"]
Plot = Callable[[Model, dict[str, Any], bool], bytes]

_drawing = threading.Lock()


def draw(service: Service, served: Served, plot: Plot, theme: Theme) -> bytes:
    """A model's weights and report never change, so each picture stays with it in memory."""
    key = plot.__name__, theme
    if key not in served.plots:
        if not (insight := get_insight(service, served.id).model_dump()):
            raise Conflict(
                f"{served.id} has no report to draw. "
                "Only the final model of a job that succeeded has one."
            )
        insight["class_names"] = get_model(service, served.id).class_names
        with _drawing:
            if key not in served.plots:
                served.plots[key] = plot(served.model, insight, theme == "dark")
    return served.plots[key]


def boundary(model: Model, insight: dict[str, Any], dark: bool) -> bytes:
    if not (points := insight.get("points")):
        raise Invalid("A boundary needs a model whose inputs are exactly two numbers.")
    from epochal.server.plots.boundary import draw_boundary  # Matplotlib is slow to import.

    return draw_boundary(model, points, dark)


def misclassified(model: Model, insight: dict[str, Any], dark: bool) -> bytes:
    if (mistakes := insight.get("misclassified")) is None:
        raise Invalid("This picture needs a model that classifies images.")
    from epochal.server.plots.gallery import draw_gallery

    if names := insight["class_names"]:
        named = dict(zip(model.classes or [], names, strict=True))
        mistakes = [
            item | {side: named[item[side]] for side in ("label", "predicted")} for item in mistakes
        ]
    return draw_gallery(mistakes, model.inputs["shape"], dark)
