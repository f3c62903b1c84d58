"""Fine-tuning a trained model's first mask towards its own second one, or towards an ensemble's."""

import torch
from torch import Tensor

from sdcli.core.training import WARM_UP_EPOCHS, ModelTask
from sdcli.graphs import Array, Graphs
from sdcli.models.batch import Batch
from sdcli.models.model import Model
from sdcli.models.objectives.base import Objective, draw, mean


class FinetuneTask(ModelTask):
    """The method's own loss at the end of its schedule, plus `weight` · mean |E(G, 1) − aim|.

    The aim is the teacher's mask, or without one E(G, sampled mask).
    """

    def __init__(
        self,
        model: Model,
        objective: Objective,
        train: Graphs,
        valid: Graphs,
        teacher: Array | None,
        weight: float,
    ) -> None:
        super().__init__(model, objective, train, valid, teacher)
        self.weight = weight
        model.encoder.layers.requires_grad_(False)

    @property
    def first_candidate(self) -> int:
        return WARM_UP_EPOCHS

    def enter_training(self) -> None:
        self.module.train()
        self.module.encoder.layers.eval()  # Frozen layers keep their BatchNorm statistics too.

    def loss(self, batch: Batch, epoch: int) -> tuple[Tensor, Tensor]:
        model = self.module
        sample = draw(model, batch)
        loss, logits = self.objective.loss(model, batch, sample, self.objective.settled_epoch)
        if not model.training:
            return loss, logits
        # Detached embeddings let this term move the scorer alone.
        first, aim = model.score(sample.h.detach(), batch), batch.teacher
        if aim is None:
            with torch.no_grad():
                h = model.encoder(batch, sample.mask)
            aim = model.score(h, batch)
        return loss + self.weight * mean((first - aim).abs()), logits
