"""The same model as a careful PyG user would write it: the tests' oracle and the speed baseline.

It shares no code with `sdcli.models`.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.data import Data
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import (
    GINConv,
    GINEConv,
    InstanceNorm,
    MessagePassing,
    ResGatedGraphConv,
    SAGEConv,
    global_add_pool,
)
from torch_geometric.utils import is_undirected

WIDTH = 64


def block():
    return nn.Sequential(
        nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
    )


class WeightedGin(MessagePassing):
    """What a user writes for speed, rather than setting masks on `GINConv` before each pass."""

    def __init__(self):
        super().__init__(aggr="add")
        self.nn = block()

    def forward(self, x, edge_index, weight=None):
        return self.nn(x + self.propagate(edge_index, x=x, weight=weight))

    def message(self, x_j, weight):
        return x_j if weight is None else x_j * weight.view(-1, 1)


class EdgeSage(MessagePassing):
    """PyG's SAGEConv takes no edge features; ours adds them to a message as GINEConv does."""

    def __init__(self, edge_width, aggr):
        super().__init__(aggr=aggr)
        self.lin_l, self.lin_r = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)
        self.lin_edge = nn.Linear(edge_width, WIDTH)

    def forward(self, x, edge_index, edge_attr):
        return self.lin_l(self.propagate(edge_index, x=x, edge_attr=edge_attr)) + self.lin_r(x)

    def message(self, x_j, edge_attr):
        return (x_j + self.lin_edge(edge_attr)).relu()


def convolution(backbone, edge_width, aggregation):
    if backbone == "weighted-gin":
        return WeightedGin()
    if backbone == "gin":
        return GINEConv(block(), edge_dim=edge_width) if edge_width else GINConv(block())
    if backbone == "sage":
        aggr = aggregation or "mean"
        return EdgeSage(edge_width, aggr) if edge_width else SAGEConv(WIDTH, WIDTH, aggr=aggr)
    return ResGatedGraphConv(WIDTH, WIDTH, edge_dim=edge_width or None)


class Oracle(nn.Module):
    def __init__(
        self,
        features,
        backbone="weighted-gin",
        scorer="node",
        heads=("main",),
        logits=1,
        edge_width=0,
        aggregation=None,
        dropout=(0.3, 0.5),
    ):
        super().__init__()
        self.on_edges, self.dropout = scorer == "edge", dropout
        self.embed = nn.Linear(features, WIDTH)
        self.convs = nn.ModuleList(convolution(backbone, edge_width, aggregation) for _ in range(2))
        norm = nn.Identity if backbone.endswith("gin") else nn.BatchNorm1d
        self.norms = nn.ModuleList(norm(WIDTH) for _ in range(2))
        sizes = (128, 256, 64) if self.on_edges else (64, 128, 64)
        self.hidden = nn.ModuleList(map(nn.Linear, sizes[:2], sizes[1:]))
        self.instance_norms = nn.ModuleList(map(InstanceNorm, sizes[1:]))
        self.out = nn.Linear(64, 1)
        self.heads = nn.ModuleDict(
            {
                name: nn.Sequential(block(), nn.BatchNorm1d(WIDTH), nn.Linear(WIDTH, logits))
                for name in heads
            }
        )

    def encode(self, data, weight=None):
        x = self.embed(data.x)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            if isinstance(conv, WeightedGin):
                x = conv(x, data.edge_index, weight)
            else:
                if weight is not None:
                    set_masks(conv, weight, data.edge_index, apply_sigmoid=False)
                x = conv(x, data.edge_index, *([] if data.edge_attr is None else [data.edge_attr]))
                clear_masks(conv)
            x = F.dropout(norm(x).relu(), self.dropout[0], self.training)
        return x

    def logit(self, data, weight=None):
        x, graph = self.encode(data, weight), data.batch
        if self.on_edges:
            source, target = data.edge_index
            x, graph = torch.cat([x[source], x[target]], dim=1), graph[source]
        for linear, norm in zip(self.hidden, self.instance_norms, strict=True):
            x = norm(linear(x), graph, data.num_graphs).relu()
            x = F.dropout(x, self.dropout[1], self.training)
        return self.out(x).view(-1)

    def mask(self, data, a):
        if not self.on_edges:
            return a[data.edge_index[0]] * a[data.edge_index[1]]
        return (a + a[data.reverse_index_]) / 2

    def explain(self, data, weight=None):
        return self.mask(data, self.logit(data, weight).sigmoid())

    def pooled(self, data, weight):
        return global_add_pool(self.encode(data, weight), data.batch, data.num_graphs)

    def predict(self, data, weight):
        if "combined" in self.heads:
            return self.heads["combined"](self.pooled(data, weight) + self.pooled(data, 1 - weight))
        return self.heads["main"](self.pooled(data, weight))

    def gsat_loss(self, data, beta, r):
        logit = self.logit(data)
        if self.training:
            logit = logit + torch.rand_like(logit).logit(1e-7)
        a = logit.sigmoid()
        logits = self.predict(data, self.mask(data, a))
        divergence = a * ((a + 1e-9).log() - math.log(r))
        divergence = divergence + (1 - a) * ((1 - a + 1e-9).log() - math.log(1 - r))
        fit = F.binary_cross_entropy_with_logits(logits.view(-1), data.y.float())
        return fit + beta * divergence.mean(), logits


class Graph(Data):
    """Finds each edge's reverse once, ahead of training, and lets batching renumber it."""

    def __inc__(self, key, value, *args, **kwargs):
        if key == "reverse_index_":
            return self.num_edges
        return super().__inc__(key, value, *args, **kwargs)


def as_pyg(graphs, with_reverse=True):
    """A list of `Data`, one for each of our graphs."""
    x = torch.from_numpy(graphs.nodes.dense(graphs.node_count))
    edge_attr = torch.from_numpy(graphs.edges.dense(graphs.edge_count))
    edge_index = torch.tensor(graphs.edge_index).long()
    listed = []
    for g in range(len(graphs)):
        nodes, edges = (
            slice(*ptr[g : g + 2].tolist()) for ptr in (graphs.node_ptr, graphs.edge_ptr)
        )
        data = Graph(x=x[nodes], edge_index=edge_index[:, edges])
        if edge_attr.shape[1]:
            data.edge_attr = edge_attr[edges]
        if graphs.y is not None:
            data.y = torch.tensor([graphs.y[g]])
        if with_reverse:
            data.reverse_index_ = _reverse(data.edge_index)
        listed.append(data)
    return listed


def _reverse(edge_index):
    pairs = list(map(tuple, edge_index.T.tolist()))
    if not pairs or not is_undirected(edge_index.unique(dim=1)):
        return torch.arange(len(pairs))
    first_place = {pair: place for place, pair in reversed(list(enumerate(pairs)))}
    return torch.tensor([first_place[target, source] for source, target in pairs])


def copy_of(model, architecture, schema, backbone=None):
    """An oracle with the weights of one of our models."""
    oracle = Oracle(
        schema.nodes.width,
        backbone or architecture.backbone,
        architecture.scorer,
        tuple(model.heads),
        model.head.out.out_features,
        schema.edges.width,
        architecture.aggregation,
        (architecture.dropout, architecture.scorer_dropout),
    )
    pairs = [(oracle.embed, model.encoder.embed), (oracle.out, model.scorer.out)]
    pairs += zip(oracle.hidden, (model.scorer.wide, model.scorer.narrow), strict=True)
    for name, ours in model.heads.items():
        theirs = oracle.heads[name]
        pairs += [
            *_block_pairs(theirs[0], ours),
            (theirs[1], ours.last_norm),
            (theirs[2], ours.out),
        ]
    for conv, norm, ours in zip(oracle.convs, oracle.norms, model.encoder.layers, strict=True):
        if architecture.backbone == "gin":
            pairs += _block_pairs(conv.nn, ours) + ([(conv.lin, ours.edge)] if ours.edge else [])
        elif architecture.backbone == "sage":
            pairs += [(conv.lin_r, ours.own), (conv.lin_l, ours.neighbours), (norm, ours.norm)]
            pairs += [(conv.lin_edge, ours.edge)] if ours.edge else []
        else:
            pairs.append((norm, ours.norm))
            _copy_gated(conv, ours)
    for theirs, ours in pairs:
        # Where ours has no bias, theirs keeps a random one, which instance norm must cancel.
        theirs.load_state_dict(ours.state_dict(), strict=False)
    return oracle.train(model.training)


def _block_pairs(theirs, ours):
    return [(theirs[0], ours.inner), (theirs[1], ours.norm), (theirs[3], ours.outer)]


@torch.no_grad()
def _copy_gated(conv, ours):
    weights, biases = list(ours.maps.weight.chunk(4)), list(ours.maps.bias.chunk(4))
    if ours.edge:
        (gate, value), (gate_bias, value_bias) = ours.edge.weight.chunk(2), ours.edge.bias.chunk(2)
        for place, weight, bias in ((1, gate, gate_bias), (2, 0 * gate, 0), (3, value, value_bias)):
            weights[place] = torch.cat([weights[place], weight], dim=1)
            biases[place] = biases[place] + bias
    conv.lin_skip.weight.copy_(weights[0])
    conv.bias.copy_(biases[0])
    for place, linear in enumerate((conv.lin_key, conv.lin_query, conv.lin_value), 1):
        linear.weight.copy_(weights[place])
        linear.bias.copy_(biases[place])
