"""Classifiers on a pooled graph, listed in `sdcli.registry.HEADS`."""

from torch import Tensor, nn

from sdcli.models import ops
from sdcli.models.layers import Norm


class BlockHead(nn.Module):
    """The block B (Linear, BatchNorm, ReLU, Linear), then BatchNorm and Linear."""

    def __init__(self, width: int, logits: int) -> None:
        super().__init__()
        self.inner = nn.Linear(width, width)
        self.norm = Norm(width)
        self.outer = nn.Linear(width, width)
        self.last_norm = Norm(width)
        self.out = nn.Linear(width, logits)

    def forward(self, pooled: Tensor) -> Tensor:
        inner = self.norm.between_linear_and_relu(pooled, self.inner.weight, self.inner.bias, 0.0)
        outer = ops.linear(inner, self.outer.weight, self.outer.bias)
        return ops.linear(self.last_norm(outer), self.out.weight, self.out.bias)


class LinearHead(nn.Module):
    """One Linear, as in the original GSAT repository."""

    def __init__(self, width: int, logits: int) -> None:
        super().__init__()
        self.out = nn.Linear(width, logits)

    def forward(self, pooled: Tensor) -> Tensor:
        return ops.linear(pooled, self.out.weight, self.out.bias)
