"""A user's model as the `Explainer` that the stages run: PyG batches in, checked tensors out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sdcli.core.user_code import UserCode
from sdcli.errors import InputError
from sdcli.models.batch import Batch

# A softmax or a mean may leave the range by a rounding error.
_ROUNDING = 1e-6


class UserExplainer:
    needs_reverse = False

    def __init__(self, model: Any, code: UserCode, columns: Tensor | None = None) -> None:
        """`columns` is a matrix that takes the data's node features to the model's."""
        self.model, self.code, self.columns = model, code, columns
        self.predicts = callable(getattr(model, "predict", None))
        self.logit_count: int | None = None
        self._modules = modules_of(model)
        tensors = (it for top in self._modules for it in chain(top.parameters(), top.buffers()))
        self._like = next((it for it in tensors if it.is_floating_point()), None)

    def explain(self, batch: Batch, w: Tensor | None = None) -> Tensor:
        count = batch.edge_count
        if not count:
            return batch.x.new_zeros(0)
        scores = self._call("explain", batch, batch.x.new_ones(count) if w is None else w)
        if scores.shape not in ((count,), (count, 1)) and (scores.ndim, count) != (0, 1):
            raise self._wrong(
                f"explain returned shape {list(scores.shape)} for {count} edges and "
                f"{batch.node_count} nodes. Return a score for each edge: [E] or [E, 1]"
            )
        low, high = map(float, scores.detach().aminmax())
        if low < -_ROUNDING or high > 1 + _ROUNDING:
            raise self._wrong(
                f"explain returned scores from {low:.6g} to {high:.6g}. They must lie from 0 to 1: "
                "if they are logits, apply a sigmoid"
            )
        return scores.reshape(count).clamp(0, 1)

    def predict(self, batch: Batch, w: Tensor, within: Tensor | None = None) -> Tensor | None:
        if not self.predicts:
            return None
        logits, count = self._call("predict", batch, w), batch.graph_count
        shape = list(logits.shape)
        if logits.ndim < 2:  # `squeeze()` also takes away the row of a lone graph.
            logits = logits.reshape(1, -1) if count == 1 else logits.reshape(-1, 1)
        if logits.ndim != 2 or len(logits) != count or not logits.shape[1]:
            raise self._wrong(
                f"predict returned shape {shape} for {count} graphs and {batch.node_count} nodes. "
                "Return logits for each graph: [G], [G, 1] or [G, classes]"
            )
        if logits.shape[1] == 2:
            logits = logits[:, 1:] - logits[:, :1]
        if self.logit_count not in (None, logits.shape[1]):
            raise self._wrong(
                f"predict returned shape {shape} for {count} graphs, but another number of classes "
                "before. Return the same number of logits for every graph"
            )
        self.logit_count = logits.shape[1]
        return logits

    def explain_and_predict(self, batch: Batch, w: Tensor) -> tuple[Tensor, Tensor | None]:
        return self.explain(batch, w), self.predict(batch, w)

    def _call(self, method: str, batch: Batch, w: Tensor) -> Tensor:
        like = batch.x if self._like is None else self._like
        x = batch.x if self.columns is None else batch.x @ self.columns.to(batch.x.device)
        edge_width = 0 if batch.edge_attr is None else batch.edge_attr.shape[1]
        remedy = f"Check that the model takes {x.shape[1]} node and {edge_width} edge features"
        # Each call gets copies, so that a model which works in place cannot change the next pass.
        graphs, w = _pyg_batch(batch, x, like), w.to(like, copy=True)
        with self.code.running(method, remedy), _evaluating(self._modules):
            result = getattr(self.model, method)(graphs, w)
        if not isinstance(result, Tensor | np.ndarray):
            raise self._wrong(f"{method} returned a {type(result).__name__}. Return one tensor")
        values = torch.as_tensor(result).to(batch.x, copy=True)
        if not values.isfinite().all():
            raise self._wrong(
                f"{method} returned NaN or infinite values. Check the model's weights, and that it "
                "does not divide by an edge weight or a degree of 0"
            )
        return values

    def _wrong(self, message: str) -> InputError:
        return InputError(f"{self.code.name}: {message}.")


def modules_of(model: object) -> list[nn.Module]:
    """The model itself, or the modules that a plain object holds."""
    held = [model] if isinstance(model, nn.Module) else getattr(model, "__dict__", {}).values()
    return [it for it in held if isinstance(it, nn.Module)]


@contextmanager
def _evaluating(modules: list[nn.Module]) -> Iterator[None]:
    modes = [(it, it.training) for top in modules for it in top.modules()]
    try:
        for top in modules:
            top.eval()
        yield
    finally:
        # Parents come first, so a layer that was frozen inside a training model stays so.
        for module, training in modes:
            if module.training != training:
                module.train(training)


def _pyg_batch(batch: Batch, x: Tensor, like: Tensor) -> Any:
    from torch_geometric.data import Batch as PygBatch

    node_ptr, edge_ptr = (it.to("cpu", copy=True) for it in (batch.node_ptr, batch.edge_ptr))
    graphs = PygBatch(
        x=x.to(like, copy=True),
        edge_index=torch.stack([batch.source, batch.target]).to(like.device),
        edge_attr=None if batch.edge_attr is None else batch.edge_attr.to(like, copy=True),
        batch=batch.node_graph.to(like.device, copy=True),
        ptr=node_ptr.to(like.device, copy=True),
    )
    # What `from_data_list` records, so that `batch[i]` works with no object made for each graph.
    slices = {"x": node_ptr, "edge_index": edge_ptr}
    slices |= {} if batch.edge_attr is None else {"edge_attr": edge_ptr}
    graphs._num_graphs, graphs._slice_dict = batch.graph_count, slices
    graphs._inc_dict = dict.fromkeys(slices) | {"edge_index": node_ptr[:-1]}
    return graphs
