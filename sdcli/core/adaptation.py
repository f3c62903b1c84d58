"""SD*: fit the predicting head to calibrated masks, with the encoder and the scorer frozen."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sdcli.core.batches import shuffled_rows
from sdcli.core.loop import fit
from sdcli.core.rules.base import Rule
from sdcli.feedback import progress, shown_by, silent
from sdcli.files.checkpoint import Kept
from sdcli.graphs import Graphs
from sdcli.models.batch import Batch
from sdcli.models.model import Model
from sdcli.models.objectives.base import cross_entropy
from sdcli.settings import Training

Examples = tuple[Tensor, Tensor]
"""What the head reads, G × hidden, and the labels."""


@dataclass(frozen=True)
class HeadTask:
    module: nn.Module
    train: Examples
    valid: Examples
    batch_size: int
    first_candidate: int = -1

    def losses(self, epoch: int) -> Iterator[Tensor]:
        self.module.train()
        order, batches = shuffled_rows(len(self.train[1]), self.batch_size)
        pooled, y = (tensor[order.to(tensor.device)] for tensor in self.train)
        for rows in batches:
            yield cross_entropy(self.module(pooled[rows]), y[rows])

    def validation(self, epoch: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        pooled, y = self.valid
        if len(y):
            logits = self.module.eval()(pooled)
            yield cross_entropy(logits, y), logits, y


def adapt_heads(
    model: Model,
    rule: Rule,
    train: Graphs,
    valid: Graphs,
    grid: Sequence[float],
    training: Training,
) -> dict[float, tuple[Kept, nn.Module]]:
    """For each η, a copy of the head adapted from the same start and seed."""
    examples = zip(_embed(model, rule, train, grid), _embed(model, rule, valid, grid), strict=True)
    adapted = {}
    with progress("Adapting", len(grid)) as advance, shown_by(silent):
        for eta, (to_train, to_validate) in zip(grid, examples, strict=True):
            task = HeadTask(copy.deepcopy(model.head), to_train, to_validate, training.batch_size)
            adapted[eta] = fit(task, training, "Adapting"), task.module
            advance()
    return adapted


def _embed(model: Model, rule: Rule, graphs: Graphs, grid: Sequence[float]) -> list[Examples]:
    """The rule's passes run once, and the encoder once for each η."""

    def work(batch: Batch) -> dict[str, Tensor]:
        passes = rule.passes(batch)
        return {str(eta): model.represent(batch, rule.score(passes, eta)) for eta in grid}

    pooled, device = rule.runner.run(graphs, work, "Embedding"), rule.runner.device
    y = torch.tensor(graphs.y, device=device)
    return [(torch.as_tensor(pooled.get(str(eta), []), device=device), y) for eta in grid]
