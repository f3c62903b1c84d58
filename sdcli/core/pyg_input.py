"""PyG's tensors as `Graphs`. Nothing is trusted: the kernels index memory with these edges."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from sdcli.core.batches import make_batch
from sdcli.data.assembly import assemble, numbered
from sdcli.errors import InputError
from sdcli.graphs import Array, Features, Graphs, Schema
from sdcli.models.batch import Batch


@dataclass(frozen=True)
class PygInput:
    graphs: Graphs
    """Each graph's nodes and edges are contiguous here, whatever order they came in."""
    x: Tensor
    node_order: Tensor
    edge_order: Tensor
    """For each node, and each edge, of `graphs`: its place in the caller's tensors."""

    def batch(self, with_reverse: bool) -> Batch:
        """Gradients flow back to the caller's `x`."""
        batch = make_batch(self.graphs, self.x.device, with_reverse)
        return replace(batch, x=self.x[self.node_order].float())

    def as_given(self, values: Array) -> Tensor:
        """Values for the edges of `graphs`, in the caller's order of edges."""
        return torch.from_numpy(values).to(self.x.device)[self.edge_order.argsort()]


def read_tensors(
    x: Tensor,
    edge_index: Tensor,
    edge_attr: Tensor | None,
    batch: Tensor | None,
    schema: Schema | None,
) -> PygInput:
    """`schema` is that of the checkpoint which will read the graphs, if there is one."""
    nodes = _features("x", x, None, schema.nodes.width if schema else None)
    ends = _integers("edge_index", edge_index, (2, None))
    count = len(x)
    owner = np.zeros(count, np.int64) if batch is None else _integers("batch", batch, (count,))
    present = np.unique(owner)
    if not count or not np.array_equal(present, np.arange(len(present))):
        raise InputError("Every graph needs a node, and batch must number the graphs from 0.")
    stray = ((ends < 0) | (ends >= count)).any(0)
    stray = stray if stray.any() else owner[ends[0]] != owner[ends[1]]
    if stray.any():
        edge = int(stray.argmax())
        raise InputError(
            f"edge_index: edge {edge}, from node {ends[0, edge]} to {ends[1, edge]}, points "
            f"outside its graph; x has {count} nodes. Check edge_index and batch."
        )
    edges = Features()
    if schema.edges.width if schema else edge_attr is not None:
        width = schema.edges.width if schema else None
        edges = _features("edge_attr", edge_attr, ends.shape[1], width)
    node_order, edge_order = (
        torch.from_numpy(np.argsort(it, kind="stable")).to(x.device)
        for it in (owner, owner[ends[0]])
    )
    return PygInput(assemble(len(present), owner, ends, nodes, edges), x, node_order, edge_order)


def _dense(name: str, value: object) -> Tensor:
    if not isinstance(value, Tensor) or value.layout != torch.strided:
        found = "missing" if value is None else f"a {type(value).__name__}"
        raise InputError(f"{name} is {found}. Give the model a dense tensor for it.")
    return value.detach().cpu()


def _integers(name: str, value: object, shape: tuple[int | None, ...]) -> Array:
    tensor = _dense(name, value)
    fits = tensor.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, tensor.shape, strict=True)
    )
    if not fits or tensor.dtype not in (torch.int32, torch.int64):
        wanted = ", ".join("E" if it is None else str(it) for it in shape)
        raise InputError(f"{name} is {tensor.dtype} {list(tensor.shape)}, not integers [{wanted}].")
    # PyG's `EdgeIndex` and `Index` wrap a plain tensor.
    return getattr(tensor, "as_tensor", lambda: tensor)().long().numpy()


def _features(name: str, value: object, rows: int | None, width: int | None) -> Features:
    matrix = _dense(name, value).float()
    if matrix.ndim == 1 and name == "edge_attr":
        matrix = matrix[:, None]
    if matrix.ndim != 2 or rows not in (None, len(matrix)) or width not in (None, matrix.shape[1]):
        raise InputError(
            f"{name} has shape {list(matrix.shape)}, but the model takes "
            f"[{'N' if rows is None else rows}, {width or 'features'}]. "
            "sdcli.load_pyg gives graphs in a checkpoint's own columns."
        )
    if not matrix.isfinite().all():
        raise InputError(f"{name} holds NaN or infinite values. Check the features.")
    return numbered(matrix.numpy())
