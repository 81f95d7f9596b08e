"""How views reach the objects of their process."""

from typing import cast
from weakref import WeakValueDictionary

from flask import current_app

from epochal.server.operations.service import Service
from epochal.server.serving.model_cache import ModelCache
from epochal.server.serving.predictor import Predictor
from epochal.server.serving.spool import Spool


class Context:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.models = ModelCache(service.database, service.settings.model_cache_bytes)
        self.predictor = Predictor(self.models, service.settings)
        self.exports: WeakValueDictionary[str, Spool] = WeakValueDictionary()
        """By model id, the ONNX files that are being downloaded."""


def context() -> Context:
    return cast(Context, current_app.extensions["epochal"])


def service() -> Service:
    return context().service
