import torch
from torch import Tensor, nn

from sdcli.graphs import Schema
from sdcli.models.batch import Batch
from sdcli.models.layers import Nodes
from sdcli.registry import BACKBONES
from sdcli.settings import Architecture


class Encoder(nn.Module):
    """H(G, w): a linear map of the node features, then the backbone's layers. N × hidden."""

    def __init__(self, architecture: Architecture, schema: Schema) -> None:
        super().__init__()
        layer = BACKBONES.load(architecture.backbone)
        self.dropout = architecture.dropout
        self.embed = nn.Linear(schema.nodes.width, architecture.hidden)
        self.layers = nn.ModuleList(
            layer(architecture, schema.edges.width) for _ in range(architecture.layers)
        )

    def forward(self, batch: Batch, w: Tensor | None = None) -> Tensor:
        h = self._embedded(batch)
        for layer in self.layers:
            h = Nodes(layer(h, batch, w, self.dropout if self.training else 0.0))
        return h.rows

    def _embedded(self, batch: Batch) -> Nodes:
        x, weight = batch.affine_x, self.embed.weight
        padding = weight.new_zeros(len(weight), x.shape[1] - weight.shape[1] - 1)
        h = Nodes(x, torch.cat([weight, self.embed.bias.unsqueeze(1), padding], dim=1))
        return h if x.shape[1] < len(weight) else h.lifted()
