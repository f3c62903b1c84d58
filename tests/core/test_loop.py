import copy

import pytest
import torch

from sdcli.core.adam import Adam
from sdcli.core.loop import fit
from sdcli.settings import Training


class Scripted:
    """A task whose validation results are given, and whose buffer tells the epoch."""

    def __init__(self, results, first_candidate):
        self.module = torch.nn.Linear(1, 1)
        self.module.register_buffer("epoch", torch.tensor(-1))
        self.results, self.first_candidate = results, first_candidate

    def losses(self, epoch):
        self.module.epoch.fill_(epoch)
        yield self.module.weight.sum()

    def validation(self, epoch):
        correct, loss = self.results[epoch]
        yield torch.tensor(loss), torch.ones(10, 1), (torch.arange(10) < correct).long()


@pytest.mark.parametrize(("first_candidate", "kept"), [(0, 0), (1, 2), (3, 3), (11, 0), (-1, -1)])
def test_the_kept_epoch_has_the_best_accuracy_then_loss(first_candidate, kept):
    results = {-1: (10, 0.1), 0: (10, 0.9), 1: (8, 0.5), 2: (8, 0.4), 3: (7, 0.1)}
    task = Scripted(results, first_candidate)
    assert fit(task, Training(epochs=4), "").epoch == kept == task.module.epoch


def test_adam_is_torchs():
    torch.manual_seed(0)
    ours, x = torch.nn.Linear(5, 3), torch.randn(7, 5)
    theirs = copy.deepcopy(ours)
    fused, usual = Adam(ours, 1e-2), torch.optim.Adam(theirs.parameters(), 1e-2)
    for _ in range(5):
        fused.step(ours(x).square().mean())
        usual.zero_grad()
        theirs(x).square().mean().backward()
        usual.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
