"""A drawn graph as plain shapes, which the page and matplotlib both render. y points down."""

import re
from dataclasses import dataclass, field

import numpy as np

from sdcli.graphs import Array

BOND = 40.0
"""The length that an edge is drawn at."""
MARGIN = 0.45 * BOND
INK, TRUE, OTHER = "#212529", "#087f5b", "#7c5cbf"
RAMP = ("#ffffff", "#fff3bf", "#ffdc6b", "#ffb64d", "#ff8a4c")
"""From a score of 0 to 1. All are light enough to read a bond or an atom on."""
GLOW, OUTLINE = 0.42 * BOND, 1.6


@dataclass(frozen=True)
class Mark:
    path: str
    """SVG path data, with the commands M, L, Q, C and Z alone."""
    stroke: str = "none"
    fill: str = "none"
    width: float = 0.0
    dashed: bool = False
    rounded: bool = False
    tip: str = ""


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    size: float


@dataclass(frozen=True)
class Skeleton:
    """What all panels of a case share. Scores are painted underneath it."""

    width: float
    height: float
    points: Array
    """N × 2."""
    marks: list[Mark]
    labels: list[Label] = field(default_factory=list)
    note: str = ""


def readable(text: str, longest: int = 80) -> str:
    """A user's text, cut short, and without the characters that XML forbids or that reorder it."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def polyline(*points: Array) -> str:
    return "M " + " L ".join(map(_spelled, points))


def circle(centre: Array, radius: float) -> str:
    handle = 0.5523  # Four Bézier curves with these handles are a circle to the eye.
    quarter = np.array([1 + handle * 1j, handle + 1j, 1j])
    turned = np.concatenate([[1], *(quarter * 1j**turn for turn in range(4))]) * radius
    start, *rest = map(_spelled, centre + np.stack([turned.real, turned.imag], axis=1))
    return (
        f"M {start} " + " ".join(f"C {' '.join(rest[at : at + 3])}" for at in (0, 3, 6, 9)) + " Z"
    )


def edge_path(points: Array, one: int, other: int) -> str:
    if one == other:
        return circle(points[one] - [0, 0.25 * BOND], 0.2 * BOND)
    return polyline(points[one], points[other])


def colour_of(score: float) -> str:
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in RAMP]).T
    places = np.linspace(0, 1, len(RAMP))
    return "#" + bytes(round(np.interp(score, places, it)) for it in channels).hex()


def glows(points: Array, ends: Array, scores: Array, true: Array) -> list[Mark]:
    """A band under each edge of `ends`, 2 × B. High scores lie on top; true edges get a rim."""
    paths = [edge_path(points, *pair) for pair in ends.T.tolist()]
    marks = []
    if true.any():
        together = " ".join(path for path, is_true in zip(paths, true, strict=True) if is_true)
        for colour, width in ((TRUE, GLOW + 4 * OUTLINE), ("#ffffff", GLOW + 2 * OUTLINE)):
            marks.append(Mark(together, colour, width=width, rounded=True))
    for at in np.argsort(scores, kind="stable").tolist():
        score = float(scores[at])
        width = GLOW * (0.55 + 0.45 * score)
        marks.append(
            Mark(paths[at], colour_of(score), width=width, rounded=True, tip=f"{score:.3f}")
        )
    return marks


def _spelled(point: Array) -> str:
    return f"{point[0]:.1f} {point[1]:.1f}"
