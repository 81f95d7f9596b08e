"""Whether a target follows a trend that is worth carrying on, told by linear models.

A line through a random walk or a shift of level has a slope too, and so has one through growth that
has ended. So a trend must be steady from period to period, and must forecast the latest rows better
than standing still does.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Floats
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.parts import Parts
from epochal.model.trained import Model
from epochal.model.trend import Trend

_CELLS = 80_000
_LEAST_SAMPLE = 2_000
_FEWEST_ROWS = 20
_FEWEST_MOMENTS = 5
_LATEST = 0.25
"""The share of the rows that are forecast."""
_RECENT = 0.1
"""The share of the others that sets the level which a forecast starts from."""
_PERIODS = 10
_STEADINESS = 3.0
"""The mean step from period to period, in standard errors."""
_GAIN = 0.97
"""A form must leave at most this share of the squared error of any simpler one."""
_SETBACK = 1.5
"""Over the very last rows it gains little either way, but has ended if it errs this much more."""
_MOST_GROUPS = 500
_REACH = 2.0
"""A trend is carried on for this many times as long as it was seen."""
_STOPS = 60
_REFUTED, _REFUTED_ROWS = 0.15, 12
"""A parent's trend yields to one that saves this share of the squared error, and as many rows'."""


class _Form(NamedTuple):
    compound: bool
    by: int | None


class _Series:
    """A sample of rows in order of time, as the network would see them but for that time."""

    def __init__(self, parts: list[Labelled], encoding: Encoding, time: int) -> None:
        wanted = max(_LEAST_SAMPLE, _CELLS // len(encoding.variables))
        share = wanted / sum(part.size for part in parts)
        samples = [part.sample(math.ceil(share * part.size)) for part in parts]
        values = np.concatenate([sample.read(encoding) for sample in samples])
        order = np.argsort(values[:, time], kind="stable")[: np.isfinite(values[:, time]).sum()]
        self.time, self.values, self.times = time, values[order], values[order, time]
        self.targets = np.concatenate([sample.targets for sample in samples])[order]
        self._encoding, timeless = encoding, self.values.copy()
        timeless[:, time] = np.nan
        self._inputs = encoding.encode(timeless).to_csr()

    def fit(self, form: _Form, until: float) -> tuple[Trend, Floats]:
        """The trend of the rows up to a time; and for all rows, what the model says less that."""
        from scipy import sparse
        from scipy.sparse.linalg import lsqr

        first, count = self.times[0], np.searchsorted(self.times, until, "right")
        span, inputs = until - first, self._inputs
        # The fit shrinks every weight alike, so long columns make slopes all but free.
        ages = 100 * (self.times[:, None] - until) / span
        lines = [sparse.csr_array(ages)]
        if form.by is not None:
            slots = self.values[:, form.by]
            groups = sparse.csr_array(slots[:, None] == np.arange(np.nanmax(slots) + 1))
            lines.insert(0, groups * (ages - ages[:count].mean()) / 10)
        design = sparse.hstack([inputs, np.full_like(ages, 100), *lines], "csr")
        targets = np.log(self.targets) if form.compound else self.targets
        centre = targets[:count].mean()
        weights = lsqr(design[:count], targets[:count] - centre, damp=0.5, iter_lim=200)[0]
        *own, shared = weights[inputs.shape[1] + 1 :] * 100 / span
        slopes = [float(shared + slope / 10) for slope in (*own, 0)]
        times = float(first), float(until), float(until + _REACH * span)
        floor = bool(self.targets.min() >= 0)
        trend = Trend(self.time, *times, slopes, form.by, form.compound, floor)
        return trend, design @ weights + centre - trend.rise(self.values)

    def backtest(self, form: _Form, cut: float) -> tuple[float, float]:
        """The squared errors after `cut`: of standing still, and of carrying the trend on."""
        trend, level = self.fit(form, cut)
        count, rise = int(np.searchsorted(self.times, cut, "right")), trend.rise(self.values)
        recent = slice(np.searchsorted(self.times, self.times[int((1 - _RECENT) * count)]), count)
        level = level + self._residuals(trend, level)[recent].mean()
        forecasts = np.array([level, level + rise])[:, count:]
        forecasts = np.exp(np.minimum(forecasts, 300)) if form.compound else forecasts
        still, carried = np.mean((forecasts - self.targets[count:]) ** 2, axis=1)
        return still, carried

    def is_steady(self, form: _Form) -> bool:
        """Whether each period is further along the trend than the last, by a like step."""
        trend, level = self.fit(form, self.times[-1])
        early = self.values.copy()
        early[:, self.time] = trend.earliest
        whole = -trend.rise(early)
        moved = trend.rise(self.values) + self._residuals(trend, level)
        moments, places = np.unique(self.times, return_inverse=True)
        periods = places * min(_PERIODS, len(moments)) // len(moments)
        steps = np.diff(
            np.bincount(periods, whole * moved) / (np.bincount(periods, whole**2) + 1e-300)
        )
        return bool(steps.mean() * np.sqrt(len(steps)) > _STEADINESS * steps.std(ddof=1))

    def likeliest_groups(self) -> int | None:
        """The category that the target differs most by."""
        spreads = {}
        for place, variable in enumerate(self._encoding.variables):
            slots: NDArray[Any] = np.nan_to_num(self.values[:, place], nan=-1)
            is_grouping = not (variable.ordered or variable.pooled)
            if is_grouping and slots.max() < min(_MOST_GROUPS, len(slots) / _FEWEST_ROWS):
                _, groups, sizes = np.unique(slots, return_inverse=True, return_counts=True)
                spreads[place] = np.sum(np.bincount(groups, self.targets) ** 2 / sizes)
        return max(spreads, key=spreads.__getitem__, default=None)

    def _residuals(self, trend: Trend, level: Floats) -> Floats:
        targets = np.log(self.targets) if trend.compound else self.targets
        return np.asarray(targets - level - trend.rise(self.values))


def find_trend(parts: Parts, encoding: Encoding, column: str) -> Trend | None:
    """The validation rows help to choose its form. Only the training rows give its slopes."""
    own = [v.column == column and v.ordered and not v.cyclic for v in encoding.variables]
    if not any(own):
        return None
    train = _Series([parts.train], encoding, own.index(True))
    if len(train.times) < _FEWEST_ROWS or len(np.unique(train.times)) < _FEWEST_MOMENTS:
        return None
    known = _Series([part for part in parts[:2] if part.size], encoding, train.time)
    moments = np.unique(known.times)
    cuts = np.quantile(known.times, [1 - _LATEST, 1 - _RECENT], method="lower")
    cut, last_cut = np.clip(cuts, moments[2], moments[-2])
    groups = dict.fromkeys([None, known.likeliest_groups()])
    scales = [False, True] if known.targets.min() > 0 else [False]
    errors = {
        form: known.backtest(form, cut) for form in (_Form(c, by) for by in groups for c in scales)
    }
    chosen, least = None, min(still for still, _ in errors.values())
    for form, (_, carried) in errors.items():
        if carried < _GAIN * least and known.is_steady(form):
            lately_still, lately_carried = known.backtest(form, last_cut)
            if lately_carried < _SETBACK * lately_still:
                chosen, least = form, carried
    return train.fit(chosen, train.times[-1])[0] if chosen else None


def inherited_trend(parts: Parts, parent: Model) -> Trend | None:
    """The parent's, carried on, unless the rows since show that it has stopped or changed pace.

    The network cannot make up for a wrong one: its encoding tells none of those times apart.
    """
    if not (trend := parent.trend):
        return None
    encoding = parent.encoding

    def since(moment: float) -> Parts:
        return Parts(*(_after(moment, part, encoding, trend.time) for part in parts))

    if (new := since(trend.now)).train.size < _FEWEST_ROWS:
        return trend
    known = _Series([part for part in new[:2] if part.size], encoding, trend.time)
    level = Model(encoding, parent.blend, parent.decoding).estimate(known.values)
    newest = float(known.times[-1])

    def error(rival: Trend, turning: bool = False) -> float:
        """But for a constant, which the network can learn; and for a new slope once it stops."""
        misses = rival.apply(level, known.values) - known.targets
        if turning:
            ages = np.maximum(known.times - rival.latest, 0) / (newest - rival.latest)
            line = np.vander(ages, 2)
            misses = misses - line @ np.linalg.lstsq(line, misses)[0]
        return float(np.var(misses))

    carried = replace(trend, latest=max(trend.latest, newest + _REACH * (newest - trend.earliest)))
    stops = np.linspace(trend.now, newest, _STOPS, endpoint=False).tolist()
    stopped = [replace(trend, latest=stop) for stop in stops]
    rivals, turned = [carried, *stopped], min(stopped, key=lambda rival: error(rival, True))
    turn, column = turned.latest, encoding.variables[trend.time].column
    if (rest := since(turn)).train.size and (fresh := find_trend(rest, encoding, column)):
        rivals.append(replace(fresh, earliest=turn, now=turn, before=replace(turned, floor=False)))
    # One that has stopped must earn a new start.
    held, best = carried if newest <= trend.latest else trend, min(rivals, key=error)
    saving = max(_REFUTED, _REFUTED_ROWS / len(level))
    return best if error(best) < (1 - saving) * error(held) else held


def _after(moment: float, rows: Labelled, encoding: Encoding, time: int) -> Labelled:
    return (
        rows._replace(rows=rows.rows[rows.read(encoding)[:, time] > moment]) if rows.size else rows
    )


def without(trend: Trend, rows: Labelled, encoding: Encoding) -> Labelled:
    """The rows with the targets that they would have had at the trend's `now`."""
    targets = rows.all_targets.copy()
    if rows.size:
        targets[rows.rows] = trend.remove(rows.targets, rows.read(encoding))
    return rows._replace(all_targets=targets)
