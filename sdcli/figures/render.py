"""Charts and cases as PNG, SVG or PDF bytes. Importing this module imports matplotlib."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from sdcli.feedback import warn
from sdcli.figures.cases import Case
from sdcli.figures.charts import Chart
from sdcli.figures.drawing import INK, RAMP, TRUE, Mark

_GREY = "#6c757d"
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sd",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "savefig.dpi": 150,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4}
# A sheet of cases, in points.
_CELL, _TALLEST, _HEAD, _LINE, _LETTER, _FOOT = 230, 170, 24, 11, 4.4, 30


def render_chart(chart: Chart, kind: str) -> bytes:
    columns = min(chart.columns, len(chart.panels))
    rows = math.ceil(len(chart.panels) / columns)
    with _styled():
        figure = Figure((chart.size[0] * columns, chart.size[1] * rows), layout="constrained")
        for place, panel in enumerate(chart.panels, 1):
            axes = figure.add_subplot(rows, columns, place, title=panel.title)
            panel.draw(axes)
        return _saved(figure, kind)


def render_cases(cases: Sequence[Case], kind: str) -> bytes:
    """A row for each case, and a column for each of its panels."""
    titles = list(cases[0].picture.panels)
    skeletons = [case.picture.skeleton for case in cases]
    scales = [min(0.6, (_CELL - 8) / it.width, _TALLEST / it.height) for it in skeletons]
    width = _CELL * max(len(titles), 2)
    captions = [_caption(case, width) for case in cases]
    height = _HEAD + _FOOT + _LINE * sum(len(lines) + 0.6 for lines in captions)
    height += sum(it.height * scale for it, scale in zip(skeletons, scales, strict=True))
    with _styled():
        figure = Figure((width / 72, height / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for column, title in enumerate(titles):
            axes.text((column + 0.5) * _CELL, 16, title, ha="center", size=10.5, weight="bold")
        top: float = _HEAD
        for case, scale, lines in zip(cases, scales, captions, strict=True):
            axes.plot([8, width - 8], [top, top], color="#dee2e6", linewidth=0.6)
            for line in lines:
                top += _LINE
                axes.text(8, top, line, size=8, color=_GREY)
            _draw_case(axes, case, scale, top + 0.3 * _LINE)
            top += 0.6 * _LINE + case.picture.skeleton.height * scale
        _draw_key(axes, top + 10, any(case.picture.has_true_edges for case in cases))
        return _saved(figure, kind)


def _caption(case: Case, width: float) -> list[str]:
    facts = "  ·  ".join([case.title, *case.facts])
    texts = (facts, case.picture.skeleton.note)
    return [line for text in texts for line in textwrap.wrap(text, int(width / _LETTER))]


def _draw_case(axes: Any, case: Case, scale: float, top: float) -> None:
    skeleton = case.picture.skeleton
    for column, glows in enumerate(case.picture.panels.values()):
        left = (column + 0.5) * _CELL - skeleton.width * scale / 2
        placed = Affine2D().scale(scale).translate(left, top) + axes.transData
        for mark in (*glows, *skeleton.marks):
            axes.add_artist(_patch(mark, scale, placed))
        for it in skeleton.labels:
            size = it.size * scale
            axes.text(it.x, it.y, it.text, size=size, ha="center", va="center", transform=placed)


def _draw_key(axes: Any, top: float, with_true: bool) -> None:
    ramp = LinearSegmentedColormap.from_list("scores", RAMP)
    axes.pcolormesh(np.linspace(52, 132, 21), [top, top + 8], [np.arange(20)], cmap=ramp)
    for x, text in ((8, "score"), (43, "0"), (137, "1")):
        axes.text(x, top + 7, text, size=8)
    if with_true:
        for colour, width in ((TRUE, 9), ("white", 7)):
            axes.plot([175, 190], [top + 4] * 2, color=colour, lw=width, solid_capstyle="round")
        axes.text(200, top + 7, "true edge", size=8)


def _patch(mark: Mark, scale: float, transform: Any) -> PathPatch:
    vertices, codes = [], []
    for command, numbers in re.findall(r"([A-Z])([^A-Z]*)", mark.path):
        points = np.array(numbers.split() or [0, 0], float).reshape(-1, 2)
        vertices += list(points)
        codes += [_CODES.get(command, Path.CLOSEPOLY)] * len(points)
    return PathPatch(
        Path(vertices, codes),
        edgecolor=mark.stroke,
        facecolor=mark.fill,
        linewidth=mark.width * scale,
        linestyle=":" if mark.dashed else "-",
        capstyle="round" if mark.rounded else "butt",
        joinstyle="round",
        transform=transform,
        snap=False,
    )


@contextmanager
def _styled() -> Iterator[None]:
    """The user's own matplotlibrc is set aside: it could send names through TeX."""
    with style.context(["default", _STYLE]):
        yield


def _saved(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(buffer, format=kind, metadata=_UNDATED[kind])
    if kind != "svg" and any("missing from" in str(it.message) for it in caught):
        warn("The figures' font lacks some characters of your names. --figures svg keeps them.")
    return buffer.getvalue()
