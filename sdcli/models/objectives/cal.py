import math

import torch
import torch.nn.functional as F
from torch import Tensor

from sdcli.models.batch import Batch
from sdcli.models.model import Model
from sdcli.models.objectives.base import Objective, cross_entropy


class Cal(Objective):
    """CE(causal) + 0.5 · KL(rest ‖ uniform) + 0.5 · CE(combined) (Eq. 3)."""

    heads = ("causal", "rest", "combined")
    reads_rest = True

    def classify(self, model: Model, batch: Batch, mask: Tensor) -> tuple[Tensor, Tensor]:
        assert batch.y is not None
        causal = model.pool(model.encoder(batch, mask), batch)
        rest_nodes = model.encoder(batch, 1 - mask)
        rest = mixed = model.pool(rest_nodes, batch)
        if model.training:
            shuffle = torch.randperm(batch.node_count, device=mask.device)
            mixed = model.pool(rest_nodes, batch, shuffle)
        combined = model.heads["combined"](causal + mixed)
        loss = (
            cross_entropy(model.heads["causal"](causal), batch.y)
            + self.training.rest_weight * _divergence_from_uniform(model.heads["rest"](rest))
            + self.training.combined_weight * cross_entropy(combined, batch.y)
        )
        return loss, combined


def _divergence_from_uniform(logits: Tensor) -> Tensor:
    log_p = (F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits).log_softmax(dim=1)
    return (log_p.exp() * log_p).sum(dim=1).mean() + math.log(log_p.shape[1])
