"""`explain`, `denoise` and `evaluate`, chained through their files."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file

import sdcli
from sdcli.files.pack import save_pack


def test_the_main_job_writes_the_documented_file(sd, demo_ckpt, tmp_path):
    shutil.copy(demo_ckpt, tmp_path)
    ran = sd("denoise", "--ckpt", "gsat.safetensors", "--eta", 0.5)
    path = "gsat.demo-test.sd-eta0.5.safetensors"
    assert path in ran.out and ran.err == ""
    found = load_file(path)
    assert {name: str(array.dtype) for name, array in found.items()} == {
        **dict.fromkeys(("graph_id", "edge_ptr", "y", "trained"), "int64"),
        **dict.fromkeys(("score", "first", "second", "logits"), "float32"),
        **{"edge_index": "int32", "truth": "uint8"},
    }
    first, second = found["first"], found["second"]
    np.testing.assert_array_equal(
        found["score"], np.maximum(0, (1 - 0.5 * abs(first - second)) * first)
    )
    with safe_open(path, "numpy") as file:
        assert list(file.metadata()) == ["sd"]
        header = json.loads(file.metadata()["sd"])
    assert (header["kind"], header["format_version"]) == ("masks", 1)
    assert header["model"]["path"] == "gsat.safetensors"


def test_chaining_gives_the_same_bytes_as_one_step(sd, demo_ckpt, tmp_path):
    sd("explain", "--ckpt", demo_ckpt, "--split", "valid", "--out", "raw")
    sd("denoise", "--ckpt", demo_ckpt, "--masks", "raw", "--eta", 3, "--out", "strong")
    sd("denoise", "--masks", "strong", "--out", "chained")
    sd("denoise", "--ckpt", demo_ckpt, "--split", "valid", "--out", "direct")
    assert (tmp_path / "chained").read_bytes() == (tmp_path / "direct").read_bytes()


def test_a_folder_can_be_moved_and_data_found_again(sd, tiny, tmp_path):
    (tmp_path / "here").mkdir()
    shutil.copy(tiny, "here")
    sd("train", "--data", "here/tiny.safetensors", "--epochs", 1, "--out", "here/models/m")
    sd("denoise", "--ckpt", "here/models/m", "--out", "here/masks")
    before = sd("evaluate", "here/masks", "--json").json["mean"]
    shutil.move("here", "there")
    assert sd("evaluate", "there/masks", "--json").json["mean"] == before

    shutil.move("there/tiny.safetensors", "elsewhere.safetensors")
    assert "--data" in sd("denoise", "--ckpt", "there/models/m", code=2).err
    assert (
        sd("denoise", "--ckpt", "there/models/m", "--data", "elsewhere.safetensors", "--json").json[
            "split"
        ]
        == "test"
    )
    assert (
        sd("evaluate", "there/masks", "--data", "elsewhere.safetensors", "--json").json["mean"]
        == before
    )
    without = sd("evaluate", "there/masks", "--json").json["files"][0]
    assert (without["auc"], without["esc"]) == (before["auc"], None)
    sd("evaluate", "there/masks", "--require", "esc<1", code=1)

    save_pack(tmp_path / "there/tiny.safetensors", sdcli.load_pack(tiny).take(slice(0, 30)))
    assert "graphs changed" in sd("denoise", "--ckpt", "there/models/m", code=2).err


def test_training_graphs_bring_a_warning_in_an_edited_copy_too(sd, tiny, tiny_ckpts, tmp_path):
    ckpt, graphs = tiny_ckpts[0], sdcli.load_pack(tiny)
    split = sdcli.load_checkpoint(ckpt).split
    some = graphs.take(np.concatenate([split["test"], split["train"][:5]]))
    save_pack(
        tmp_path / "edited.safetensors", replace(some, graph_id=np.arange(len(some)), y=1 - some.y)
    )
    for words, count in (((), 0), (("--split", "all"), 48), (("--data", "edited.safetensors"), 5)):
        sd("explain", "--ckpt", ckpt, *words, "--out", "masks")
        ran = sd("evaluate", "masks", "--json")
        assert ran.json["files"][0]["trained_graphs"] == count
        assert ("trained the model" in ran.err) == (count > 0)


def test_evaluate_summarises_and_gates(sd, tiny_ckpts):
    paths = [sd("denoise", "--ckpt", ckpt, "--json").json["path"] for ckpt in tiny_ckpts]
    result = sd("evaluate", *paths, "--json").json
    aucs = [file["auc"] for file in result["files"]]
    assert [file["path"] for file in result["files"]] == paths
    assert (result["mean"]["auc"], result["std"]["auc"]) == pytest.approx(
        (np.mean(aucs), np.std(aucs))
    )
    assert f"{np.mean(aucs):.4f} ± {np.std(aucs):.4f}" in sd("evaluate", *paths).out
    sd("evaluate", *paths, "--require", f"auc>={min(aucs)}", "--require", "spa <= 1")
    failed = sd("evaluate", *paths, "--require", f"auc>{min(aucs)}", "--json", code=1)
    assert [it["path"] for it in failed.json["failed"]] == [paths[np.argmin(aucs)]]


def test_the_commands_that_demo_prints_give_its_figures(sd):
    shown = sd("demo", "--json").json
    assert shown["after"]["auc"] > shown["before"]["auc"] > 0.95
    for line in shown["commands"]:
        last = sd(*line.split()[1:], "--json").json
    assert last["files"] == [shown["before"], shown["after"]]
    assert "after" in sd("demo").out
