"""Several graphs as one, on a device."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


def segment_of(ptr: Tensor, count: int) -> Tensor:
    """Each item's segment. Given `count`, a GPU need not report the size to the host."""
    return torch.repeat_interleave(ptr.diff(), output_size=count)


@dataclass(frozen=True)
class Batch:
    """G graphs, N nodes, E directed edges. Indices are int64 and count across the batch."""

    x: Tensor
    """N × node features."""
    edge_attr: Tensor | None
    source: Tensor
    target: Tensor
    node_ptr: Tensor
    edge_ptr: Tensor
    reverse: Tensor | None = None
    """E: each edge's opposite in an undirected graph, else itself. Only where a model asks."""
    y: Tensor | None = None
    teacher: Tensor | None = None
    """E: the mask to imitate, when distilling."""

    @property
    def graph_count(self) -> int:
        return self.node_ptr.shape[0] - 1

    @property
    def node_count(self) -> int:
        return self.x.shape[0]

    @property
    def edge_count(self) -> int:
        return self.source.shape[0]

    @cached_property
    def node_graph(self) -> Tensor:
        return segment_of(self.node_ptr, self.node_count)

    @cached_property
    def edge_graph(self) -> Tensor:
        return segment_of(self.edge_ptr, self.edge_count)

    @cached_property
    def neighbour_share(self) -> Tensor:
        """E: one over the number of edges that arrive where this one does."""
        ones = self.x.new_ones(self.edge_count)
        degree = self.x.new_zeros(self.node_count).index_add_(0, self.target, ones)
        return degree.index_select(0, self.target).reciprocal_()

    @cached_property
    def affine_x(self) -> Tensor:
        """`x`, a column of ones to carry a bias, and zeros up to a whole vector register."""
        width = self.x.shape[1]
        extended = self.x.new_zeros(self.node_count, (width + 8) // 8 * 8)
        extended[:, :width] = self.x
        extended[:, width] = 1
        return extended
