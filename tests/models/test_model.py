"""Whole models and objectives against PyG's layers."""

import pytest
import torch
import torch.nn.functional as F
from torch.distributions import Bernoulli, Categorical, kl_divergence
from torch_geometric.data import Batch
from torch_geometric.nn import global_add_pool

from sdcli.core.batches import make_batch
from sdcli.models import ops
from sdcli.models.model import Model
from sdcli.models.objectives.base import draw
from sdcli.registry import BACKBONES, METHODS
from sdcli.settings import Architecture, Training
from tests.oracle import as_pyg, copy_of
from tests.samples import mixed_graphs

CPU = torch.device("cpu")


@pytest.fixture(params=["kernels", "plain"])
def engine(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(ops, "kernels", lambda: None)


def pair(graphs, **settings):
    torch.manual_seed(0)
    architecture = Architecture(dropout=0, scorer_dropout=0, **settings)
    model, batch = Model(architecture, graphs.schema), make_batch(graphs, CPU, True)
    with torch.no_grad():
        for _ in range(20):  # Running statistics and gains that are not the initial ones.
            model.predict(batch, model.explain(batch))
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    return (
        model,
        batch,
        copy_of(model, architecture, graphs.schema),
        Batch.from_data_list(as_pyg(graphs)),
    )


def close(found, wanted):
    torch.testing.assert_close(
        found, wanted, atol=2e-4 * max(1, float(wanted.detach().abs().max())), rtol=0
    )


@pytest.mark.parametrize("training", [False, True], ids=["eval", "train"])
@pytest.mark.parametrize(
    ("scorer", "edge_width", "width"), [("node", 0, 10), ("edge", 0, 70), ("edge", 3, 10)]
)
@pytest.mark.parametrize(
    ("backbone", "aggregation"), [*((it, None) for it in BACKBONES.entries), ("sage", "sum")]
)
def test_passes_and_gradients_match_pyg(
    engine, backbone, aggregation, scorer, edge_width, width, training
):
    graphs = mixed_graphs(width=width, edge_width=edge_width, classes=3)
    model, batch, oracle, data = pair(
        graphs, backbone=backbone, scorer=scorer, aggregation=aggregation
    )
    results = []
    for net, inputs, embed, out in (
        (model, batch, model.encoder.embed, model.scorer.out),
        (oracle, data, oracle.embed, oracle.out),
    ):
        net.train(training)
        first = net.explain(inputs)
        second, logits = net.explain(inputs, first), net.predict(inputs, first)
        loss = F.cross_entropy(logits, data.y) + second.square().mean()
        gradients = torch.autograd.grad(loss, [first, embed.weight, embed.bias, out.weight])
        results.append([first, second, logits, *gradients])
    for found, wanted in zip(*results, strict=True):
        close(found, wanted)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("method", METHODS.entries)
def test_a_training_loss_is_the_papers(method, classes):
    model, batch, oracle, data = pair(mixed_graphs(classes=classes), method=method, scorer="edge")
    beta = 0.7 if method in ("smgnn", "gsat") else None
    torch.manual_seed(1)
    found, _ = METHODS.load(method)(Training(beta=beta)).loss(
        model, batch, draw(model, batch), 24 if method == "gsat" else 3
    )

    def probabilities(logits):
        return (F.pad(logits, (1, 0)) if classes == 2 else logits).softmax(dim=1)

    def fit(logits):
        return F.nll_loss(probabilities(logits).log(), data.y)

    torch.manual_seed(1)
    uniform = torch.rand(data.num_edges)
    a = (oracle.logit(data) + uniform.log() - (1 - uniform).log()).sigmoid()
    mask = oracle.mask(data, a)
    if method == "cal":
        causal, rest = oracle.encode(data, mask), oracle.encode(data, 1 - mask)
        rows = {
            "causal": causal,
            "rest": rest,
            "combined": causal + rest[torch.randperm(len(rest))],
        }
        logits = {
            key: oracle.heads[key](global_add_pool(it, data.batch)) for key, it in rows.items()
        }
        flat = Categorical(torch.ones(classes))
        divergence = kl_divergence(Categorical(probabilities(logits["rest"])), flat).mean()
        wanted = fit(logits["causal"]) + 0.5 * divergence + 0.5 * fit(logits["combined"])
    else:
        penalty = {
            "gat": 0,
            "smgnn": 0.4 * a.mean(),
            "gsat": kl_divergence(Bernoulli(a), Bernoulli(0.7)).mean(),
        }
        wanted = fit(oracle.predict(data, mask)) + 0.7 * penalty[method]
    close(found, wanted)
    close(
        *torch.autograd.grad(found, model.encoder.embed.weight),
        *torch.autograd.grad(wanted, oracle.embed.weight),
    )


def test_the_baseline_is_the_same_model():
    graphs = mixed_graphs()
    model, batch, _, data = pair(graphs)
    baseline = copy_of(model.eval(), Architecture(), graphs.schema, "weighted-gin")
    found = METHODS.load("gsat")(Training(beta=0.5)).loss(model, batch, draw(model, batch), 0)
    for ours, theirs in zip(found, baseline.gsat_loss(data, 0.5, 0.9), strict=True):
        close(ours, theirs)


def test_gsat_steps_r_down_to_one_half():
    gsat = METHODS.load("gsat")(Training())
    priors = [gsat.prior(epoch) for epoch in (0, 9, 10, 39, 40, 99)]
    assert priors == pytest.approx([0.9, 0.9, 0.8, 0.6, 0.5, 0.5])
    assert gsat.settled_epoch == 40
