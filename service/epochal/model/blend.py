"""A model's networks, each with its weight in the answer."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from epochal.engine import Network, Rows
from epochal.model.decoding import Outputs


class Share(NamedTuple):
    network: Network
    """Its members are those of one setting, fold by fold. One call of the engine averages them."""
    weight: float = 1.0
    setting: int = 0
    """Its place in the job's `portfolio`."""


@dataclass(frozen=True)
class Blend:
    shares: tuple[Share, ...]
    """Their weights are positive, and add up to 1."""

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls((Share(network),))

    @property
    def networks(self) -> list[Network]:
        return [share.network for share in self.shares]

    def network_of(self, setting: int) -> Network | None:
        return next((share.network for share in self.shares if share.setting == setting), None)

    def multiplications(self, inputs: int) -> int:
        """For a row that sets this many of its inputs."""
        return sum(network.multiplications(inputs) for network in self.networks)

    def predict(self, rows: Rows) -> Outputs:
        (network, weight, _), *others = self.shares
        total = network.predict(rows)
        if others:
            total *= weight
            for network, weight, _ in others:
                total += weight * network.predict(rows)
        return total
