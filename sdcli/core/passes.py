"""Running a model over a dataset, batch by batch."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from sdcli.core.batches import make_batch
from sdcli.core.scheduling import side_by_side, within_memory
from sdcli.errors import InputError
from sdcli.feedback import progress
from sdcli.graphs import Array, Graphs, spans
from sdcli.models.batch import Batch
from sdcli.models.model import Model

# Edges plus nodes to a batch: on a CPU what stays in the cache, on a GPU enough to fill it.
BUDGETS = {"cpu": 1 << 15, "cuda": 1 << 21}


class Explainer(Protocol):
    """What the stages need of a model. One that cannot predict returns None for logits."""

    needs_reverse: bool

    def explain(self, batch: Batch, w: Tensor | None = None) -> Tensor: ...

    def predict(self, batch: Batch, w: Tensor, within: Tensor | None = None) -> Tensor | None: ...

    def explain_and_predict(self, batch: Batch, w: Tensor) -> tuple[Tensor, Tensor | None]: ...


Work = Callable[..., Mapping[str, Tensor | None]]
"""`work(batch, **edge_inputs)` gives named results: E values each, or a row for each graph."""


@dataclass(frozen=True)
class Runner:
    model: Explainer
    device: torch.device

    def batches(self, graphs: Graphs) -> Iterator[Batch]:
        for span in spans(graphs.node_ptr + graphs.edge_ptr, BUDGETS[self.device.type]):
            yield make_batch(graphs.take(span), self.device, self.model.needs_reverse)

    def run(
        self, graphs: Graphs, work: Work, label: str, **edge_inputs: Array | None
    ) -> dict[str, Array]:
        """Join the results of `work` over all graphs. Those that are None are left out."""
        results: dict[str, Array] = {}
        load, budget = graphs.node_ptr + graphs.edge_ptr, BUDGETS[self.device.type]

        def run_batch(span: slice) -> int:
            self._run_batch(graphs, span, work, edge_inputs, results)
            return int(span.stop - span.start)

        # Our models keep no state between passes; a user's model may.
        if self.device.type == "cpu" and isinstance(self.model, Model):
            steps = side_by_side(run_batch, list(spans(load, budget)))
        else:
            steps = within_memory(run_batch, load, budget)
        with progress(label, len(graphs)) as advance, closing(steps):
            for count in steps:
                advance(count)
        return results

    @torch.no_grad()
    def _run_batch(
        self,
        graphs: Graphs,
        span: slice,
        work: Work,
        edge_inputs: Mapping[str, Array | None],
        results: dict[str, Array],
    ) -> None:
        edges = slice(graphs.edge_ptr[span.start], graphs.edge_ptr[span.stop])
        inputs = {
            name: torch.tensor(values[edges], device=self.device)
            for name, values in edge_inputs.items()
            if values is not None
        }
        batch = make_batch(graphs.take(span), self.device, self.model.needs_reverse)
        for name, tensor in work(batch, **inputs).items():
            if tensor is None:
                continue
            values = tensor.detach().cpu().numpy()
            if not np.isfinite(values).all():
                raise InputError(
                    f"The model gives NaN or infinite values on graphs {graphs.graph_id[span][0]} "
                    f"to {graphs.graph_id[span][-1]}. Check its weights and their features' scale."
                )
            rows, count = (edges, graphs.edge_count) if values.ndim == 1 else (span, len(graphs))
            if name not in results:  # With setdefault, two threads agree on one array.
                results.setdefault(name, np.empty((count, *values.shape[1:]), np.float32))
            results[name][rows] = values

    def explain(self, graphs: Graphs) -> dict[str, Array]:
        """`first`, and the `logits` under it."""

        def work(batch: Batch) -> dict[str, Tensor | None]:
            first = self.model.explain(batch)
            return {"first": first, "logits": self.model.predict(batch, first)}

        return self.run(graphs, work, "Explaining")

    def re_explain(self, graphs: Graphs, mask: Array) -> dict[str, Array]:
        """What fidelity and self-consistency need: the whole model, run again on `mask`."""

        def work(batch: Batch, mask: Tensor) -> dict[str, Tensor | None]:
            again, logits = self.model.explain_and_predict(batch, mask)
            if logits is None:
                return {"again": again}
            rest = 1 - mask
            return {
                "again": again,
                "logits": logits,
                "logits_again": self.model.predict(batch, again, mask),
                "logits_rest": self.model.predict(batch, self.model.explain(batch, rest), rest),
            }

        return self.run(graphs, work, "Evaluating", mask=mask)
