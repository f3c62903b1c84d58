from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import sdcli
from sdcli.files.pack import save_pack


def test_it_keeps_the_mean_the_spread_and_the_disagreement(sd, tiny_ckpts):
    paths = [sd("denoise", "--ckpt", ckpt, "--json").json["path"] for ckpt in tiny_ckpts]
    result = sd("ensemble", *paths, "--json").json
    members, combined = list(map(sdcli.load_masks, paths)), sdcli.load_masks(result["path"])
    a, b, c = scores = np.array([member.score for member in members])
    np.testing.assert_allclose(combined.score, scores.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(combined.spread, scores.std(axis=0), atol=1e-6)
    probability = np.mean([expit(member.logits) for member in members], axis=0)
    np.testing.assert_allclose(expit(combined.logits), probability, atol=1e-6)
    gaps = np.split((abs(a - b) + abs(a - c) + abs(b - c)) / 3, combined.edge_ptr[1:-1])
    assert result["disagreement"] == pytest.approx(np.mean([it.mean() for it in gaps if len(it)]))
    assert result["warnings"] == []

    measured = sd("evaluate", result["path"], "--json").json["files"][0]
    assert [measured[key] for key in ("fid_minus", "fid_plus", "esc")] == [None] * 3
    assert "ensemble" in measured["reasons"]["esc"]
    assert (
        sd("ensemble", *paths[:2], "--json").json["path"]
        != sd("ensemble", *paths[1:], "--json").json["path"]
    )


def test_other_graphs_are_refused(sd, tiny_ckpts, demo_ckpt):
    one = sd("explain", "--ckpt", tiny_ckpts[0], "--json").json["path"]
    for words in (("--ckpt", demo_ckpt), ("--ckpt", tiny_ckpts[1], "--split", "valid")):
        other = sd("explain", *words, "--json").json["path"]
        assert "other graphs" in sd("ensemble", one, other, code=2).err
    assert "at least two" in sd("ensemble", one, code=2).err
    assert "same model" in sd("ensemble", one, one).err


def test_it_warns_when_one_models_test_graphs_trained_another(sd, tiny, tiny_ckpts, tmp_path):
    graphs = sdcli.load_pack(tiny)
    backwards = replace(graphs.take(np.arange(len(graphs))[::-1]), graph_id=graphs.graph_id)
    save_pack(tmp_path / "backwards.safetensors", backwards)
    other = sd("train", "--data", "backwards.safetensors", "--epochs", 1, "--json").json["path"]
    paths = [
        sd("explain", "--ckpt", ckpt, "--data", tiny, "--split", "test", "--json").json["path"]
        for ckpt in (tiny_ckpts[0], other)
    ]
    assert "held out for one model but trained another" in sd("ensemble", *paths).err
