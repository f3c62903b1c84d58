"""A self-interpretable GNN: it scores each edge, then predicts from the weighted graph."""

from torch import Tensor, nn

from sdcli.graphs import Schema
from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.encoder import Encoder
from sdcli.models.scorers.base import Scorer
from sdcli.registry import HEADS, METHODS, SCORERS
from sdcli.settings import Architecture


class Model(nn.Module):
    """Masks and weights are E long. Predictions are G × C logits, C being 1 for two classes."""

    def __init__(self, architecture: Architecture, schema: Schema) -> None:
        super().__init__()
        classes = len(schema.class_names)
        method, head = METHODS.load(architecture.method), HEADS.load(architecture.head)
        self.encoder = Encoder(architecture, schema)
        self.scorer: Scorer = SCORERS.load(architecture.scorer)(architecture)
        self.heads = nn.ModuleDict(
            {
                name: head(architecture.hidden, classes if classes > 2 else 1)
                for name in method.heads
            }
        )
        self.head_name: str = method.heads[-1]
        self.reads_rest: bool = method.reads_rest
        self.averages = architecture.pooling == "mean"
        self.needs_reverse = self.scorer.on_edges

    @property
    def head(self) -> nn.Module:
        """The head that predicts."""
        return self.heads[self.head_name]

    def explain(self, batch: Batch, w: Tensor | None = None) -> Tensor:
        """E(G, w)."""
        return self.score(self.encoder(batch, w), batch)

    def predict(self, batch: Batch, w: Tensor, within: Tensor | None = None) -> Tensor:
        """P(w). `within` is the input that `w` was explained from, if not the whole graph."""
        return self.head(self.represent(batch, w, within))

    def explain_and_predict(self, batch: Batch, w: Tensor) -> tuple[Tensor, Tensor]:
        """E(G, w) and P(w), which share H(G, w)."""
        h = self.encoder(batch, w)
        return self.score(h, batch), self.head(self.represent(batch, w, h=h))

    def score(self, h: Tensor, batch: Batch) -> Tensor:
        return self.scorer.mask(self.scorer(h, batch).sigmoid(), batch)

    def represent(
        self, batch: Batch, w: Tensor, within: Tensor | None = None, h: Tensor | None = None
    ) -> Tensor:
        """G × hidden: what the predicting head reads."""
        pooled = self.pool(self.encoder(batch, w) if h is None else h, batch)
        if not self.reads_rest:
            return pooled
        rest = 1 - w if within is None else (within - w).clamp(min=0)
        return pooled + self.pool(self.encoder(batch, rest), batch)

    def pool(self, h: Tensor, batch: Batch, order: Tensor | None = None) -> Tensor:
        summed = ops.pool(h, batch, order)
        return summed / batch.node_ptr.diff().clamp(min=1).unsqueeze(1) if self.averages else summed
