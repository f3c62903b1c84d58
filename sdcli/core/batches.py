"""Cutting batches out of flat arrays."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sdcli.graphs import Array, Graphs, owners, pointers
from sdcli.models.batch import Batch, segment_of


def make_batch(graphs: Graphs, device: torch.device, with_reverse: bool) -> Batch:
    def moved(array: Array) -> Tensor:
        return torch.from_numpy(np.require(array, None, ("C", "W"))).to(device)

    ends = graphs.global_edge_index()
    has_edge_features = graphs.edges.layout.width > 0
    return Batch(
        x=moved(graphs.nodes.dense(graphs.node_count)),
        edge_attr=moved(graphs.edges.dense(graphs.edge_count)) if has_edge_features else None,
        source=moved(ends[0]),
        target=moved(ends[1]),
        node_ptr=moved(graphs.node_ptr),
        edge_ptr=moved(graphs.edge_ptr),
        reverse=moved(reverse_edges(ends, graphs.edge_ptr)) if with_reverse else None,
        y=None if graphs.y is None else moved(graphs.y),
    )


def reverse_edges(ends: Array, edge_ptr: Array) -> Array:
    """Each edge's opposite, in a graph where every edge has one. In other graphs, itself."""
    source, target = ends
    itself = np.arange(len(source))
    keys, wanted = source << 32 | target, target << 32 | source
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    one_way = keys[found] != wanted
    if not one_way.any():
        return found
    graph = owners(edge_ptr)
    return np.where(np.isin(graph, graph[one_way]), itself, found)


def shuffled_rows(count: int, size: int) -> tuple[Tensor, list[slice]]:
    """A random order and its batches. A last row joins the batch before, for BatchNorm's sake."""
    starts = list(range(0, count - 1 if size > 1 else count, size)) or [0]
    return torch.randperm(count), list(map(slice, starts, [*starts[1:], count]))


class Resident:
    """A training split that stays on the device. Cutting a batch waits for nothing from it."""

    def __init__(self, graphs: Graphs, whole: Batch) -> None:
        self.whole = whole
        self._sizes = np.diff(graphs.node_ptr), np.diff(graphs.edge_ptr)

    def shuffled(self, size: int) -> Iterator[Batch]:
        whole, device = self.whole, self.whole.x.device
        order, batches = shuffled_rows(whole.graph_count, size)
        # The host knows every size, and the device gets the epoch's offsets in one go.
        nodes_before, edges_before = (pointers(sizes[order.numpy()]) for sizes in self._sizes)
        node_ptr, edge_ptr = (
            torch.from_numpy(it).to(device) for it in (nodes_before, edges_before)
        )
        order = order.to(device)
        for rows in batches:
            fences = slice(rows.start, rows.stop + 1)
            yield self._cut(
                order[rows],
                node_ptr[fences] - int(nodes_before[rows.start]),
                edge_ptr[fences] - int(edges_before[rows.start]),
                int(nodes_before[rows.stop] - nodes_before[rows.start]),
                int(edges_before[rows.stop] - edges_before[rows.start]),
            )

    def _cut(
        self, graphs: Tensor, node_ptr: Tensor, edge_ptr: Tensor, node_count: int, edge_count: int
    ) -> Batch:
        whole, device = self.whole, graphs.device
        # A shift is how far a graph's rows lie from where the batch wants them.
        node_shift = whole.node_ptr.index_select(0, graphs) - node_ptr[:-1]
        edge_shift = whole.edge_ptr.index_select(0, graphs) - edge_ptr[:-1]
        edge_graph = segment_of(edge_ptr, edge_count)
        end_shift = node_shift.index_select(0, edge_graph)
        edge_shift = edge_shift.index_select(0, edge_graph)
        nodes = torch.arange(node_count, device=device)
        nodes += node_shift.repeat_interleave(node_ptr.diff(), output_size=node_count)
        edges = torch.arange(edge_count, device=device) + edge_shift
        reverse = _rows(whole.reverse, edges)
        return Batch(
            x=whole.x.index_select(0, nodes),
            edge_attr=_rows(whole.edge_attr, edges),
            source=whole.source.index_select(0, edges) - end_shift,
            target=whole.target.index_select(0, edges) - end_shift,
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            reverse=None if reverse is None else reverse - edge_shift,
            y=_rows(whole.y, graphs),
            teacher=_rows(whole.teacher, edges),
        )


def _rows(tensor: Tensor | None, rows: Tensor) -> Tensor | None:
    return None if tensor is None else tensor.index_select(0, rows)
