"""The report's charts, as SVG. Words stay text, which the browser draws in whatever script they are."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...formats.vectors import WordVectors

STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
COLOURS = ["#2563a8", "#c2571a", "#3b7d3b", "#8250a8", "#666666"]
Curves = Mapping[str, tuple[Sequence[float], Sequence[float], int, bool]]
"""By name: x, y, the colour's number, and whether the line is dashed."""


@matplotlib.rc_context(STYLE)
def curves(lines: Curves, quantity: str) -> str:
    axes = _axes(4.6, 3.2)
    for name, (x, y, colour, dashed) in lines.items():
        axes.plot(x, y, "--" if dashed else "-", color=COLOURS[colour % len(COLOURS)], label=name)
    axes.set(xlabel="epoch", ylabel=quantity)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, fontsize=8)
    return _as_image(axes)


@matplotlib.rc_context(STYLE)
def calibration(rows: Sequence[int], confidence: Sequence[float], accuracy: Sequence[float]) -> str:
    axes = _axes(4.6, 3.2)
    axes.plot([0, 1], [0, 1], ":", color=COLOURS[-1])
    axes.scatter(confidence, accuracy, 8 + 300 * np.array(rows) / sum(rows), COLOURS[0], clip_on=False)
    axes.set(xlabel="confidence", ylabel="share right", xlim=(0, 1), ylim=(0, 1))
    return _as_image(axes)


@matplotlib.rc_context(STYLE)
def word_map(vectors: WordVectors, rows: Sequence[int]) -> str:
    """The first two principal components. A word that would cover another is left out."""
    centred = vectors.unit[rows] - vectors.unit[rows].mean(0)
    points = np.pad(np.linalg.svd(centred, full_matrices=False)[0], [(0, 0), (0, 2)])[:, :2]
    points = (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-9)
    axes, taken = _axes(7, 5), np.zeros((0, 3))
    for row, (x, y) in zip(rows, points, strict=True):
        word = vectors.words[row][:20]
        half_width = 0.005 + sum(0.006 if ord(letter) < 0x2E80 else 0.011 for letter in word)
        if not ((abs(taken[:, 0] - x) < taken[:, 2] + half_width) & (abs(taken[:, 1] - y) < 0.032)).any():
            axes.text(x, y, word, ha="center", va="center", color=COLOURS[0])
            taken = np.vstack([taken, [x, y, half_width]])
    axes.set_axis_off()
    axes.figure.subplots_adjust(0.07, 0.03, 0.93, 0.97)
    return _as_image(axes)


def _axes(width: float, height: float) -> Axes:
    return Figure((width, height)).subplots(gridspec_kw={"left": 0.14, "bottom": 0.14, "right": 0.97, "top": 0.96})


def _as_image(axes: Axes) -> str:
    svg, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with warnings.catch_warnings(action="ignore"):  # matplotlib's font lacks glyphs that only the browser needs
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
