"""Rows in time. A row without a time counts as the earliest."""

import numpy as np

from epochal.data.protocols import Indices
from epochal.learning.labelled import Labelled

_PERIODS = 4
_RECENT_SHARE = 0.1
_FEWEST_RECENT = 28


def in_time(rows: Labelled, column: str) -> Labelled:
    """The rows with their times, if the dataset has them."""
    if not any(c.name == column and c.type in ("date", "number") for c in rows.source.info.columns):
        return rows
    return rows._replace(times=np.nan_to_num(rows.source.values(column), nan=-np.inf))


def periods(rows: Labelled) -> Indices | None:
    """Errors run on from one day to the next, so only long stretches count as independent."""
    if rows.times is None:
        return None
    moments, places = np.unique(rows.times[rows.rows], return_inverse=True)
    return places * _PERIODS // len(moments) if len(moments) >= _PERIODS else None


def recent(rows: Labelled) -> Labelled:
    """The latest of the rows, if they are in time; and a row of each class, lest it seem gone."""
    if rows.times is None:
        return rows
    times = rows.times[rows.rows]
    count = min(rows.size, max(_FEWEST_RECENT, round(_RECENT_SHARE * rows.size)))
    chosen = times >= np.sort(times)[-count]
    if rows.classes:
        chosen[np.unique(rows.targets, return_index=True)[1]] = True
    return rows._replace(rows=rows.rows[chosen])
