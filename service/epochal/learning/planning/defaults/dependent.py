"""Defaults that follow a given field, so that changing one field still trains well."""

import math

from epochal.learning.planning.defaults.subjects import rounded
from epochal.specs.job import Fields
from epochal.specs.sections import TrainingSpec

_FULL_BATCH_EPOCHS = 200
_ADAM_RATE = 0.01
_SGD_BATCH = 64


def follow(given: Fields, defaults: Fields) -> Fields:
    """Changes to `defaults` that `given` calls for. They never override a given field."""
    asked = given.get("training", {})
    usual = TrainingSpec.model_validate(defaults["training"])
    changes: Fields = {}
    if asked.get("momentum"):
        changes["optimizer"] = "sgd"
    if "tau0" in asked or "kappa" in asked:
        changes["schedule"] = "robbins_monro"
    wanted = usual.model_copy(update=changes | asked)

    if wanted.optimizer != usual.optimizer:
        # Decay that suits AdamW would swamp the gradient that the others add it to.
        changes["weight_decay"] = 0.0
    if usual.optimizer != "sgd" or wanted.optimizer != "sgd" or given["task"] == "regression":
        changes["learning_rate"] = _rate(usual, wanted, given)
    if wanted.batch_size == "full" != usual.batch_size:
        changes["epochs"] = max(usual.epochs, _FULL_BATCH_EPOCHS)
    return {"training": changes}


def _rate(usual: TrainingSpec, wanted: TrainingSpec, given: Fields) -> float:
    if wanted.optimizer == "sgd":
        # Squared error has no bound on its slope, and a table's inputs are smaller than an array's.
        rate = 0.2 if given["task"] == "classification" else 0.06 if "target" in given else 0.02
        rate *= math.sqrt(1 - wanted.momentum)
        return rounded(rate * _batch_share(wanted.batch_size, _SGD_BATCH) ** 0.75)
    rate = _ADAM_RATE if usual.optimizer == "sgd" else usual.learning_rate
    if (wanted.batch_size, wanted.schedule) == (usual.batch_size, usual.schedule):
        return rate
    if wanted.schedule == "constant" != usual.schedule:
        rate /= 4  # the usual rate is the peak of a cycle
    usual_batch = 4 if usual.batch_size == "full" else usual.batch_size
    return rounded(rate * math.sqrt(_batch_share(wanted.batch_size, usual_batch)))


def _batch_share(batch_size: int | str, usual: int) -> float:
    return min(batch_size, usual) / usual if isinstance(batch_size, int) else 1.0
