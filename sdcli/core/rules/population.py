"""Ours: average five passes, each scored against the training graphs and not its own graph.

Instance norm measures a node against the rest of its graph. So a graph with nothing to find
still gets high scores, and one with three motifs gets lower ones than a graph with one.
"""

import copy
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sdcli.core.batches import make_batch
from sdcli.core.passes import Runner
from sdcli.core.rules.base import Passes, Rule, blend
from sdcli.graphs import Array, Graphs
from sdcli.models import ops
from sdcli.models.batch import Batch
from sdcli.models.encoder import Encoder
from sdcli.models.layers import Norm
from sdcli.models.model import Model
from sdcli.models.ops.plain import GRAPH_NORM_EPS

SAMPLE_GRAPHS = 256
# BatchNorm's running statistics mix masked and unmasked passes. Going all the way to the unmasked
# ones helps on molecules and ruins BA-2motifs; this share helps on both.
SHIFT = 0.4


class Population(Rule):
    needs_statistics = True

    def __init__(self, runner: Runner, statistics: Mapping[str, Array]) -> None:
        super().__init__(runner, statistics)
        assert isinstance(runner.model, Model)
        known = {name: torch.tensor(it, device=runner.device) for name, it in statistics.items()}
        shifted = copy.deepcopy(runner.model.encoder)
        for name, running in _running_statistics(shifted).items():
            running.copy_(known[name])
        self._walk = partial(_walk, runner.model, shifted, known, False)

    def passes(
        self, batch: Batch, first: Tensor | None = None, second: Tensor | None = None
    ) -> Passes:
        return self._walk(batch)  # Known masks save nothing: it needs the states behind them.

    def score(self, passes: Passes, eta: float) -> Tensor:
        return blend(passes["first"], passes["mean"], eta)


@torch.no_grad()
def measure_statistics(model: Model, train: Graphs) -> dict[str, Array]:
    """All that the rule needs of the training graphs. No label or true edge is read."""
    rows = np.unique(np.linspace(0, len(train) - 1, SAMPLE_GRAPHS).astype(np.int64))
    sample = make_batch(train.take(rows), model.encoder.embed.weight.device, model.needs_reverse)
    shifted = copy.deepcopy(model.eval().encoder)
    for norm in shifted.modules():
        if isinstance(norm, Norm):
            norm.train().momentum = 1.0
    shifted(sample)
    found = _running_statistics(shifted.eval())
    for name, running in _running_statistics(model.encoder).items():
        found[name].lerp_(running, 1 - SHIFT)
    _walk(model, shifted, found, True, sample)
    return {name: tensor.cpu().numpy() for name, tensor in found.items()}


def _walk(
    model: Model, shifted: Encoder, statistics: dict[str, Tensor], measures: bool, batch: Batch
) -> Passes:
    """Two chains of re-explanation. The masks that feed them are the model's own."""
    plain = model.encoder(batch)
    first = model.score(plain, batch)
    masked = model.encoder(batch, first)
    states = [plain, masked, shifted(batch)]
    for _ in range(2):
        states.append(model.encoder(batch, model.score(states[-1], batch)))
    scores = [
        _score(model, h, batch, statistics, measures, f"pass{index}")
        for index, h in enumerate(states)
    ]
    mean = torch.stack(scores).mean(dim=0)
    return {"first": first, "second": model.score(masked, batch), "mean": mean}


def _score(
    model: Model, x: Tensor, batch: Batch, statistics: dict[str, Tensor], measures: bool, name: str
) -> Tensor:
    """The scorer, with each instance norm's mean and variance taken from `statistics`."""
    scorer = model.scorer
    layers: dict[str, tuple[Callable[..., Tensor], Tensor]] = {
        f"{name}.wide": (partial(scorer.project, batch=batch), scorer.wide.weight),
        f"{name}.narrow": (ops.linear, scorer.narrow.weight),
    }
    for key, (linear, weight) in layers.items():
        if measures:
            rows = linear(x, weight, None)
            rows = rows if len(rows) else rows.new_zeros(1, len(weight))
            statistics[key] = torch.stack([rows.mean(dim=0), rows.var(dim=0, correction=0)])
        mean, variance = statistics[key]
        scale = (variance + GRAPH_NORM_EPS).rsqrt()
        x = linear(x, weight * scale.unsqueeze(1), -mean * scale).relu_()
    a = ops.linear(x, scorer.out.weight, scorer.out.bias).squeeze(1).sigmoid()
    if scorer.on_edges:
        return scorer.mask(a, batch)
    # An edge is as good as its weaker end. The square keeps the scale of the usual product.
    return torch.minimum(a.index_select(0, batch.source), a.index_select(0, batch.target)).square()


def _running_statistics(encoder: Encoder) -> dict[str, Tensor]:
    return {name: it for name, it in encoder.named_buffers() if it.is_floating_point()}
