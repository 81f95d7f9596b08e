"""What each alias is asked to predict, counted for /metrics."""

from collections.abc import Collection
from functools import cache

from prometheus_client import Counter

from epochal.data.protocols import Inputs

_COUNTERS = [
    Counter(f"epochal_{name}", meaning, ["alias"], registry=None)
    for name, meaning in {
        "predicted_rows": "Rows that requests have had predicted",
        # In the order of `Oddities`.
        "missing_values": "Their values that were missing",
        "unseen_values": "Their categories that training never saw",
        "out_of_range_values": "Their numbers and dates that lay far outside training",
    }.items()
]


def count_rows(alias: str, requests: Collection[Inputs]) -> None:
    predicted, odd = _series(alias)
    predicted.inc(sum(len(inputs.values) for inputs in requests))
    for counter, *counts in zip(odd, *(inputs.oddities for inputs in requests), strict=True):
        if any(counts):
            counter.inc(sum(counts))


@cache
def _series(alias: str) -> tuple[Counter, list[Counter]]:
    predicted, *odd = (counter.labels(alias) for counter in _COUNTERS)
    return predicted, odd
