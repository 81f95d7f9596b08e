"""Neural networks on float32 arrays, compiled by Numba. Start at backprop.py, or docs/engine.md."""

from epochal.engine.kernels.compiler import entry, inline
from epochal.engine.layers import weight_shapes
from epochal.engine.layers.activation import ACTIVATIONS, LEAK
from epochal.engine.layers.normalisation import VARIANCE_FLOOR
from epochal.engine.network import Network
from epochal.engine.rows import Examples, Rows, plain
from epochal.engine.sizes import training_bytes
from epochal.engine.stem import Stem
from epochal.engine.trainer import Scorer, Trainer, score_of
from epochal.engine.warming import warm_up

__all__ = [
    "ACTIVATIONS",
    "LEAK",
    "VARIANCE_FLOOR",
    "Examples",
    "Network",
    "Rows",
    "Scorer",
    "Stem",
    "Trainer",
    "entry",
    "inline",
    "plain",
    "score_of",
    "training_bytes",
    "warm_up",
    "weight_shapes",
]
