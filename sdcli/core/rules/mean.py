from torch import Tensor

from sdcli.core.rules.base import Passes, Rule, blend
from sdcli.models.batch import Batch

PASSES = 5


class MeanOfPasses(Rule):
    """Ours: keep re-explaining, m ← E(G, m), and average the masks. It suits any model."""

    def passes(
        self, batch: Batch, first: Tensor | None = None, second: Tensor | None = None
    ) -> Passes:
        passes = super().passes(batch, first, second)
        masks = [passes["first"], passes["second"]]
        while len(masks) < PASSES:
            masks.append(self.model.explain(batch, masks[-1]))
        return passes | {"mean": sum(masks[1:], masks[0]) / PASSES}

    def score(self, passes: Passes, eta: float) -> Tensor:
        return blend(passes["first"], passes["mean"], eta)
