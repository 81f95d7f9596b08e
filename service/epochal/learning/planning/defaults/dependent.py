"""Defaults that follow a given field, so that changing one field still trains well."""

import math

from epochal.data.dataset import Outline
from epochal.learning.planning.defaults.subjects import rounded
from epochal.specs.job import Fields
from epochal.specs.sections import TrainingSpec

_FULL_BATCH_EPOCHS = 200
_ADAM_RATE = 0.01
_SGD_BATCH = 64
_RATE_OF_A_UNIT = 0.08


def follow(given: Fields, defaults: Fields, outline: Outline) -> Fields:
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
        rate = _rate(usual, wanted, given)
        changes["learning_rate"] = _borne(rate, wanted, given, defaults, outline)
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


def _borne(
    rate: float, wanted: TrainingSpec, given: Fields, defaults: Fields, outline: Outline
) -> float:
    """Lowered where the network's units would die of it, and every row get the same answer."""
    stages, hidden = defaults["model"].get("convolutions", []), given.get("model", {}).get("hidden")
    if wanted.optimizer == "sgd":
        # Normalised pictures are far larger than a perceptron's inputs, and so are the gradients.
        is_normalised = given["task"] == "classification" and any(it["norm"] for it in stages)
        return rounded(rate / 4) if is_normalised else rate
    if hidden and not stages and outline.traits.subject == "pictures":
        # The steps of a unit's weights add up over the pixels, and a narrow layer has few to lose.
        return min(rate, rounded(_RATE_OF_A_UNIT * hidden[0] / math.prod(outline.info.shape)))
    return rate


def _batch_share(batch_size: int | str, usual: int) -> float:
    return min(batch_size, usual) / usual if isinstance(batch_size, int) else 1.0
