"""How far denoising may move a prediction (Propositions 3 and 4), and how far it does.

The prediction f of a graph is the probability of the class that it has under its first mask.
"""

from dataclasses import dataclass

import numpy as np

from sdcli.calibration import log_probabilities
from sdcli.graphs import Array, segment_sums
from sdcli.metrics import Undefined, changed_share, predicted_classes

FIRST_ORDER_NOTE = (
    "Proposition 3 is first-order: it takes the gradient at the first mask alone, "
    "so the measured shift can exceed it."
)
_ROUNDING = 1e-6


@dataclass(frozen=True)
class EtaLimit:
    """The largest η that a proposition allows, if f is to shift by ε at most."""

    every_graph: float
    median_graph: float | None


@dataclass(frozen=True)
class Shift:
    """|f(denoised) − f(first)| over the graphs."""

    mean: float
    largest: float
    within_epsilon: float
    class_changed: float


@dataclass(frozen=True)
class FirstOrder:
    """Proposition 3's bound on the shift: its mean, and the share of graphs that keep to it."""

    bound: float
    held: float


def removed_score(first: Array, score: Array, edge_ptr: Array) -> Array:
    """G: ‖first − score‖₁. It bounds Proposition 4's shift under any rule (Eq. 79)."""
    return segment_sums(np.abs(first - score), edge_ptr)


def unstable_score(first: Array, change: Array, edge_ptr: Array) -> Array:
    """G: Σ m Δs, which is what Equation 16 removes at η = 1."""
    return segment_sums(first.astype(np.float64) * change, edge_ptr)


def steepest(gradient: Array, edge_ptr: Array) -> Array:
    """G: ‖∇f‖∞."""
    norms, filled = np.zeros(len(edge_ptr) - 1), np.diff(edge_ptr) > 0
    norms[filled] = np.maximum.reduceat(np.abs(gradient), edge_ptr[:-1][filled])
    return norms


def eta_limit(shift_per_eta: Array, epsilon: float) -> EtaLimit:
    """Equation 20 or 66, given each graph's denominator."""
    worst, median = float(shift_per_eta.max()), float(np.median(shift_per_eta))
    if worst == 0:
        raise Undefined("the bound on the shift is 0, so it allows any η")
    return EtaLimit(epsilon / worst, epsilon / median if median else None)


def prediction(logits: Array, first_logits: Array) -> Array:
    """G: f under the mask that gave `logits`."""
    return np.exp(
        log_probabilities(logits)[np.arange(len(logits)), predicted_classes(first_logits)]
    )


def shift(first_logits: Array, logits: Array, epsilon: float) -> Shift:
    moved = _shifts(first_logits, logits)
    within = float(np.mean(moved <= epsilon))
    return Shift(
        float(moved.mean()), float(moved.max()), within, changed_share(first_logits, logits)
    )


def first_order(first_logits: Array, logits: Array, bounds: Array) -> FirstOrder:
    held = _shifts(first_logits, logits) <= bounds + _ROUNDING
    return FirstOrder(float(bounds.mean()), float(held.mean()))


def _shifts(first_logits: Array, logits: Array) -> Array:
    return np.abs(prediction(logits, first_logits) - prediction(first_logits, first_logits))
