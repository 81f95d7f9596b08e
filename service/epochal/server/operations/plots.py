"""Pictures of a finished model."""

import threading
from collections.abc import Callable
from typing import Any, Literal

from cachetools import LRUCache

from epochal.errors import Conflict, Invalid
from epochal.server.operations.model_cache import ModelCache
from epochal.server.operations.models import get_insight, get_model
from epochal.server.operations.service import Service

Theme = Literal["light", "dark"]

# A model's weights and report never change, so neither do its pictures.
_pictures: LRUCache[tuple[str, ...], bytes] = LRUCache(32)
_lock = threading.Lock()


def boundary(service: Service, models: ModelCache, ref: str, theme: Theme) -> bytes:
    model_id = get_model(service, ref).id
    points = _insight(service, model_id).get("points")
    if not points:
        raise Invalid("A boundary needs a model whose inputs are exactly two numbers.")

    def draw() -> bytes:
        from epochal.server.plots.boundary import draw_boundary

        return draw_boundary(models.get(model_id).model, points, theme == "dark")

    return _remembered(("boundary", model_id, theme), draw)


def misclassified(service: Service, ref: str, theme: Theme) -> bytes:
    model = get_model(service, ref)
    mistakes = _insight(service, model.id).get("misclassified")
    if mistakes is None:
        raise Invalid("This picture needs a model that classifies images.")

    def draw() -> bytes:
        from epochal.server.plots.gallery import draw_gallery

        return draw_gallery(mistakes, model.inputs["shape"], theme == "dark")

    return _remembered(("misclassified", model.id, theme), draw)


def _insight(service: Service, model_id: str) -> dict[str, Any]:
    if insight := get_insight(service, model_id).model_dump():
        return insight
    raise Conflict(
        f"{model_id} has no report to draw. Only the final model of a job that succeeded has one."
    )


def _remembered(key: tuple[str, ...], draw: Callable[[], bytes]) -> bytes:
    with _lock:
        if key not in _pictures:
            _pictures[key] = draw()
        return _pictures[key]
