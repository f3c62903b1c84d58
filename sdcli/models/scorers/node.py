from torch import Tensor

from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.scorers.base import Scorer


class NodeScorer(Scorer):
    """Scores nodes. An edge gets the product of its two ends."""

    on_edges = False

    def widen(self, h: Tensor, batch: Batch, dropout: float) -> Tensor:
        return ops.graph_norm_relu(ops.linear(h, self.wide.weight, None), batch, False, dropout)

    def project(self, h: Tensor, weight: Tensor, bias: Tensor | None, batch: Batch) -> Tensor:
        return ops.linear(h, weight, bias)

    def mask(self, a: Tensor, batch: Batch) -> Tensor:
        return a.index_select(0, batch.source) * a.index_select(0, batch.target)
