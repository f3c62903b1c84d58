import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.datasets import FakeDataset

from sdcli.data.source import load_data


@pytest.mark.parametrize("form", [lambda it: it, list, iter, Batch.from_data_list])
def test_a_dataset_equals_its_pyg_batch(form):
    from torch_geometric import seed_everything

    seed_everything(0)
    dataset = FakeDataset(12, 8, 2, num_channels=3, edge_dim=2, num_classes=3, task="graph")
    batch, loaded = Batch.from_data_list(list(dataset)), load_data(form(dataset))
    graphs = loaded.graphs
    assert (loaded.name, loaded.path) == ("memory", None)
    assert np.array_equal(graphs.global_edge_index(), batch.edge_index)
    assert np.array_equal(graphs.nodes.values, batch.x)
    assert np.array_equal(graphs.edges.values, batch.edge_attr)
    assert [int(graphs.class_names[it]) for it in graphs.y] == batch.y.tolist()


def path(**more):
    return Data(**{"edge_index": torch.tensor([[0, 1], [1, 2]]), "num_nodes": 3} | more)


def test_bare_graphs_labels_and_true_edges():
    items = [path(y=torch.tensor([[1.0]]), edge_mask=torch.tensor([1.0, 0])), Data(num_nodes=1)]
    graphs = load_data(items, {"undirected": True}).graphs
    assert graphs.nodes.dense(4).tolist() == [[1]] * 4
    assert (graphs.truth.tolist(), graphs.y.tolist()) == ([1, 0, 1, 0], [0, -1])
    assert len(load_data(path()).graphs) == 1


@pytest.mark.parametrize(
    "items, cause",
    [
        ([], "no graph"),
        ([1], "not a PyG Data"),
        (HeteroData(), "Heterogeneous"),
        ([path(), path(num_nodes=2)], "graph 1: edge 1 points outside"),
        ([path(edge_index=torch.tensor([[0], [-1]]))], "points outside"),
        ([path(edge_index=torch.tensor([[0], [2**32]]))], "points outside"),
        ([path(x=torch.full((3, 1), torch.nan))], "NaN"),
        ([path(x=torch.ones(3, 1)), path(x=torch.ones(3, 2))], "graph 1: x has width 2, not 1"),
        ([path(), Data(num_nodes=0)], "graph 1: the graph has no node"),
        ([path(y=torch.tensor([0, 1, 0]))], "node-level"),
        ([path(y=torch.tensor([[0, 1]]))], "several tasks"),
        ([path(y=torch.tensor([0.25]))], "regression"),
    ],
)
def test_faults_are_named(items, cause, refusal):
    assert cause in refusal(items)
