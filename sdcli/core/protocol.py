"""What a user's own model offers. It needs no base class: having the methods is enough."""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from torch import Tensor
    from torch_geometric.data import Batch


@runtime_checkable
class ExplainingModel(Protocol):
    """`batch` is a PyG batch of G graphs and E edges, with neither labels nor true edges.

    An optional attribute `vocabulary` names the node categories of the first columns of `x`.
    """

    def explain(self, batch: "Batch", edge_weight: "Tensor") -> "Tensor":
        """E scores from 0 to 1, with each message scaled by its weight. A first pass gets ones."""


@runtime_checkable
class PredictingModel(ExplainingModel, Protocol):
    def predict(self, batch: "Batch", edge_weight: "Tensor") -> "Tensor":
        """The weighted graphs' logits: G or G × 1 for two classes, or G × classes."""
