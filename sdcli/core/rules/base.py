"""What every rule shares: passes that do not depend on η, then a formula that does."""

from collections.abc import Mapping

from torch import Tensor

from sdcli.core.passes import Runner
from sdcli.graphs import Array, Graphs
from sdcli.models.batch import Batch

Passes = dict[str, Tensor]


def blend(first: Tensor, aim: Tensor, eta: float) -> Tensor:
    """From the first pass at η = 0 to `aim` at η = 1, and no further."""
    return first.lerp(aim, min(eta, 1.0)).clamp(0, 1)


class Rule:
    needs_statistics = False
    """Whether it reads what a checkpoint has measured on its training graphs."""

    def __init__(self, runner: Runner, statistics: Mapping[str, Array]) -> None:
        self.runner = runner
        self.model = runner.model

    def passes(
        self, batch: Batch, first: Tensor | None = None, second: Tensor | None = None
    ) -> Passes:
        """The model's first two passes, unless already known, and what else `score` reads."""
        first = self.model.explain(batch) if first is None else first
        second = self.model.explain(batch, first) if second is None else second
        return {"first": first, "second": second}

    def score(self, passes: Passes, eta: float) -> Tensor:
        raise NotImplementedError

    def denoise(
        self, graphs: Graphs, eta: float, first: Array | None = None, second: Array | None = None
    ) -> dict[str, Array]:
        """`first`, `second`, `score`, and the `logits` under that score."""

        def work(batch: Batch, **known: Tensor) -> dict[str, Tensor | None]:
            passes = self.passes(batch, **known)
            score = self.score(passes, eta)
            made = {name: passes[name] for name in ("first", "second")}
            return {**made, "score": score, "logits": self.model.predict(batch, score)}

        return self.runner.run(graphs, work, "Denoising", first=first, second=second)
