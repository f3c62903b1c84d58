"""The report's plots. Each is a function that fills one matplotlib Axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sdcli.diagnostics.evidence import Evidence
from sdcli.diagnostics.findings import Findings
from sdcli.figures.drawing import INK, OTHER, TRUE
from sdcli.graphs import Array

MOST_POINTS = 20_000
_BINS = np.linspace(0, 1, 26)
_PLAIN, _ACCENT = "#3b6ea5", "#d9480f"

Axes = Any
Curve = Sequence[tuple[float, float | None]]


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], None]


@dataclass(frozen=True)
class Chart:
    panels: list[Panel]
    size: tuple[float, float]
    """Of one panel, in inches."""
    columns: int = 4


def denoising_charts(evidence: Evidence, found: Findings, validation: Curve) -> dict[str, Chart]:
    """`validation` is the accuracy that `select-eta` found at each η, if it ran."""
    passes = partial(_passes, evidence)
    by_eta = {f"η = {eta:g}": score for eta, score in evidence.scores.items()}
    charts = {
        "passes": Chart([Panel("First against second score", passes)], (4.6, 4.0)),
        "eta": Chart(_eta_panels(found, validation), (3.5, 2.8), 2),
        "distributions": _distributions(by_eta, evidence.truth),
    }
    if any(it.pearson is not None for it in found.correlations.values()):
        bars = Panel("Correlation of Δs with Δc", partial(_correlations, found))
        charts["correlations"] = Chart([bars], (4.6, 4.0))
    return charts


def score_charts(score: Array, spread: Array | None, truth: Array | None) -> dict[str, Chart]:
    """For masks that have no two passes, as an ensemble's have not."""
    charts = {"distributions": Chart(_distributions({"Scores": score}, truth).panels, (4.6, 3.4))}
    if spread is not None:

        def draw(axes: Axes) -> None:
            _scatter(axes, score, spread, truth)
            axes.set(xlabel="mean score", ylabel="standard deviation", ylim=(-0.01, 0.51))

        charts["spread"] = Chart([Panel("Spread across the models", draw)], (4.6, 3.4))
    return charts


def _kinds(truth: Array | None, count: int) -> list[tuple[str, str, Array]]:
    if truth is None:
        return [("all edges", _PLAIN, np.ones(count, bool))]
    kinds = [("other edges", OTHER, truth == 0), ("true edges", TRUE, truth == 1)]
    return [kind for kind in kinds if kind[2].any()]


def _scatter(axes: Axes, x: Array, y: Array, truth: Array | None) -> None:
    rows = np.random.default_rng(0).choice(len(x), min(len(x), MOST_POINTS), replace=False)
    alpha = float(np.clip(30 / np.sqrt(len(rows)), 0.25, 0.9))
    for label, colour, chosen in _kinds(None if truth is None else truth[rows], len(rows)):
        points = x[rows[chosen]], y[rows[chosen]]
        axes.scatter(*points, s=7, c=colour, alpha=alpha, linewidths=0, rasterized=True)
        axes.scatter([], [], s=22, c=colour, label=label)
    axes.set_xlim(-0.02, 1.02)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, handletextpad=0)
    # The legend takes the line above the plot, where it can hide no point.
    axes.set_title(axes.get_title("left"), pad=22)


def _passes(evidence: Evidence, axes: Axes) -> None:
    _scatter(axes, evidence.first, evidence.second, evidence.truth)
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8, linestyle="--")
    axes.set(xlabel="first pass", ylabel="second pass", ylim=(-0.02, 1.02))


def _correlations(found: Findings, axes: Axes) -> None:
    colours = {"all": _PLAIN, "true": TRUE, "other": OTHER}
    known = {group: it for group, it in found.correlations.items() if it.pearson is not None}
    width, lowest = 0.8 / max(len(known), 2), 0.0
    for place, (group, it) in enumerate(known.items()):
        values = np.array([it.pearson, it.spearman, it.kendall])
        x = np.arange(3) + (place - (len(known) - 1) / 2) * width
        bars = axes.bar(x, values, width * 0.92, color=colours[group], label=f"{group} edges")
        axes.bar_label(bars, fmt="%.2f", fontsize=8, padding=2)
        lowest = min(lowest, values.min())
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set_xticks(range(3), ["Pearson", "Spearman", "Kendall"])
    axes.set_ylim(lowest and lowest - 0.1, 1.06)
    axes.grid(axis="x", visible=False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3, handlelength=0.8)
    axes.set_title(axes.get_title("left"), pad=22)


def _eta_panels(found: Findings, validation: Curve) -> list[Panel]:
    def along(name: str) -> Curve:
        return [(point.eta, getattr(point, name)) for point in found.curve]

    def pairs(name: str) -> Curve:
        return [(point.eta, getattr(point.pairs, name, None)) for point in found.curve]

    plots: dict[str, dict[str, Curve]] = {
        "AUC against the true edges": {"all edges": along("auc"), "by graph": along("graph_auc")},
        "Accuracy": {"these graphs": along("acc"), "validation, head adapted": validation},
        "Mean score": {"these graphs": along("spa")},
        "Pairs, as a share of those ranked wrongly": {
            "corrected": pairs("corrected_share"),
            "broken": pairs("broken_share"),
        },
    }
    panels = []
    for title, lines in plots.items():
        known = {label: [it for it in line if it[1] is not None] for label, line in lines.items()}
        if any(known.values()):
            panels.append(Panel(title, partial(_lines, known, found.eta)))
    return panels


def _lines(lines: Mapping[str, Curve], eta: float, axes: Axes) -> None:
    axes.axvline(eta, color="#868e96", linewidth=1, linestyle=":")
    for (label, line), colour, marker in zip(lines.items(), (_PLAIN, _ACCENT), "os", strict=False):
        if line:
            x, y = zip(*sorted(line), strict=True)
            axes.plot(x, y, color=colour, marker=marker, markersize=3.5, label=label)
    axes.set_xlabel("η")
    if len(lines) > 1:
        axes.legend()


def _distributions(scores: Mapping[str, Array], truth: Array | None) -> Chart:
    """Each kind of edge sums to 1, or the few true edges would not show."""
    kinds = _kinds(truth, len(next(iter(scores.values()))))
    shares = {
        title: [np.histogram(score[chosen], _BINS)[0] / chosen.sum() for *_, chosen in kinds]
        for title, score in scores.items()
    }
    top = 1.05 * float(np.max(list(shares.values())))

    def draw(title: str, axes: Axes) -> None:
        for (label, colour, _), share in zip(kinds, shares[title], strict=True):
            axes.stairs(share, _BINS, fill=True, color=colour, alpha=0.65, label=label)
        axes.set(xlabel="score", ylabel="share", xlim=(0, 1), ylim=(0, top))
        if title == next(iter(shares)):
            axes.legend(loc="upper center", handlelength=0.8)

    return Chart([Panel(title, partial(draw, title)) for title in shares], (2.7, 2.1))
