"""A chart's colours and fonts, and the lock that makes drawing safe from any thread."""

import functools
import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from flowmill.charting import fonts
from flowmill.charting.chart import Axis


@dataclass(frozen=True)
class Look:
    """A chart's colours in the light or the dark theme."""

    paper: str
    ink: str
    muted: str
    grid: str
    # After Okabe and Ito's set, which stays distinct with the common kinds of colour blindness.
    series: tuple[str, ...]
    # From little to much.
    ramp: tuple[str, ...]

    def with_palette(self, palette: Sequence[str]) -> "Look":
        """Put a chart's own colours first. Shades run from the background to the first of them."""
        if not palette:
            return self
        spare = (colour for colour in self.series if colour not in palette)
        return replace(self, series=(*palette, *spare), ramp=(self.grid, palette[0]))

    def colour(self, axis: Axis, index: int) -> str:
        if axis.has_other and index == len(axis.keys):
            return "#9aa1ad"
        return self.series[index % len(self.series)]


LIGHT = Look(
    "#ffffff",
    "#1d2330",
    "#626b7c",
    "#e3e6ec",
    ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d9c927", "#3b3f4a"),
    ("#eaf3fb", "#6db1de", "#0b4f86"),
)
DARK = Look(
    "#272b33",
    "#e4e7ed",
    "#9da5b4",
    "#3c424e",
    ("#3d97d6", "#f0ae24", "#1cb78c", "#dc8fb9", "#a3d8f7", "#ea7428", "#f0e442", "#e4e7ed"),
    ("#2c3b52", "#3d86c2", "#c9e8fc"),
)
# Matplotlib keeps its settings and its fonts for the whole process.
_drawing = threading.RLock()


@contextmanager
def drawing_in(look: Look) -> Iterator[None]:
    from matplotlib import style

    with _drawing, style.context(["default", _style(look)]):
        use_fonts_for("")
        yield


def use_fonts_for(text: str) -> None:
    """Make matplotlib use the fonts that a text needs. Call this inside `drawing_in`."""
    import matplotlib

    fonts.load_fonts_for(text)
    matplotlib.rcParams["font.family"] = [*fonts.families(), "sans-serif"]


@functools.cache
def _style(look: Look) -> dict[str, Any]:
    warnings.filterwarnings("ignore", "Glyph .* missing from|constrained_layout not applied")
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    return {
        "font.size": 9,
        "text.parse_math": False,
        "text.color": look.ink,
        "figure.facecolor": look.paper,
        "axes.facecolor": look.paper,
        "axes.edgecolor": look.muted,
        "axes.linewidth": 0.6,
        "axes.labelcolor": look.muted,
        "axes.titlesize": 9.5,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.spines.left": False,
        "grid.color": look.grid,
        "xtick.color": look.muted,
        "ytick.color": look.muted,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "xtick.minor.size": 0,
        "ytick.minor.size": 0,
        "xtick.major.pad": 5,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "flowmill",
        "pdf.fonttype": 42,
    }
