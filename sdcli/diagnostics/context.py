"""Does an edge's score move with the scores around it? (Eqs. 13 and 14)"""

from dataclasses import dataclass

import numpy as np

from sdcli.graphs import Array, owners, spans
from sdcli.metrics import Undefined

_EDGES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Correlations:
    """Of Δs with Δc, over the `edges` that have a neighbour. Kendall's is τ-b."""

    pearson: float | None = None
    spearman: float | None = None
    kendall: float | None = None
    edges: int = 0


def score_change(first: Array, second: Array) -> Array:
    """Δs, Equation 13."""
    return np.abs(first - second)


def context_change(change: Array, edge_index: Array, edge_ptr: Array) -> Array:
    """Δc, Equation 14: the mean Δs of each edge's neighbours, or NaN where it has none.

    A neighbour shares an end with the edge. Edges between the very same nodes, its reverse and
    any repeats, are left out: they mirror its score, and would correlate it with itself.
    """
    means = np.empty(len(change))
    for span in spans(edge_ptr, _EDGES_AT_ONCE):
        edges = slice(edge_ptr[span.start], edge_ptr[span.stop])
        graph = owners(edge_ptr[span.start : span.stop + 1])
        means[edges] = _neighbour_means(change[edges], graph << 32 | edge_index[:, edges])
    return means


def correlations(change: Array, context: Array) -> Correlations:
    from scipy import stats

    known = ~np.isnan(context)
    change, context = change[known].astype(np.float64), context[known]
    if len(change) < 2:
        raise Undefined("fewer than two such edges have a neighbour")
    if np.ptp(change) == 0 or np.ptp(context) == 0:
        raise Undefined("these edges, or their neighbours, all move by the same amount")
    return Correlations(
        pearson=float(np.corrcoef(change, context)[0, 1]),
        spearman=float(np.corrcoef(stats.rankdata(change), stats.rankdata(context))[0, 1]),
        kendall=float(stats.kendalltau(change, context).statistic),
        edges=len(change),
    )


def _neighbour_means(change: Array, ends: Array) -> Array:
    """Sums at each node stand in for lists of neighbours, so a hub costs only its degree."""
    low, high = np.sort(np.unique(ends, return_inverse=True)[1].reshape(2, -1), axis=0)
    pair = np.unique(low << 32 | high, return_inverse=True)[1]
    two_ends = low != high

    def around(values: Array) -> Array:
        at_node, at_pair = np.zeros(2 * len(values), np.int64), np.zeros(len(values), np.int64)
        np.add.at(at_node, low, values)
        np.add.at(at_node, high, values * two_ends)
        np.add.at(at_pair, pair, values)
        return at_node[low] - at_pair[pair] + (at_node[high] - at_pair[pair]) * two_ends

    # In fixed point the subtraction is exact, so equal neighbourhoods tie, as ranks need them to.
    unit = 2.0 ** (62 - len(change).bit_length())
    sums = around(np.rint(change.astype(np.float64) * unit).astype(np.int64))
    counts = around(np.ones(len(change), np.int64))
    return np.divide(sums / unit, counts, out=np.full(len(change), np.nan), where=counts > 0)
