"""The two classic recipes. Each names every field, so that no other default shows through."""

from collections.abc import Callable

from epochal.learning.planning.defaults.subjects import Usual
from epochal.specs.job import Fields

_PLAIN_MODEL = {"dropout": 0.0, "ensemble": 1}
_PLAIN_DESCENT = {
    "optimizer": "sgd",
    "momentum": 0.0,
    "weight_decay": 0.0,
    "label_smoothing": 0.0,
    "averaging": 0.0,
    "augmentation": None,
    "early_stopping": None,
}


def _online_relu(usual: Usual) -> Fields:
    model = {"activation": "relu", "output": "softmax", "loss": "cross_entropy"}
    pace = {"epochs": 100, "batch_size": 1}
    rate = {"schedule": "robbins_monro", "tau0": 1000.0, "kappa": 0.7}
    return {
        "model": {
            **_PLAIN_MODEL,
            **model,
            "hidden": [usual.online_width],
            "init": "inverse_fan_in",
        },
        "training": {**_PLAIN_DESCENT, **pace, **rate},
        "metric": "accuracy",
    }


def _full_batch_sigmoid(usual: Usual) -> Fields:
    model = {"activation": "sigmoid", "output": "sigmoid", "loss": "squared_error"}
    pace = {"epochs": 1000, "batch_size": "full"}
    rate = {"schedule": "constant", "learning_rate": 10.0}
    return {
        "model": {**_PLAIN_MODEL, **model, "hidden": [16, 16], "init": "uniform"},
        "training": {**_PLAIN_DESCENT, **pace, **rate},
        "metric": "accuracy",
    }


RECIPES: dict[str, Callable[[Usual], Fields]] = {
    "online-relu": _online_relu,
    "full-batch-sigmoid": _full_batch_sigmoid,
}
