"""The operations of plain.py on the C kernels, each with a hand-written backward pass."""

from ctypes import c_double, c_int64, c_void_p
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function

from sdcli.models.batch import Batch
from sdcli.models.ops.compiler import kernels
from sdcli.models.ops.plain import GRAPH_NORM_EPS

Gradients = tuple[Tensor | None, ...]
_NEVER_READ = 64


def _call(kernel: str, *arguments: Tensor | float | None) -> None:
    """Pass tensors as pointers, ints as int64 and floats as doubles, after the thread count."""
    converted: list[object] = [c_int64(torch.get_num_threads())]
    kept_alive = []
    for argument in arguments:
        if argument is None:
            converted.append(None)
        elif isinstance(argument, int):
            converted.append(c_int64(argument))
        elif isinstance(argument, float):
            converted.append(c_double(argument))
        else:
            kept_alive.append(argument.contiguous())
            # An empty tensor has no address, but to a kernel NULL means "not given".
            converted.append(c_void_p(kept_alive[-1].data_ptr() or _NEVER_READ))
    if getattr(kernels(), kernel)(*converted):
        raise MemoryError


def _seed(dropout: float) -> int:
    return int(torch.randint(1 << 62, ())) if dropout else 0


def _like(tensor: Tensor | None, wanted: bool = True) -> Tensor | None:
    return tensor.new_empty(tensor.shape) if wanted and tensor is not None else None


def _topology(batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor, int]:
    return batch.source, batch.target, batch.node_ptr, batch.edge_ptr, batch.graph_count


class _Linear(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool, dropout: float
    ) -> Tensor:
        outputs, inputs = weight.shape
        if x.shape[1] != inputs:
            raise ValueError(f"A layer for {inputs} features was given {x.shape[1]}.")
        y = x.new_empty(x.shape[0], outputs)
        ctx.sizes, ctx.dropout = (x.shape[0], inputs, outputs), float(dropout)
        _call("linear_forward", y, x, weight, bias, *ctx.sizes, relu, ctx.dropout, _seed(dropout))
        ctx.save_for_backward(y if relu else None, x, weight, bias)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        y, x, weight, bias = ctx.saved_tensors
        learns = any(ctx.needs_input_grad[1:3])
        found = _like(x, ctx.needs_input_grad[0]), _like(weight, learns), _like(bias, learns)
        _call("linear_backward", *found, dy, y, x, weight, *ctx.sizes, ctx.dropout)
        return *found, None, None


class _BatchNorm(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gain: Tensor, shift: Tensor, norm: Any, dropout: float
    ) -> Tensor:
        y, stats = x.new_empty(x.shape), x.new_empty(2, x.shape[1])
        ctx.dropout = float(dropout)
        running = norm.running_mean, norm.running_var
        rates = float(norm.momentum), norm.eps, ctx.dropout, _seed(dropout)
        _call("batch_norm_forward", y, stats, x, gain, shift, *running, *x.shape, *rates)
        norm.num_batches_tracked.add_(1)
        ctx.save_for_backward(y, x, stats, gain)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        y, x, stats, gain = ctx.saved_tensors
        found = _like(x), _like(gain), _like(gain)
        _call("batch_norm_backward", *found, dy, y, x, stats, gain, *x.shape, ctx.dropout)
        return *found, None, None


class _GraphNorm(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, batch: Batch, on_edges: bool, paired: bool, dropout: float
    ) -> Tensor:
        rows, width = (batch.edge_count, x.shape[1] // 2) if paired else x.shape
        y, stats = x.new_empty(rows, width), x.new_empty(batch.graph_count, 2, width)
        ends = (batch.source, batch.target) if paired else (None, None)
        ctx.rows = *ends, batch.edge_ptr if on_edges else batch.node_ptr
        ctx.node_ptr, ctx.sizes, ctx.dropout = batch.node_ptr, (len(stats), width), float(dropout)
        rates = GRAPH_NORM_EPS, ctx.dropout, _seed(dropout)
        _call("graph_norm_forward", y, stats, x, *ctx.rows, *ctx.sizes, *rates)
        ctx.save_for_backward(y, x, stats)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        y, x, stats = ctx.saved_tensors
        dx = _like(x)
        shape = *ctx.rows, ctx.node_ptr, *ctx.sizes
        _call("graph_norm_backward", dx, dy, y, x, stats, *shape, ctx.dropout)
        return dx, None, None, None, None


class _Messages(Function):
    """Both kinds of aggregation, whose kernels take the same arguments."""

    @staticmethod
    def forward(
        ctx: Any,
        h: Tensor,
        w: Tensor | None,
        edge: Tensor | None,
        batch: Batch,
        kernel: str,
        shape: tuple[int, ...],
    ) -> Tensor:
        if w is not None:
            if w.shape != (batch.edge_count,):
                raise ValueError(f"{batch.edge_count} edges were given {list(w.shape)} weights.")
            w = w.float()
        out = h.new_empty(batch.node_count, shape[0])
        ctx.kernel, ctx.shape = kernel, (*_topology(batch), *shape)
        _call(f"{kernel}_forward", out, h, w, edge, *ctx.shape)
        ctx.save_for_backward(h, w, edge)
        return out

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> Gradients:
        h, w, edge = ctx.saved_tensors
        wants_h = ctx.needs_input_grad[0] or ctx.kernel == "gated"
        found = _like(h, wants_h), _like(w, ctx.needs_input_grad[1]), _like(edge)
        _call(f"{ctx.kernel}_backward", *found, dout, h, w, edge, *ctx.shape)
        return *found, None, None, None


class _Pool(Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, batch: Batch, order: Tensor | None) -> Tensor:
        out = h.new_empty(batch.graph_count, h.shape[1])
        ctx.shape, ctx.rows = (order, batch.node_ptr, *out.shape), h.shape
        _call("pool_forward", out, h, *ctx.shape)
        return out

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> Gradients:
        dh = dout.new_empty(ctx.rows)
        _call("pool_backward", dh, dout, *ctx.shape)
        return dh, None, None


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return _Linear.apply(x, weight, bias, False, 0.0)


def linear_relu(x: Tensor, weight: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    return _Linear.apply(x, weight, bias, True, dropout)


def batch_norm_relu(x: Tensor, norm: nn.BatchNorm1d, dropout: float) -> Tensor:
    return _BatchNorm.apply(x, norm.weight, norm.bias, norm, dropout)


def graph_norm_relu(x: Tensor, batch: Batch, on_edges: bool, dropout: float) -> Tensor:
    return _GraphNorm.apply(x, batch, on_edges, False, dropout)


def pair_norm_relu(halves: Tensor, batch: Batch, dropout: float) -> Tensor:
    return _GraphNorm.apply(halves, batch, True, True, dropout)


def aggregate(
    h: Tensor, batch: Batch, w: Tensor | None, edge: Tensor | None, with_self: bool
) -> Tensor:
    return _Messages.apply(h, w, edge, batch, "aggregate", (h.shape[1], with_self))


def gated_aggregate(terms: Tensor, batch: Batch, w: Tensor | None, edge: Tensor | None) -> Tensor:
    return _Messages.apply(terms, w, edge, batch, "gated", (terms.shape[1] // 4,))


def pool(h: Tensor, batch: Batch, order: Tensor | None) -> Tensor:
    return _Pool.apply(h, batch, order)
