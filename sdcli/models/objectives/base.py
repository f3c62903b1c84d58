"""What every method shares: score, sample a mask, predict under it."""

from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from sdcli.models.batch import Batch
from sdcli.models.model import Model
from sdcli.settings import Training

RAMP_EPOCHS = 10


@dataclass(frozen=True)
class Sample:
    """One draw from the scorer. Outside training there is no noise."""

    h: Tensor
    """H(G, 1)."""
    logit: Tensor
    """A node's or one direction's, with its noise."""
    a: Tensor
    mask: Tensor


def draw(model: Model, batch: Batch) -> Sample:
    h = model.encoder(batch)
    logit = model.scorer(h, batch)
    if model.training:
        logit = logit + torch.rand_like(logit).logit_(eps=1e-7)
    a = logit.sigmoid()
    return Sample(h, logit, a, model.scorer.mask(a, batch))


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return F.binary_cross_entropy_with_logits(logits.squeeze(1), y.to(logits.dtype))
    return F.cross_entropy(logits, y)


def mean(values: Tensor) -> Tensor:
    """0, not NaN, for a batch without edges."""
    return values.mean() if values.numel() else values.sum()


def size_penalty(sample: Sample, weight: float, epoch: int) -> Tensor:
    return weight * min(1, (epoch + 1) / RAMP_EPOCHS) * mean(sample.a)


class Objective:
    heads: ClassVar[tuple[str, ...]] = ("main",)
    """The last one predicts."""
    reads_rest: ClassVar[bool] = False
    """Whether a prediction also reads the edges that the mask leaves out."""
    default_beta: ClassVar[float | None] = None
    """None for a method that has no β."""

    def __init__(self, training: Training) -> None:
        self.training = training

    @property
    def settled_epoch(self) -> int:
        """The first epoch at which the schedule has its final value."""
        return RAMP_EPOCHS - 1

    def loss(self, model: Model, batch: Batch, sample: Sample, epoch: int) -> tuple[Tensor, Tensor]:
        """The loss, and the logits of the prediction."""
        loss, logits = self.classify(model, batch, sample.mask)
        if self.training.beta:
            loss = loss + self.regularise(sample, self.training.beta, epoch)
        if self.training.size_penalty:
            loss = loss + size_penalty(sample, self.training.size_penalty, epoch)
        return loss, logits

    def classify(self, model: Model, batch: Batch, mask: Tensor) -> tuple[Tensor, Tensor]:
        assert batch.y is not None
        logits = model.predict(batch, mask)
        return cross_entropy(logits, batch.y), logits

    def regularise(self, sample: Sample, beta: float, epoch: int) -> Tensor:
        raise NotImplementedError
