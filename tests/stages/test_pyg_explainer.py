import numpy as np
import pytest
import torch
from scipy.special import rel_entr, softmax
from torch_geometric.data import Batch
from torch_geometric.explain import (
    Explainer,
    GNNExplainer,
    fidelity,
    groundtruth_metrics,
    unfaithfulness,
)

from sdcli.errors import InputError
from sdcli.files.masks import load_masks
from sdcli.stages.adapt import adapt
from sdcli.stages.denoise import denoise
from sdcli.stages.evaluate import evaluate
from sdcli.stages.load_pyg import load_pyg
from sdcli.stages.pyg_explainer import PygModel, SelfDenoisingExplainer
from sdcli.stages.train import train
from tests.samples import mixed_graphs

CONFIG = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}


def explainer_of(model, algorithm=None, **config):
    algorithm = algorithm or SelfDenoisingExplainer()
    return Explainer(model, algorithm, "model", CONFIG | config, edge_mask_type="object")


def on_batch(explainer, batch, **more):
    return explainer(batch.x, batch.edge_index, batch=batch.batch, **more)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def batch(demo_ckpt):
    return Batch.from_data_list(load_pyg(ckpt=demo_ckpt))


def test_scores_are_those_of_denoise_together_and_alone(demo_ckpt, batch):
    masks = load_masks(denoise(demo_ckpt, eta=2).path)
    explainer = explainer_of(PygModel(demo_ckpt), SelfDenoisingExplainer(eta=2))
    explanation = on_batch(explainer, batch)
    for key, name in (("edge_mask", "score"), ("first", "first"), ("second", "second")):
        np.testing.assert_allclose(explanation[key], getattr(masks, name), atol=1e-6)
    alone = explainer(batch[3].x, batch[3].edge_index)
    np.testing.assert_allclose(alone.edge_mask, masks.score[slice(*masks.edge_ptr[3:5])], atol=1e-4)


def test_awkward_graphs_in_any_order_with_edge_features_and_three_classes():
    graphs = mixed_graphs(edge_width=2, classes=3)
    ckpt = train(graphs, method="cal", scorer="node", epochs=1).path
    masks = load_masks(denoise(ckpt, data=graphs, split="all", eta=0).path)
    batch = Batch.from_data_list(load_pyg(graphs, ckpt=ckpt, split="all"))
    torch.manual_seed(0)
    nodes, edges = torch.randperm(batch.num_nodes), torch.randperm(batch.num_edges)
    x, edge_index = batch.x[nodes], nodes.argsort()[batch.edge_index[:, edges]]
    more = {"edge_attr": batch.edge_attr[edges], "batch": batch.batch[nodes]}
    explainer = explainer_of(PygModel(ckpt))
    found = explainer(x, edge_index, **more)
    np.testing.assert_allclose(found.second, masks.second[edges], atol=1e-4)
    np.testing.assert_allclose(found.prediction, masks.logits, atol=1e-3)
    mask = torch.rand(batch.num_edges)
    shuffled = explainer.get_masked_prediction(x, edge_index, None, mask[edges], **more)
    ordered = explainer.get_masked_prediction(
        batch.x, batch.edge_index, None, mask, edge_attr=batch.edge_attr, batch=batch.batch
    )
    assert shuffled.allclose(ordered, atol=1e-3) and not ordered.allclose(found.prediction)
    with pytest.raises(InputError, match="edge_attr is missing"):
        on_batch(explainer, batch)


@pytest.mark.parametrize("adapted", [False, True])
def test_pygs_fidelity_is_that_of_evaluate(demo_ckpt, batch, adapted):
    ckpt, eta = (adapt(demo_ckpt, eta=2, epochs=1).path, None) if adapted else (demo_ckpt, 0)
    (ours,) = evaluate(denoise(ckpt, eta=eta).path).files
    explainer = explainer_of(PygModel(ckpt), SelfDenoisingExplainer(eta))
    assert ours.fid_plus > 0
    assert fidelity(explainer, on_batch(explainer, batch)) == pytest.approx(
        (ours.fid_plus, ours.fid_minus), abs=1e-6
    )


def test_unfaithfulness_sees_the_mask(demo_ckpt, batch):
    explainer = explainer_of(PygModel(demo_ckpt))
    explanation = on_batch(explainer, batch)
    masked = explainer.get_masked_prediction(
        batch.x, batch.edge_index, None, explanation.edge_mask, batch=batch.batch
    )
    divergence = rel_entr(softmax(masked, 1), softmax(explanation.prediction, 1)).sum(1).mean()
    assert divergence > 1e-4
    assert unfaithfulness(explainer, explanation) == pytest.approx(1 - np.exp(-divergence), 1e-2)
    explanation.edge_mask = torch.ones(batch.num_edges)
    assert unfaithfulness(explainer, explanation) == pytest.approx(0, abs=1e-6)


def test_groundtruth_metrics(demo_ckpt, batch):
    pytest.importorskip("torchmetrics")
    explanation = on_batch(explainer_of(PygModel(demo_ckpt)), batch)
    auc = evaluate(denoise(demo_ckpt).path).mean["auc"]
    found = groundtruth_metrics(explanation.edge_mask, batch.truth, "auroc")
    assert found == pytest.approx(auc, abs=1e-5)


def test_plot(demo_ckpt, batch, tmp_path):
    explanation = explainer_of(PygModel(demo_ckpt))(batch[0].x, batch[0].edge_index)
    explanation.visualize_graph("graph.png", backend="networkx")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_pygs_own_algorithms_can_learn_a_mask(demo_ckpt, batch):
    masks = []
    for epochs in (1, 4):
        torch.manual_seed(0)
        learner = GNNExplainer(epochs, edge_size=0, edge_ent=0)
        masks.append(on_batch(explainer_of(PygModel(demo_ckpt), learner), batch).edge_mask)
    assert masks[0].any() and not masks[0].allclose(masks[1], atol=1e-3)


def test_a_users_model():
    class Halving:
        def explain(self, batch, edge_weight):
            return edge_weight / 2

        def predict(self, batch, edge_weight):
            return edge_weight.sum()

    explanation = explainer_of(PygModel(model=Halving()))(
        torch.ones(2, 1), torch.tensor([[0, 1], [1, 0]])
    )
    assert explanation.edge_mask.tolist() == [0.375, 0.375]
    assert explanation.prediction.tolist() == [[0, 1]]


X = torch.ones(4, 10)


@pytest.mark.parametrize(
    ("x", "edge_index", "owner", "cause"),
    [
        (X, [[0, 1], [1, 4]], None, "edge 1, from node 1 to 4, points outside"),
        (X, [[-1], [0]], None, "points outside"),
        (X, [[2**32], [0]], None, "points outside"),
        (X, [[0, 1], [1, 2]], [0, 0, 1, 1], "edge 1, from node 1 to 2, points outside"),
        (X, [[0.0], [1.0]], None, "not integers"),
        (X, [[0, 1], [1, 2], [2, 3]], None, r"not integers \[2, E\]"),
        (X, [[0], [1]], [0, 0, 1], r"not integers \[4\]"),
        (X, [[0], [1]], [0, 0, 2, 2], "needs a node"),
        (X, [[0], [1]], [-1, -1, 0, 0], "needs a node"),
        (X[:, :3], [[0], [1]], None, r"takes \[N, 10\]"),
        (X * torch.nan, [[0], [1]], None, "NaN"),
        (None, [[0], [1]], None, "x is missing"),
    ],
)
def test_bad_tensors_never_reach_the_kernels(demo_ckpt, x, edge_index, owner, cause):
    model, owner = PygModel(demo_ckpt), owner and torch.tensor(owner)
    for call in (model, lambda *given, **more: SelfDenoisingExplainer()(model, *given, **more)):
        with pytest.raises(InputError, match=cause):
            call(x, torch.tensor(edge_index), batch=owner)


def test_no_mask_outlives_an_error(demo_ckpt, batch):
    explainer, graph = explainer_of(PygModel(demo_ckpt)), batch[0]
    before = explainer.get_prediction(graph.x, graph.edge_index)
    with pytest.raises(InputError):
        explainer.get_masked_prediction(X, graph.edge_index, None, torch.zeros(graph.num_edges))
    assert explainer.get_prediction(graph.x, graph.edge_index).equal(before)


def test_wrong_settings_are_named(demo_ckpt):
    with pytest.raises(ValueError, match="needs task_level='graph', not 'node'"):
        explainer_of(PygModel(demo_ckpt), task_level="node")
    with pytest.raises(InputError, match="cannot run a ReLU"):
        SelfDenoisingExplainer()(torch.nn.ReLU(), X, torch.tensor([[0], [1]]))
