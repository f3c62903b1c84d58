"""Pairs of a true edge and another edge: which does denoising put in order? (Proposition 2)"""

from dataclasses import dataclass

import numpy as np

from sdcli.graphs import Array, segment_sums

RIGHT, TIED, WRONG = range(3)
"""The true edge scores above, level with, or below the other."""


@dataclass(frozen=True)
class Ranking:
    """How the first pass ranks all pairs, pooled over graphs as `auc` pools them."""

    right: int
    tied: int
    wrong: int
    correctable: int
    """Wrong pairs whose other edge moves more (Eq. 17). Equation 16 can correct no others."""


@dataclass(frozen=True)
class PairChanges:
    """Counts of pairs. Clipping is what makes most ties: two edges both at 0."""

    corrected: int
    broken: int
    wrong_to_tied: int
    right_to_tied: int
    tied_to_right: int
    tied_to_wrong: int
    corrected_share: float | None
    broken_share: float | None
    """Over the pairs that were wrong, as `corrected_share` is, so it can pass 1."""
    true_clipped: float
    """The share of true edges lowered to 0, for which Proposition 2 does not hold."""


def ranking(first: Array, change: Array, true: Array) -> Ranking:
    table = pair_table(first, change, true)
    right, tied, wrong = table.sum(axis=1).tolist()
    return Ranking(right, tied, wrong, correctable=int(table[WRONG, WRONG]))


def pair_changes(first: Array, score: Array, true: Array) -> PairChanges:
    table = pair_table(first, score, true).tolist()
    corrected, broken, wrong = table[WRONG][RIGHT], table[RIGHT][WRONG], sum(table[WRONG])
    return PairChanges(
        corrected=corrected,
        broken=broken,
        wrong_to_tied=table[WRONG][TIED],
        right_to_tied=table[RIGHT][TIED],
        tied_to_right=table[TIED][RIGHT],
        tied_to_wrong=table[TIED][WRONG],
        corrected_share=corrected / wrong if wrong else None,
        broken_share=broken / wrong if wrong else None,
        true_clipped=float(np.mean((score[true] == 0) & (first[true] > 0))),
    )


def pair_table(before: Array, after: Array, true: Array) -> Array:
    """3 × 3 exact counts of pairs, by their order under `before` (rows) and `after` (columns)."""
    ours, others = (
        rows[np.argsort(before[rows], kind="stable")] for rows in map(np.flatnonzero, (true, ~true))
    )
    levels, ranks, sizes = np.unique(after[others], return_inverse=True, return_counts=True)
    stops = [before[others].searchsorted(before[ours], side) for side in ("left", "right")]
    limits = [levels.searchsorted(after[ours], side) for side in ("left", "right")]
    # Cumulative counts: the other edge is below, at most level with, or anywhere to the true one.
    upto = np.zeros((4, 4), np.int64)
    found = _count_below(ranks, np.concatenate(stops).reshape(2, 1, -1), np.stack(limits))
    upto[1:3, 1:3] = found.sum(axis=2)
    upto[1:3, 3] = np.sum(stops, axis=1)
    upto[3, 1:3] = np.append(0, sizes.cumsum())[np.stack(limits)].sum(axis=1)
    upto[3, 3] = len(ours) * len(others)
    return np.diff(np.diff(upto, axis=0), axis=1)


def auc_gain_error(first: Array, score: Array, true: Array, edge_ptr: Array) -> float:
    """The standard error of the change in pooled AUC. Graphs are the units, and need to be two.

    This is DeLong's estimate, with the parts of one graph's edges summed before squaring.
    """
    influence = np.empty(len(first))
    for side, sign in ((true, 1), (~true, -1)):
        gain = sign * (_share_beaten(score, side) - _share_beaten(first, side))
        influence[side] = (gain - gain.mean()) / len(gain)
    by_graph = segment_sums(influence, edge_ptr)[np.diff(edge_ptr) > 0]
    return float(np.sqrt(len(by_graph) * by_graph.var(ddof=1)))


def _share_beaten(score: Array, side: Array) -> Array:
    rivals, ours = np.sort(score[~side]), score[side]
    return (rivals.searchsorted(ours) + rivals.searchsorted(ours, "right")) / (2 * len(rivals))


def _count_below(values: Array, stops: Array, limits: Array) -> Array:
    """How many of `values[:stop]` are under `limit`, for all stops and limits, broadcast.

    A wavelet matrix, walked by all queries at once: linear work for each bit of the values.
    """
    stop = stops + np.zeros_like(limits)
    start, counts = np.zeros_like(limits), np.zeros_like(stop)
    zeros_before = np.zeros(len(values) + 1, np.int64)
    for bit in reversed(range(int(values.max(initial=0) + 1).bit_length())):
        is_zero, wants_one = (values >> bit) & 1 == 0, (limits >> bit) & 1 == 1
        np.cumsum(is_zero, out=zeros_before[1:])
        at_start, at_stop = zeros_before[start], zeros_before[stop]
        counts += (at_stop - at_start) * wants_one
        start = np.where(wants_one, zeros_before[-1] + start - at_start, at_start)
        stop = np.where(wants_one, zeros_before[-1] + stop - at_stop, at_stop)
        values = np.concatenate([values[is_zero], values[~is_zero]])
    return counts
