from torch import Tensor, nn

from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.settings import Architecture


class Scorer(nn.Module):
    """Three linear layers; the first two are followed by instance norm, ReLU and dropout."""

    on_edges: bool

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        inputs = architecture.hidden * (2 if self.on_edges else 1)
        self._dropout = architecture.scorer_dropout
        # Instance norm would cancel a bias in these two.
        self.wide = nn.Linear(inputs, 2 * inputs, bias=False)
        self.narrow = nn.Linear(2 * inputs, architecture.hidden, bias=False)
        self.out = nn.Linear(architecture.hidden, 1)

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        dropout = self._dropout if self.training else 0.0
        narrow = ops.linear(self.widen(h, batch, dropout), self.narrow.weight, None)
        narrow = ops.graph_norm_relu(narrow, batch, self.on_edges, dropout)
        return ops.linear(narrow, self.out.weight, self.out.bias).squeeze(1)

    def widen(self, h: Tensor, batch: Batch, dropout: float) -> Tensor:
        """The first hidden layer."""
        raise NotImplementedError

    def project(self, h: Tensor, weight: Tensor, bias: Tensor | None, batch: Batch) -> Tensor:
        """A linear map in the place of the first layer's, with no norm after it."""
        raise NotImplementedError

    def mask(self, a: Tensor, batch: Batch) -> Tensor:
        raise NotImplementedError
