import torch
from torch import Tensor

from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.scorers.base import Scorer


class EdgeScorer(Scorer):
    """Scores [h_source; h_target] (Eq. 93). An undirected edge gets the mean of both directions."""

    on_edges = True

    def widen(self, h: Tensor, batch: Batch, dropout: float) -> Tensor:
        # W [a; b] = W_left a + W_right b, and there are fewer nodes than edges.
        halves = ops.linear(h, torch.cat(self.wide.weight.chunk(2, dim=1)), None)
        return ops.pair_norm_relu(halves, batch, dropout)

    def project(self, h: Tensor, weight: Tensor, bias: Tensor | None, batch: Batch) -> Tensor:
        left, right = weight.chunk(2, dim=1)
        from_source = ops.linear(h, left, bias).index_select(0, batch.source)
        return from_source.add_(ops.linear(h, right, None).index_select(0, batch.target))

    def mask(self, a: Tensor, batch: Batch) -> Tensor:
        assert batch.reverse is not None
        return (a + a.index_select(0, batch.reverse)) / 2
