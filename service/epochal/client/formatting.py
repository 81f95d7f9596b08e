"""Values as they are shown to people."""

import re
from datetime import UTC, datetime
from typing import Any

# Control characters start escape codes, and the bidirectional ones reorder what follows them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHARES = ("accuracy", "precision", "recall")


def printable(value: object) -> str:
    """Text that a terminal only displays."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def figure(value: float | None, metric: str = "") -> str:
    if value is None:
        return "-"
    if metric in _SHARES:
        return f"{value:.2%}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:#.4g}"


def interval(ends: list[float] | None, metric: str) -> str:
    return " to ".join(figure(end, metric) for end in ends or [])


def status(work: dict[str, Any]) -> str:
    """To the queue a pruned trial is a cancelled job, but no one cancelled it."""
    return "pruned" if work.get("stopped_by") == "pruned" else str(work["status"])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(time: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()
    return "just now" if seconds < 10 else f"{duration(seconds)} ago"


def score(value: float | None, metric: str) -> str:
    return "" if value is None else f"{metric} {figure(value, metric)}"


def scores(by_rows: dict[str, float | None], metric: str) -> str:
    """The first is the usual one. The others are named."""
    if not by_rows:
        return ""
    (rows, first), *others = by_rows.items()
    named = [f"{figure(value, metric)} on {rows_name(rows)}" for rows, value in others]
    return ", ".join([score(first, metric) + " on training rows" * (rows == "training"), *named])


def headline(metrics: dict[str, Any]) -> str:
    """A model's test figure, with any that new rows of another kind fall clearly short of."""
    if not (test := metrics["test"]):
        return ""
    metric, usual = metrics["headline"], "training" if test.get("exhaustive") else "test"
    worse = {rows: metrics[rows][metric] for rows in metrics["worse"]}
    return scores({usual: test[metric]} | worse, metric)


def rows_name(key: str) -> str:
    return key.replace("_", " ")


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return f"{seconds:.1f} s"
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
