"""The one training loop, for training, fine-tuning and adapting a head."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from sdcli.core.adam import Adam
from sdcli.core.device import seed_torch
from sdcli.core.weights import set_weights, weights_of
from sdcli.errors import SdError
from sdcli.feedback import progress
from sdcli.files.checkpoint import Kept
from sdcli.files.resume import RunState
from sdcli.settings import Training

_SECONDS_BETWEEN_SAVES = 3


class Task(Protocol):
    """What is trained, and on what."""

    @property
    def module(self) -> nn.Module:
        """Its parameters that require gradients learn, and its state is what gets kept."""

    @property
    def first_candidate(self) -> int:
        """The first epoch that may be kept; -1 lets the starting weights compete."""

    def losses(self, epoch: int) -> Iterator[Tensor]:
        """Enter training mode, and yield each batch's loss."""

    def validation(self, epoch: int) -> Iterable[tuple[Tensor, Tensor, Tensor]]:
        """Enter evaluation mode, and yield each batch's loss, logits and labels."""


def fit(
    task: Task,
    training: Training,
    label: str,
    state: RunState | None = None,
    save: Callable[[RunState], None] | None = None,
) -> Kept:
    """Train, and leave the task's module with the weights of the best validation epoch."""
    module, optimiser = task.module, Adam(task.module, training.learning_rate)
    # A run too short to reach any candidate keeps the best epoch that it has.
    first_candidate = task.first_candidate if task.first_candidate < training.epochs else 0
    start, kept, kept_weights = 0, None, weights_of(module)
    if state is not None:
        start, kept, kept_weights = state.next_epoch, state.kept, state.kept_weights
        set_weights(module, state.weights)
        optimiser.restore(state.optimiser)
    elif first_candidate < 0:
        kept = validate(task, -1)

    last_save = -math.inf
    with progress(label, training.epochs) as advance:
        advance(start)
        for epoch in range(start, training.epochs):
            loss = run_epoch(task, optimiser, training.seed, epoch)
            result = validate(task, epoch)
            if not math.isfinite(loss + (result.valid_loss or 0)):
                raise SdError(
                    f"The loss turned NaN or infinite in epoch {epoch}, so training stopped. "
                    "Lower learning_rate, or scale the features down."
                )
            if epoch >= first_candidate and _is_better(result, kept):
                kept, kept_weights = result, weights_of(module)
            if save and time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                save(RunState(epoch + 1, kept, weights_of(module), kept_weights, optimiser.state()))
                last_save = time.monotonic()
            accuracy = "" if result.valid_acc is None else f", valid acc {result.valid_acc:.3f}"
            advance(1, f"loss {loss:.4f}{accuracy}")
    assert kept is not None
    set_weights(module, kept_weights)
    module.eval()
    return kept


def run_epoch(task: Task, optimiser: Adam, seed: int, epoch: int) -> float:
    """The mean loss. It is the only number that the host waits for."""
    # Each epoch has its own stream, so a resumed run needs no saved random state.
    stream = np.random.SeedSequence([seed, epoch + 1]).generate_state(1)
    seed_torch(int(stream[0]), optimiser.parameters[0].device)
    losses = []
    for loss in task.losses(epoch):
        optimiser.step(loss)
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


@torch.no_grad()
def validate(task: Task, epoch: int) -> Kept:
    count, totals = 0, []
    for loss, logits, y in task.validation(epoch):
        predicted = (logits[:, 0] > 0).long() if logits.shape[1] == 1 else logits.argmax(dim=1)
        totals.append(torch.stack([(predicted == y).sum().double(), loss.double() * len(y)]))
        count += len(y)
    if not count:
        return Kept(epoch, None, None)
    correct, loss_sum = torch.stack(totals).sum(dim=0).tolist()
    return Kept(epoch, correct / count, loss_sum / count)


def _is_better(new: Kept, old: Kept | None) -> bool:
    """Accuracy, then loss. Without validation graphs, the later epoch."""
    if old is None or new.valid_acc is None or old.valid_acc is None:
        return True
    return (-new.valid_acc, new.valid_loss) < (-old.valid_acc, old.valid_loss)
