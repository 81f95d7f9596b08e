"""The examples in /docs. The first job makes the model that the others use."""

from copy import deepcopy
from typing import Any

MODEL, DATASET, JSON = "example", "xor-blobs", "application/json"

_TENSORS = {
    "inputs": [{"name": "input", "shape": [2, 2], "datatype": "FP32", "data": [2, -2, 2, 2]}]
}
_SWEEP = {
    "base": {"dataset": "xor"},
    "space": {"model.hidden": {"choices": [[4], [8]]}},
    "sampler": "grid",
}
_BODIES: dict[str, dict[str, Any]] = {
    "submit_job": {JSON: {"dataset": DATASET, "alias": MODEL}},
    "upload_dataset": {"text/csv": "age,plan,churn\n34,basic,no\n51,plus,yes\n27,plus,no\n"},
    "predict": {JSON: {"inputs": [[2, -2], [2, 2]]}, "text/csv": "2,-2\n2,2\n"},
    "set_alias": {JSON: {"model_id": MODEL}},
    "submit_sweep": {JSON: _SWEEP},
    "submit_scoring": {JSON: {"model": MODEL, "dataset": DATASET, "coverage": 0.9}},
    "submit_evaluation": {JSON: {"model": MODEL, "dataset": DATASET}},
    "run_inference": {JSON: _TENSORS},
    "run_version": {JSON: _TENSORS},
}
"""By operation, and then by media type."""
_IN_PATH = {
    ("models", "ref"): MODEL,
    ("models", "name"): MODEL,
    ("aliases", "name"): f"{MODEL}-live",
}
"""By the path's collection, and the parameter."""


def with_examples(document: dict[str, Any]) -> dict[str, Any]:
    document = deepcopy(document)
    for path, operations in document["paths"].items():
        for operation in operations.values():
            for kind, body in _BODIES.get(operation["operationId"], {}).items():
                content = operation["requestBody"]["content"]
                content.setdefault(kind, {"schema": {"type": "string"}})["example"] = body
            for parameter in operation.get("parameters", []):
                if parameter["in"] == "path" and (
                    value := _IN_PATH.get((path.split("/")[2], parameter["name"]))
                ):
                    parameter["example"] = value
    return document
