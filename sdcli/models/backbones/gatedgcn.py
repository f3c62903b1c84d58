from torch import Tensor, nn

from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.layers import Nodes, Norm, edge_map, edge_term
from sdcli.settings import Architecture


class GatedGcnLayer(nn.Module):
    """BatchNorm(W h_i + Σ_j w_ji · σ(A h_i + C h_j) ⊙ U h_j).

    Edge features add one linear term inside the gate and one to U h_j.
    """

    def __init__(self, architecture: Architecture, edge_features: int) -> None:
        super().__init__()
        width = architecture.hidden
        self.maps = nn.Linear(width, 4 * width)  # W, A, C and U, stacked.
        self.norm = Norm(width)
        self.edge = edge_map(edge_features, 2 * width)

    def forward(self, h: Nodes, batch: Batch, w: Tensor | None, dropout: float) -> Tensor:
        terms = ops.linear(h.rows, h.absorb(self.maps.weight), self.maps.bias)
        summed = ops.gated_aggregate(terms, batch, w, edge_term(self.edge, batch.edge_attr))
        return self.norm.then_relu(summed, dropout)
