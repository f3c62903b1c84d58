"""Training a whole model by its method's objective."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from sdcli.core.batches import Resident, make_batch
from sdcli.core.passes import Runner
from sdcli.graphs import Array, Graphs
from sdcli.models.batch import Batch
from sdcli.models.model import Model
from sdcli.models.objectives.base import Objective, draw

WARM_UP_EPOCHS = 11


class ModelTask:
    def __init__(
        self,
        model: Model,
        objective: Objective,
        train: Graphs,
        valid: Graphs,
        teacher: Array | None = None,
    ) -> None:
        device = next(model.parameters()).device
        whole = make_batch(train, device, model.needs_reverse)
        if teacher is not None:
            whole = replace(whole, teacher=torch.tensor(teacher, device=device))
        self.module, self.objective = model, objective
        self.train_graphs = train
        self.train = Resident(train, whole)
        self.valid = list(Runner(model, device).batches(valid))

    @property
    def first_candidate(self) -> int:
        return max(WARM_UP_EPOCHS, self.objective.settled_epoch)

    def losses(self, epoch: int) -> Iterator[Tensor]:
        self.enter_training()
        for batch in self.train.shuffled(self.objective.training.batch_size):
            yield self.loss(batch, epoch)[0]

    def validation(self, epoch: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        self.module.eval()
        for batch in self.valid:
            assert batch.y is not None
            yield *self.loss(batch, epoch), batch.y

    def enter_training(self) -> None:
        self.module.train()

    def loss(self, batch: Batch, epoch: int) -> tuple[Tensor, Tensor]:
        return self.objective.loss(self.module, batch, draw(self.module, batch), epoch)
