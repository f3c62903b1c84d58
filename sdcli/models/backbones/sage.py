import torch
from torch import Tensor, nn

from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.layers import Nodes, Norm, edge_map, edge_term
from sdcli.settings import Architecture


class SageLayer(nn.Module):
    """BatchNorm(W h_i + U · mean_j(w_ji h_j)). Edge features enter a message as in GIN."""

    def __init__(self, architecture: Architecture, edge_features: int) -> None:
        super().__init__()
        width = architecture.hidden
        self.averages = architecture.aggregation != "sum"
        self.own = nn.Linear(width, width, bias=False)
        self.neighbours = nn.Linear(width, width)
        self.norm = Norm(width)
        self.edge = edge_map(edge_features, width)

    def forward(self, h: Nodes, batch: Batch, w: Tensor | None, dropout: float) -> Tensor:
        edge = edge_term(self.edge, batch.edge_attr)
        h = h if edge is None else h.lifted()
        if self.averages:
            w = batch.neighbour_share if w is None else w * batch.neighbour_share
        around = ops.aggregate(h.rows, batch, w, edge, with_self=False)
        weight = torch.cat([h.absorb(self.own.weight), h.absorb(self.neighbours.weight)], dim=1)
        return self.norm.between_linear_and_relu(
            torch.cat([h.rows, around], dim=1), weight, self.neighbours.bias, dropout
        )
