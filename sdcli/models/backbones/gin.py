from torch import Tensor, nn

from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.layers import Nodes, Norm, edge_map, edge_term
from sdcli.settings import Architecture


class GinLayer(nn.Module):
    """B(h_i + Σ_j w_ji h_j), where the block B is Linear, BatchNorm, ReLU, Linear."""

    def __init__(self, architecture: Architecture, edge_features: int) -> None:
        super().__init__()
        width = architecture.hidden
        self.inner = nn.Linear(width, width)
        self.norm = Norm(width)
        self.outer = nn.Linear(width, width)
        self.edge = edge_map(edge_features, width)

    def forward(self, h: Nodes, batch: Batch, w: Tensor | None, dropout: float) -> Tensor:
        edge = edge_term(self.edge, batch.edge_attr)
        h = h if edge is None else h.lifted()
        summed = ops.aggregate(h.rows, batch, w, edge, with_self=True)
        inner = self.norm.between_linear_and_relu(
            summed, h.absorb(self.inner.weight), self.inner.bias, 0.0
        )
        return ops.linear_relu(inner, self.outer.weight, self.outer.bias, dropout)
