"""Small parts that backbones and heads share."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from sdcli.models import ops
from sdcli.models.ops.plain import relu_dropout


@dataclass(frozen=True)
class Nodes:
    """Node states `rows @ lift.T`, with the product left for the next linear map to absorb.

    Summing over neighbours commutes with `lift`, so a first layer can sum the few input
    columns rather than the many hidden ones.
    """

    rows: Tensor
    lift: Tensor | None = None

    def absorb(self, weight: Tensor) -> Tensor:
        """The weight that does to `rows` what `weight` does to the states."""
        return weight if self.lift is None else weight @ self.lift

    def lifted(self) -> "Nodes":
        return self if self.lift is None else Nodes(ops.linear(self.rows, self.lift, None))


class Norm(nn.BatchNorm1d):
    """BatchNorm. A single row has no spread of its own, so it takes the running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if self._measures(input):
            return super().forward(input)
        return F.batch_norm(
            input, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )

    def then_relu(self, x: Tensor, dropout: float) -> Tensor:
        if self._measures(x):
            return ops.batch_norm_relu(x, self, dropout)
        return relu_dropout(self(x), dropout)

    def between_linear_and_relu(
        self, x: Tensor, weight: Tensor, bias: Tensor, dropout: float
    ) -> Tensor:
        if self._measures(x):
            return ops.batch_norm_relu(ops.linear(x, weight, bias), self, dropout)
        # With fixed statistics the norm is one more linear map, and folds into the one before.
        assert self.running_mean is not None and self.running_var is not None
        scale = self.weight * (self.running_var + self.eps).rsqrt()
        shift = (bias - self.running_mean) * scale + self.bias
        return ops.linear_relu(x, weight * scale.unsqueeze(1), shift, dropout)

    def _measures(self, x: Tensor) -> bool:
        return self.training and x.shape[0] > 1


def edge_map(features: int, width: int) -> nn.Linear | None:
    return nn.Linear(features, width) if features else None


def edge_term(linear: nn.Linear | None, edge_attr: Tensor | None) -> Tensor | None:
    if linear is None or edge_attr is None:
        return None
    return ops.linear(edge_attr, linear.weight, linear.bias)
