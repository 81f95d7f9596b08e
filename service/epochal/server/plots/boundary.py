"""What a model of two inputs answers over their plane, under the points that it was scored on."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Inputs
from epochal.model.decoding import Prediction
from epochal.model.trained import Model
from epochal.server.plots.canvas import Palette, render, shorten

Array = NDArray[Any]

CONTOURS: dict[float, Any] = {0.05: ":", 0.5: "-", 0.95: "--"}
"""The line style of each probability."""
_MARGIN = 0.12
# A large model gets a coarser grid, which bounds the time and the memory.
_MOST_PRODUCTS = 1e10
_MOST_OUTPUTS = 4e6
_LEAST_SIDE, _MOST_SIDE = 24, 240


def draw_boundary(model: Model, points: Sequence[Sequence[Any]], dark: bool) -> bytes:
    """Each of `points` is [x, y, label or value]."""
    x, y, targets = map(list, zip(*points, strict=True))
    side = _grid_side(model)
    grid = np.stack(np.meshgrid(*(np.linspace(*_span(values), side) for values in (x, y))))
    answers = model.answer(Inputs(grid.reshape(2, -1).T, []))

    def draw(figure: Figure, palette: Palette) -> None:
        figure.set_size_inches(6.25, 5)
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        x_name, y_name = (shorten(name, 50) for name in model.encoding.axes or ())
        axes.set(xlabel=x_name, ylabel=y_name, xlim=_span(x), ylim=_span(y))
        dots = {"s": np.clip(4000 / len(points), 16, 110), "edgecolors": palette.paper}
        dots |= {"linewidths": 0.5, "zorder": 1.5}
        if answers.classes:
            colours = _draw_classes(axes, grid, answers, targets, palette)
            axes.scatter(x, y, c=colours, **dots)
        else:
            scale = _draw_surface(axes, grid, answers, targets)
            axes.scatter(x, y, c=targets, norm=scale, **dots)

    return render(draw, dark)


def _grid_side(model: Model) -> int:
    cells = min(_MOST_PRODUCTS / model.multiplications, _MOST_OUTPUTS / model.decoding.width)
    return int(np.clip(math.sqrt(cells), _LEAST_SIDE, _MOST_SIDE))


def _span(values: list[float]) -> tuple[float, float]:
    low, high = np.clip([min(values), max(values)], -LARGEST, LARGEST)
    varies = high - low > max(1e-9 * abs(high), 1 / LARGEST)
    margin = _MARGIN * (high - low if varies else max(abs(high), 1))
    return low - margin, high + margin


def _draw_classes(
    axes: Axes, grid: Array, answers: Prediction, targets: list[Any], palette: Palette
) -> list[str]:
    """Shade and outline the commonest classes, and return each point's colour."""
    assert answers.classes is not None
    assert answers.probabilities is not None
    rows, side = Counter(targets), grid.shape[1]
    commonest = set(sorted(answers.classes, key=lambda label: -rows[label])[: len(palette.series)])
    shown = [label for label in answers.classes if label in commonest]
    colours = dict(zip(shown, palette.series, strict=False))
    shares = answers.probabilities[:, [answers.classes.index(label) for label in shown]]
    shares = shares.reshape(side, side, -1)

    paper = np.array(to_rgb(palette.paper))
    tints = np.array([to_rgb(colour) for colour in colours.values()]) - paper
    extent = (*grid[0, 0, [0, -1]], *grid[1, [0, -1], 0])
    shade = (paper + 0.22 * shares @ tints).clip(0, 1)
    axes.imshow(shade, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")

    # Of two classes, one's contours say it all.
    binary = len(answers.classes) == 2
    for index, colour in [(1, palette.ink)] if binary else enumerate(colours.values()):
        style: dict[str, Any] = {"linestyles": [*CONTOURS.values()], "linewidths": [1.1, 1.8, 1.1]}
        axes.contour(*grid, shares[..., index], [*CONTOURS], colors=colour, **style)

    keys = [(shorten(label, 18), colour) for label, colour in colours.items()]
    if len(answers.classes) > len(shown):
        keys.append(("other classes", palette.ink))
    _add_legends(axes, keys, keys[1][0] if binary else "each class", palette)
    return [colours.get(label, palette.ink) for label in targets]


def _add_legends(axes: Axes, keys: list[tuple[str, str]], subject: str, palette: Palette) -> None:
    dots = [Line2D([], [], color=colour, marker="o", linestyle="") for _, colour in keys]
    lines = [Line2D([], [], color=palette.ink, linestyle=style) for style in CONTOURS.values()]
    names = [name for name, _ in keys]
    columns = len(keys) if sum(len(name) + 6 for name in names) < 60 else 3
    axes.figure.legend(dots, names, loc="outside upper center", ncols=columns, handletextpad=0.1)
    shares = [f"{share:.0%}" for share in CONTOURS]
    title = f"Probability of {subject}"
    axes.figure.legend(lines, shares, loc="outside lower center", ncols=3, title=title)


def _draw_surface(axes: Axes, grid: Array, answers: Prediction, targets: list[float]) -> Normalize:
    """Colour the plane by the prediction, and return the scale, which the points share."""
    surface = np.reshape(answers.predictions, grid.shape[1:])
    scale = Normalize(min(targets), max(targets))
    mesh = axes.pcolormesh(*grid, surface, norm=scale, shading="gouraud")
    axes.figure.colorbar(mesh, label="Predicted (background) and actual (points)")
    return scale
