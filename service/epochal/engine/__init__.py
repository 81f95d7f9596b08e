"""A multilayer perceptron on float32 arrays, compiled by Numba. docs/engine.md is its map."""

from epochal.engine.memory import training_bytes
from epochal.engine.network import Network
from epochal.engine.rows import Examples, Rows
from epochal.engine.warming import warm_up

__all__ = ["Examples", "Network", "Rows", "training_bytes", "warm_up"]
