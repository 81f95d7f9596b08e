"""What the pictures share: their colours, and the way from a figure to a PNG file."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import NamedTuple

from matplotlib import style
from matplotlib.figure import Figure

DOTS_PER_INCH = 192

# Matplotlib's settings belong to the whole process.
_drawing = threading.Lock()
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


class Palette(NamedTuple):
    paper: str
    ink: str
    muted: str
    series: list[str]


LIGHT = Palette(
    "#ffffff",
    "#1b1c2b",
    "#62647a",
    ["#4f55e0", "#e07b16", "#12977e", "#d33f83", "#2795d9", "#8b8f1a", "#9a4fd6", "#7a7d92"],
)
DARK = Palette(
    "#191a25",
    "#e9e9f2",
    "#9fa2b8",
    ["#9399ff", "#f5a54a", "#3fd0b3", "#f579b0", "#5cbdf5", "#c6cb4e", "#c590f2", "#a6a9bd"],
)


def render(draw: Callable[[Figure, Palette], None], dark: bool) -> bytes:
    palette = DARK if dark else LIGHT
    settings = {
        "text.parse_math": False,  # Labels are the user's, and may hold dollar signs.
        "font.size": 11,
        "legend.frameon": False,
        "legend.fontsize": 9.5,
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], palette.paper),
        **dict.fromkeys(["text.color", "axes.labelcolor"], palette.ink),
        **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], palette.muted),
    }
    with _drawing, style.context(["default", settings]):
        figure, png = Figure(dpi=DOTS_PER_INCH), io.BytesIO()
        draw(figure, palette)
        figure.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()


def shorten(label: object, most: int) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= most else text[: most - 1] + "…"
