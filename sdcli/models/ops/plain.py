"""Each operation in plain torch: its definition, and what runs wherever the kernels do not.

`w` is a weight for each edge, or None for 1. `dropout` is a rate, and 0 outside training.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sdcli.models.batch import Batch

GRAPH_NORM_EPS = 1e-5


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return F.linear(x, weight, bias)


def linear_relu(x: Tensor, weight: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    return relu_dropout(F.linear(x, weight, bias), dropout)


def relu_dropout(x: Tensor, dropout: float) -> Tensor:
    return F.dropout(F.relu(x), dropout) if dropout else F.relu(x)


def batch_norm_relu(x: Tensor, norm: nn.BatchNorm1d, dropout: float) -> Tensor:
    """Normalise by this batch's own statistics, and move the running ones."""
    return relu_dropout(norm(x), dropout)


def graph_norm_relu(x: Tensor, batch: Batch, on_edges: bool, dropout: float) -> Tensor:
    """Instance norm over each graph's rows, which are its nodes or its edges."""
    ptr = batch.edge_ptr if on_edges else batch.node_ptr
    graph = batch.edge_graph if on_edges else batch.node_graph
    count = ptr.diff().clamp(min=1).unsqueeze(1)
    centred = x - (_sum_into(x, graph, batch.graph_count) / count).index_select(0, graph)
    variance = _sum_into(centred * centred, graph, batch.graph_count) / count
    normalised = centred * (variance + GRAPH_NORM_EPS).rsqrt().index_select(0, graph)
    return relu_dropout(normalised, dropout)


def pair_norm_relu(halves: Tensor, batch: Batch, dropout: float) -> Tensor:
    """N × 2D to E × D: the source's left half plus the target's right, normalised per graph."""
    left, right = halves.chunk(2, dim=1)
    pairs = left.index_select(0, batch.source) + right.index_select(0, batch.target)
    return graph_norm_relu(pairs, batch, True, dropout)


def aggregate(
    h: Tensor, batch: Batch, w: Tensor | None, edge: Tensor | None, with_self: bool
) -> Tensor:
    """Σ_j w_ji h_j, or Σ_j w_ji ReLU(h_j + edge_ji); plus h_i if `with_self`."""
    messages = h.index_select(0, batch.source)
    if edge is not None:
        messages = F.relu(messages + edge)
    return _deliver(messages, batch, w, h if with_self else torch.zeros_like(h))


def gated_aggregate(terms: Tensor, batch: Batch, w: Tensor | None, edge: Tensor | None) -> Tensor:
    """own_i + Σ_j w_ji σ(key_i + query_j) ⊙ value_j, from the four blocks of `terms`.

    The two blocks of `edge` are added to the gate and to the value.
    """
    own, key, query, value = terms.chunk(4, dim=1)
    gate = key.index_select(0, batch.target) + query.index_select(0, batch.source)
    value = value.index_select(0, batch.source)
    if edge is not None:
        edge_gate, edge_value = edge.chunk(2, dim=1)
        gate, value = gate + edge_gate, value + edge_value
    return _deliver(gate.sigmoid() * value, batch, w, own)


def pool(h: Tensor, batch: Batch, order: Tensor | None) -> Tensor:
    """The sum of each graph's rows, after permuting all rows by `order`."""
    rows = h if order is None else h.index_select(0, order)
    return _sum_into(rows, batch.node_graph, batch.graph_count)


def _deliver(messages: Tensor, batch: Batch, w: Tensor | None, start: Tensor) -> Tensor:
    weighted = messages if w is None else messages * w.unsqueeze(1)
    return start.index_add(0, batch.target, weighted)


def _sum_into(rows: Tensor, segment: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.shape[1]).index_add_(0, segment, rows)
