from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric.data import Batch

import sdcli
from sdcli.core.weights import build_model
from sdcli.files.checkpoint import save_checkpoint
from sdcli.registry import BACKBONES, RULES
from tests.oracle import as_pyg, copy_of
from tests.samples import graphs_of, mixed_graphs

GRAPHS = mixed_graphs(52)


def oracle_of(path):
    checkpoint = sdcli.load_checkpoint(path)
    model = build_model(checkpoint, torch.device("cpu"))
    return copy_of(model, checkpoint.header.architecture, checkpoint.header.schema)


def batch_of(graph_ids):
    return Batch.from_data_list(as_pyg(GRAPHS.with_ids(graph_ids)))


def denoised(ckpt, folder, **options):
    return sdcli.load_masks(sdcli.denoise(ckpt, **options, out_dir=folder).path)


@torch.no_grad()
def test_second_and_mean_by_hand(tiny_ckpts, tmp_path):
    ckpt = tiny_ckpts[0]
    oracle, data = oracle_of(ckpt), batch_of(sdcli.load_checkpoint(ckpt).split["test"])
    masks = [oracle.explain(data)]
    for _ in range(4):
        masks.append(oracle.explain(data, masks[-1]))
    for rule, aim in (("second", masks[1]), ("mean", sum(masks) / 5)):
        for eta, wanted in ((0, masks[0]), (0.5, (masks[0] + aim) / 2), (1, aim), (3, aim)):
            np.testing.assert_allclose(
                denoised(ckpt, tmp_path, rule=rule, eta=eta).score, wanted, atol=1e-5
            )


@pytest.mark.parametrize("scorer", ["node", "edge"])
@pytest.mark.parametrize("backbone", BACKBONES.entries)
def test_population_is_its_description_in_pyg_layers(tiny, tmp_path, backbone, scorer):
    ckpt = sdcli.train(tiny, backbone=backbone, scorer=scorer, epochs=5, out_dir=tmp_path).path
    split = sdcli.load_checkpoint(ckpt).split
    train, test = batch_of(split["train"]), batch_of(split["test"])
    oracle, shifted = oracle_of(ckpt), oracle_of(ckpt)

    def states(data):
        def after(net, weight=None):
            return oracle.encode(data, net.explain(data, weight))

        once = shifted.explain(data)
        return [
            oracle.encode(data),
            after(oracle),
            shifted.encode(data),
            after(shifted),
            after(oracle, once),
        ]

    def rows(h, data):
        return torch.cat([*h[data.edge_index]], dim=1) if scorer == "edge" else h

    with torch.no_grad():
        norms = [it for it in shifted.modules() if isinstance(it, torch.nn.BatchNorm1d)]
        for norm in norms:
            norm.train().momentum = 0.4
        shifted.encode(train)
        shifted.eval()
        scores = []
        for known, new in zip(states(train), states(test), strict=True):
            known, new = rows(known, train), rows(new, test)
            for linear in oracle.hidden:
                known, new = linear(known), linear(new)
                mean, deviation = known.mean(0), (known.var(0, correction=0) + 1e-5).sqrt()
                known, new = (((it - mean) / deviation).relu() for it in (known, new))
            a = oracle.out(new).view(-1).sigmoid()
            scores.append(
                oracle.mask(test, a) if scorer == "edge" else a[test.edge_index].amin(0) ** 2
            )
    found = denoised(ckpt, tmp_path, rule="best")
    assert found.header.rule == "population"
    np.testing.assert_allclose(found.score, sum(scores) / 5, atol=1e-4)
    np.testing.assert_array_equal(found.second, denoised(ckpt, tmp_path).second)


@pytest.mark.parametrize("rule", RULES.entries)
def test_a_rule_needs_no_training_data_no_other_graph_and_no_head(tmp_path, rule):
    ckpt = sdcli.train(GRAPHS, epochs=2, out_dir=tmp_path).path
    whole = denoised(ckpt, tmp_path, data=GRAPHS, split="all", rule=rule)
    checkpoint = sdcli.load_checkpoint(ckpt)
    flipped = {"heads.main.out.weight": -checkpoint.weights["heads.main.out.weight"]}
    save_checkpoint(ckpt, replace(checkpoint, weights=checkpoint.weights | flipped))
    alone = denoised(ckpt, tmp_path, data=GRAPHS.take(slice(0, 1)), rule=rule)
    np.testing.assert_allclose(alone.score, whole.score[: len(alone.score)], atol=1e-6)


def test_best_goes_through_select_eta_and_ensemble(sd, tiny_ckpts):
    paths = []
    for ckpt in tiny_ckpts[:2]:
        chosen = sd(
            "select-eta", "--ckpt", ckpt, "--rule", "best", "--grid", "0.5,1", "--json"
        ).json
        made = sd("denoise", "--ckpt", chosen["path"], "--json").json
        assert (made["rule"], made["eta"], made["warnings"]) == ("population", chosen["eta"], [])
        paths.append(made["path"])
    assert (
        sdcli.load_masks(sd("ensemble", *paths, "--json").json["path"]).header.rule == "population"
    )
    assert sd("diagnose", paths[0], "--rule", "best", "--json").json["rule"] == "population"


def test_without_statistics_best_is_mean(sd, tiny, tiny_ckpts, tmp_path):
    save_checkpoint(tmp_path / "bare", replace(sdcli.load_checkpoint(tiny_ckpts[0]), statistics={}))
    assert sd("denoise", "--ckpt", "bare", "--rule", "best", "--json").json["rule"] == "mean"
    assert "--rule mean" in sd("denoise", "--ckpt", "bare", "--rule", "population", code=2).err


def test_training_graphs_without_edges_give_finite_statistics(tmp_path):
    ckpt = sdcli.train(graphs_of([(2, [])] * 10), scorer="edge", epochs=1, out_dir=tmp_path).path
    assert np.isfinite(denoised(ckpt, tmp_path, data=GRAPHS, rule="best").score).all()
