"""What each alias is asked to predict, counted for /metrics."""

from functools import cache

from prometheus_client import Counter

from epochal.data.protocols import Inputs
from epochal.server.serving.model_cache import Served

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


def count_rows(served: Served, ref: str, inputs: Inputs) -> None:
    # Only an alias that exists gets here, and ids share a label: requests cannot add series.
    predicted, odd = _series("" if ref == served.id else ref)
    predicted.inc(len(inputs.values))
    if any(inputs.oddities):
        for counter, count in zip(odd, inputs.oddities, strict=True):
            if count:
                counter.inc(count)


@cache
def _series(alias: str) -> tuple[Counter, list[Counter]]:
    predicted, *odd = (counter.labels(alias) for counter in _COUNTERS)
    return predicted, odd
