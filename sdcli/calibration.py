"""The formulas that calibrate masks. They take arrays and know nothing of models or files."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from sdcli.errors import InputError
from sdcli.graphs import Array

Scores = TypeVar("Scores")
"""A NumPy array or a torch tensor, with a score for each edge."""

DEFAULT_ETA = 1.0


def self_denoise(first: Scores, second: Scores, eta: float) -> Scores:
    """Equation 16: max(0, (1 − η |first − second|) · first)."""
    return ((1 - eta * abs(first - second)) * first).clip(min=0)  # type: ignore[operator]


def check_eta(eta: float) -> float:
    # Past this, η is infinite in float32, and infinity times an unmoved edge's 0 is NaN.
    if not (math.isfinite(eta) and 0 <= eta <= 1e38):
        raise InputError(f"η (--eta) must be a finite number, 0 or more, not {eta}.")
    return abs(float(eta))


def best_eta(accuracy: dict[float, float]) -> float:
    """The best validation accuracy. A tie goes to the η nearest 1, then to the smaller."""
    return min(accuracy, key=lambda eta: (-accuracy[eta], round(abs(eta - 1), 9), eta))


def mean_and_spread(masks: Sequence[Array]) -> tuple[Array, Array]:
    """Explanation ensembling: each edge's mean over the models, and its population deviation."""
    mean = sum((mask.astype(np.float64) for mask in masks), np.zeros(1)) / len(masks)
    variance = sum(((mask - mean) ** 2 for mask in masks), np.zeros(1)) / len(masks)
    return mean.astype(np.float32), np.sqrt(variance).astype(np.float32)


def pairwise_difference(masks: Sequence[Array]) -> Array:
    """Each edge's absolute difference between two models, averaged over all pairs."""
    pairs = list(combinations(masks, 2))
    return sum((np.abs(one - other) for one, other in pairs), np.zeros(1)) / len(pairs)


def log_probabilities(logits: Array) -> Array:
    """G × C logits to a column for each class; one logit stands for two classes."""
    wide = logits.astype(np.float64)
    if wide.shape[1] == 1:
        wide = np.pad(wide, ((0, 0), (1, 0)))
    return wide - np.logaddexp.reduce(wide, axis=1, keepdims=True)


def mean_prediction(logits: Sequence[Array]) -> Array:
    """The logits of the models' mean class probabilities, finite however sure they all are."""
    stacked = np.stack([log_probabilities(one) for one in logits])
    mean = np.logaddexp.reduce(stacked, axis=0) - math.log(len(logits))
    return (mean[:, 1:] - mean[:, :1] if logits[0].shape[1] == 1 else mean).astype(np.float32)
