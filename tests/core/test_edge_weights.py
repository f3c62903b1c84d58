import pytest
import torch
from torch import nn
from torch_geometric import EdgeIndex
from torch_geometric import nn as pyg
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.utils import add_self_loops, sort_edge_index, to_torch_csr_tensor

from sdcli.core.edge_weights import weighted_messages
from sdcli.errors import InputError

NODES = 4
PLAIN = [(0, 1), (1, 0), (2, 1), (1, 2), (3, 2), (0, 3)]
GRAPHS = {
    "plain": PLAIN,
    "one loop": [(1, 1), *PLAIN],
    # A layer that replaces these loops ends with as many edges, in another order.
    "a loop on every node": [(2, 2), (0, 0), *PLAIN[:3], (3, 3), (1, 1), *PLAIN[3:]],
    "parallel edges": [(0, 1), (1, 1), *PLAIN, (0, 1)],
    "no edges": [],
}
each_graph = pytest.mark.parametrize("edges", GRAPHS.values(), ids=GRAPHS)


def inputs(edges=PLAIN):
    torch.manual_seed(0)
    edge_index = torch.tensor(edges, dtype=torch.long).reshape(-1, 2).T.contiguous()
    return torch.randn(NODES, 3), edge_index, torch.rand(len(edges))


def summed(x, edges, w):
    out = torch.zeros_like(x)
    for (source, target), weight in zip(edges, w, strict=True):
        out[target] += weight * x[source]
    return out


def arriving(edges, w, node):
    """The sources and weights at a layer that gives each node exactly one loop."""
    found = [(s, weight) for (s, t), weight in zip(edges, w.tolist(), strict=True) if t == node]
    return found if (node, node) in edges else [*found, (node, 1.0)]


@each_graph
def test_gin_scales_neighbours_and_not_the_node_itself(edges):
    x, edge_index, w = inputs(edges)
    layer = pyg.GINConv(nn.Identity())
    with weighted_messages(layer, edge_index, w):
        torch.testing.assert_close(layer(x, edge_index), x + summed(x, edges, w))


@each_graph
def test_gcn_by_hand(edges):
    x, edge_index, w = inputs(edges)
    layer = pyg.GCNConv(3, 2, bias=False)
    h, into = layer.lin(x), [arriving(edges, w, node) for node in range(NODES)]
    expected = [
        sum(weight * h[s] / (len(into[s]) * len(found)) ** 0.5 for s, weight in found)
        for found in into
    ]
    with weighted_messages(layer, edge_index, w):
        torch.testing.assert_close(layer(x, edge_index), torch.stack(expected))


@each_graph
def test_gat_by_hand(edges):
    x, edge_index, w = inputs(edges)
    layer = pyg.GATConv(3, 2, heads=2, bias=False)
    h, expected = layer.lin(x).view(NODES, 2, 2), []
    for node in range(NODES):
        sources, weights = map(torch.tensor, zip(*arriving(edges, w, node), strict=True))
        logits = (h[sources] * layer.att_src).sum(-1) + (h[node] * layer.att_dst).sum(-1)
        share = nn.functional.leaky_relu(logits, 0.2).softmax(0) * weights[:, None]
        expected.append((share[..., None] * h[sources]).sum(0).flatten())
    with weighted_messages(layer, edge_index, w[:, None]):
        torch.testing.assert_close(layer(x, edge_index), torch.stack(expected))


@pytest.mark.parametrize(
    "name",
    ["SAGEConv", "GATv2Conv", "TransformerConv", "ResGatedGraphConv", "TAGConv", "SGConv"],
)
def test_without_loops_it_agrees_with_pygs_masks(name):
    x, edge_index, w = inputs()
    layer = getattr(pyg, name)(3, 2)
    with weighted_messages(layer, edge_index, w):
        ours = layer(x, edge_index)
    set_masks(layer, w, edge_index, apply_sigmoid=False)
    torch.testing.assert_close(ours, layer(x, edge_index))


@each_graph
def test_reordered_edges_and_added_loops(edges):
    x, edge_index, w = inputs(edges)
    layer, looped = pyg.SimpleConv(), add_self_loops(edge_index, num_nodes=NODES)[0]
    with weighted_messages(layer, edge_index, w):
        for used in (looped, looped[:, looped[1].argsort(stable=True)]):
            torch.testing.assert_close(layer(x, used), x + summed(x, edges, w))


def test_sorting_by_target_is_not_taken_for_turning_edges_round():
    edges = [(0, 1), (1, 0), (1, 2), (2, 1)]
    x, edge_index, w = inputs(edges)
    layer = pyg.SimpleConv()
    with weighted_messages(layer, edge_index, w):
        out = layer(x, sort_edge_index(edge_index, sort_by_row=False))
    torch.testing.assert_close(out, summed(x, edges, w))


def test_a_layer_that_also_runs_against_the_edges():
    x, edge_index, w = inputs()
    layer = pyg.DirGNNConv(pyg.SimpleConv(), alpha=0.25, root_weight=False)
    expected = 0.75 * summed(x, PLAIN, w) + 0.25 * summed(x, [it[::-1] for it in PLAIN], w)
    with weighted_messages(layer, edge_index, w):
        torch.testing.assert_close(layer(x, edge_index), expected)


def test_a_layer_that_would_fuse():
    edges = sorted(PLAIN, key=lambda edge: edge[1])
    x, edge_index, w = inputs(edges)
    layer, edge_index = pyg.GraphConv(3, 2), EdgeIndex(edge_index, sort_order="col")
    expected = layer.lin_rel(summed(x, edges, w)) + layer.lin_root(x)
    with weighted_messages(layer, edge_index, w):
        torch.testing.assert_close(layer(x, edge_index), expected)
    assert layer.fuse


@pytest.mark.parametrize("edges", [PLAIN, GRAPHS["a loop on every node"]])
def test_gradients_reach_every_weight(edges):
    x, edge_index, w = inputs(edges)
    model = pyg.GCN(3, 4, 2, act="tanh").double()

    def run(weights):
        with weighted_messages(model, edge_index, weights):
            return model(x.double(), edge_index)

    w = w.double().requires_grad_()
    assert torch.autograd.gradcheck(run, w)
    assert torch.autograd.grad(run(w).sum(), w)[0].all()


def test_an_error_leaves_the_model_as_it_was():
    x, edge_index, w = inputs()
    model = pyg.GraphSAGE(3, 4, 2)
    before = model(x, edge_index)
    with pytest.raises(KeyError), weighted_messages(model, edge_index, w):
        assert not model(x, edge_index).allclose(before)
        raise KeyError
    assert model(x, edge_index).equal(before)


def test_other_edges_are_refused_unless_the_layer_opts_out():
    x, edge_index, w = inputs()
    layers = nn.ModuleList([pyg.SimpleConv(), pyg.SimpleConv()])
    layers[1].explain = False
    other = torch.tensor([[3], [1]])
    with weighted_messages(layers, edge_index, w):
        with pytest.raises(InputError, match="other edges"):
            layers[0](x, other)
        assert layers[1](x, other)[1].equal(x[3])


@pytest.mark.filterwarnings("ignore:Sparse")
def test_bad_arguments():
    x, edge_index, w = inputs()
    layer = pyg.SimpleConv()
    for model, weights, cause in ((layer, w[1:], "6 edges"), (nn.ReLU(), w, "no MessagePassing")):
        with pytest.raises(InputError, match=cause), weighted_messages(model, edge_index, weights):
            pass
    with pytest.raises(InputError, match="sparse"), weighted_messages(layer, edge_index, w):
        layer(x, to_torch_csr_tensor(edge_index))
