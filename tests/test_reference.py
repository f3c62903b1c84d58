"""Against what the authors' code computes from models that it trained."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

import sdcli


def test_every_reference_model_is_matched(reference, imported, tmp_path):
    published = json.loads((reference / "metrics.json").read_text())
    assert set(published) == {path.stem for path in reference.glob("*.pth")}
    for name, metrics in published.items():
        wanted = load_file(reference / f"{name}.safetensors")
        raw = sdcli.explain(imported(name), out_dir=tmp_path).path
        denoised = sdcli.denoise(imported(name), out_dir=tmp_path).path
        found = load_file(denoised) | {"logits": load_file(raw)["logits"]}
        for key in ("graph_id", "edge_ptr", "edge_index", "truth"):
            np.testing.assert_array_equal(found[key], wanted[key], err_msg=name)
        for key, tolerance in (("first", 1e-4), ("second", 1e-3), ("logits", 1e-3)):
            np.testing.assert_allclose(
                found[key], wanted[key], rtol=0, atol=tolerance, err_msg=name
            )
        for ours, variant in zip(sdcli.evaluate([raw, denoised]).files, ("raw", "sd"), strict=True):
            for key, value in metrics[variant].items():
                is_rate = key in ("acc", "fid_minus", "fid_plus")
                tolerance = 1.001 / ours.graphs if is_rate else 1e-3
                assert getattr(ours, key) == pytest.approx(value, abs=tolerance), (
                    name,
                    variant,
                    key,
                )


def test_a_denoised_ensemble_is_the_mean_and_beats_its_members(reference, imported, tmp_path):
    names = [f"size_mr_{seed}" for seed in range(3)]
    members = [sdcli.denoise(imported(name), out_dir=tmp_path).path for name in names]
    combined = sdcli.ensemble(members, out_dir=tmp_path).path
    passes = [load_file(reference / f"{name}.safetensors") for name in names]
    masks = [np.maximum(0, (1 - abs(it["first"] - it["second"])) * it["first"]) for it in passes]
    np.testing.assert_allclose(load_file(combined)["score"], np.mean(masks, axis=0), atol=1e-4)
    assert sdcli.evaluate(combined).mean["auc"] > sdcli.evaluate(members).mean["auc"]


def test_gsat_trained_on_3mr_explains_it_and_denoising_helps(real_data, sd):
    sd("train", "--data", "3mr", "--method", "gsat", "--seed", 0)
    ckpt = "gsat-gin-3mr-seed0.safetensors"
    paths = [sd(stage, "--ckpt", ckpt, "--json").json["path"] for stage in ("explain", "denoise")]
    bounds = ("--require", "auc>=0.94", "--require", "acc>=0.95")
    raw, denoised = sd("evaluate", *paths, *bounds, "--json").json["files"]
    assert denoised["auc"] > raw["auc"]
