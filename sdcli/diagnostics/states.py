"""The three states of an edge (Hypothesis 1), and the budget that they need (Proposition 1)."""

import math
from dataclasses import dataclass

import numpy as np

from sdcli.graphs import Array
from sdcli.metrics import Undefined

STABLE_HIGH, STABLE_LOW, CONTEXT_DRIVEN = range(3)


@dataclass(frozen=True)
class States:
    """Shares of the edges, which sum to 1."""

    stable_high: float
    stable_low: float
    context_driven: float
    edges: int


@dataclass(frozen=True)
class Budget:
    """For the mean graph, in units of summed first-pass score."""

    edges: float
    spent: float
    sufficient: float
    """The right side of Equation 11: a budget K this large holds with probability q."""


def edge_states(first: Array, change: Array, tolerance: float, threshold: float) -> Array:
    """The states are latent, so thresholds stand in for them."""
    stable = np.where(first >= threshold, STABLE_HIGH, STABLE_LOW)
    return np.where(change > tolerance, CONTEXT_DRIVEN, stable).astype(np.uint8)


def state_shares(states: Array) -> States:
    if not len(states):
        raise Undefined("there are no such edges")
    high, low, context = (np.bincount(states, minlength=3) / len(states)).tolist()
    return States(high, low, context, len(states))


def budget(first: Array, states: Array, graphs: int, confidence: float) -> Budget:
    """Equation 11 is the score spent, plus Equation 10's margin for each context-driven edge."""
    spent = float(first.sum(dtype=np.float64))
    margin = math.sqrt(confidence / (1 - confidence)) / 2
    needed = spent + margin * int(np.count_nonzero(states == CONTEXT_DRIVEN))
    return Budget(len(first) / graphs, spent / graphs, needed / graphs)
