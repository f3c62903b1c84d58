"""Scaling the messages of PyG layers that have no argument for it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from sdcli.errors import InputError


@contextmanager
def weighted_messages(model: nn.Module, edge_index: Tensor, edge_weight: Tensor) -> Iterator[None]:
    """Within the block, each `MessagePassing` layer of `model` scales its messages by these.

    The weights are used as they are, and get gradients. A self-loop that a layer adds weighs 1;
    one that `edge_index` holds keeps its weight. A layer whose `explain` is False is left alone.
    """
    from torch_geometric.nn import DirGNNConv, MessagePassing

    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise InputError(f"edge_index has shape {list(edge_index.shape)}, not [2, E].")
    count = edge_index.shape[1]
    if edge_weight.shape not in ((count,), (count, 1)):
        raise InputError(
            f"edge_weight has shape {list(edge_weight.shape)}. "
            f"Give one weight for each of the {count} edges."
        )
    layers = [
        it for it in model.modules() if isinstance(it, MessagePassing) and it.explain is not False
    ]
    if not layers:
        raise InputError(
            f"{type(model).__name__} has no MessagePassing layer to take the weights. "
            "Give the module that holds the layers, or scale its messages yourself."
        )
    against = [it.conv_out for it in model.modules() if isinstance(it, DirGNNConv)]
    # PyG's own `set_masks` places weights by position, which goes wrong on a graph with loops.
    with ExitStack() as undo:
        for layer in layers:
            edges = edge_index.flip(0) if layer in against else edge_index
            _hook(layer, edges, edge_weight.reshape(count), undo)
        yield


def _hook(layer: Any, edge_index: Tensor, edge_weight: Tensor, undo: ExitStack) -> None:
    weights = edge_weight

    def align(_: object, inputs: tuple[Any, ...]) -> None:
        nonlocal weights
        weights = _aligned(edge_weight, edge_index, inputs[0], type(layer).__name__)

    def scale(_: object, inputs: object, messages: Tensor) -> Tensor:
        shape = [1] * messages.ndim
        shape[layer.node_dim] = len(weights)
        return messages * weights.to(messages.dtype).reshape(shape)

    undo.enter_context(layer.register_propagate_forward_pre_hook(align))
    undo.enter_context(layer.register_message_forward_hook(scale))
    # A fused layer never forms its messages.
    undo.callback(setattr, layer, "fuse", layer.fuse)
    layer.fuse = False


def _aligned(weights: Tensor, given: Tensor, used: object, layer: str) -> Tensor:
    """A weight for each edge that a layer uses: it may add loops, or drop or reorder edges."""
    if used is given:
        return weights
    if not isinstance(used, Tensor) or used.layout != torch.strided:
        raise InputError(f"{layer} was given a sparse adjacency. Give it edge_index instead.")
    given, used = (torch.stack([it[0], it[1]]).long() for it in (given, used))
    count = given.shape[1]
    loops = used[0] == used[1]
    if used[:, :count].equal(given) and loops[count:].all():
        return torch.cat([weights, weights.new_ones(len(loops) - count)])

    # Parallel edges are paired in order: the second from i to j with the second from i to j.
    given_keys, given_order = (given[0] << 32 | given[1]).sort(stable=True)
    keys, order = (used[0] << 32 | used[1]).sort(stable=True)
    starts, stops = (torch.searchsorted(given_keys, keys, right=it) for it in (False, True))
    own_starts, own_stops = (torch.searchsorted(keys, keys, right=it) for it in (False, True))
    if not (loops[order] | (stops - starts == own_stops - own_starts)).all():
        raise InputError(
            f"{layer} passes messages along other edges than those of edge_index, as after pooling "
            "or with cached=True. Set its `explain` to False to leave it unweighted."
        )
    places = starts + torch.arange(len(keys), device=keys.device) - own_starts
    places = torch.where(places < stops, places, count)
    return torch.cat([weights[given_order], weights.new_ones(1)])[places[order.argsort()]]
