"""What a network sees of an encoding's inputs while it trains."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.engine import Examples, Network, Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NO_SOURCE = -1


class View(NamedTuple):
    """A linear map. It folds into a trained network's first layer, so a model does without it."""

    matrix: "csr_array"
    """[the encoding's inputs, the view's]"""
    sources: NDArray[np.intp]
    """For each of the view's inputs: the encoding's input whose emphasis it has, or NO_SOURCE."""

    def of(self, examples: Examples) -> Examples:
        seen = examples.rows.to_csr() @ self.matrix
        rows = Rows.from_csr(seen.indptr, seen.indices, seen.data, seen.shape[1])
        return examples._replace(rows=rows)

    def gains(self, gains: NDArray[np.float32]) -> NDArray[np.float32]:
        """[any, the view's inputs], from changes to the emphasis of the encoding's."""
        return np.where(self.sources == NO_SOURCE, np.float32(1), gains[:, self.sources])

    def folded(self, network: Network) -> Network:
        """A network that gives the same answers from the encoding's own inputs."""
        members = [network.layers(member) for member in range(network.members)]
        members = [[(self.matrix @ w, b), *later] for (w, b), *later in members]
        return Network.from_layers(members, network.activation, network.output)
