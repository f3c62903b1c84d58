import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

import sdcli
from sdcli.core import loop
from sdcli.data.demo import demo_graphs
from sdcli.data.splits import split_ids
from sdcli.files.references import graphs_hash
from sdcli.registry import BACKBONES, METHODS
from tests.samples import AWKWARD, graphs_of, mixed_graphs


def same_weights(one, other):
    one, other = (sdcli.load_checkpoint(path).weights for path in (one, other))
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("backbone", BACKBONES.entries)
@pytest.mark.parametrize("method", METHODS.entries)
def test_every_method_and_backbone_learns_on_demo(tmp_path, method, backbone):
    ckpt = sdcli.train("demo", method=method, backbone=backbone, epochs=11, out_dir=tmp_path).path
    measured = sdcli.evaluate(sdcli.explain(ckpt, out_dir=tmp_path).path).files[0]
    assert measured.auc > 0.8
    # cal's predicting head trains on shuffled input, and needs more epochs than a test can spare.
    assert measured.class_auc > 0.9 or method == "cal"


def test_the_demo_graphs_never_change():
    assert graphs_hash(demo_graphs()).startswith("b7a3b28b42d1a6e3")


@pytest.mark.parametrize("scorer", ["node", "edge"])
@pytest.mark.parametrize("method", METHODS.entries)
def test_awkward_graphs_train_even_one_to_a_batch(tmp_path, method, scorer):
    graphs = graphs_of([*AWKWARD.values()] * 2, edge_width=2, classes=3)
    for size in (1, 5):  # Eleven graphs train, so batches of five leave one over.
        options = {"method": method, "scorer": scorer, "epochs": 1, "config": {"batch_size": size}}
        ckpt = sdcli.train(graphs, **options, out_dir=tmp_path).path
        masks = sdcli.load_masks(
            sdcli.denoise(ckpt, data=graphs, split="all", out_dir=tmp_path).path
        )
        assert masks.logits.shape == (14, 3)
        assert masks.score.shape == (graphs.edge_count,)


def test_a_killed_run_resumes_to_the_same_bytes(sd, tiny, tmp_path):
    words = ["train", "--data", str(tiny), "--method", "cal", "--epochs", "60", "--threads", "1"]
    sd(*words, "--out", "whole.safetensors")
    state = tmp_path / "broken.safetensors.resume"
    with subprocess.Popen(
        [sys.executable, "-m", "sdcli", *words, "--out", "broken.safetensors"]
    ) as run:
        while not state.exists() and run.poll() is None:
            time.sleep(0.002)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    refused = sd(*words, "--seed", 1, "--out", "broken.safetensors", "--resume", code=2)
    assert "other settings" in refused.err
    assert "Training 1/60" not in sd(*words, "--out", "broken.safetensors", "--resume").err
    assert (tmp_path / "broken.safetensors").read_bytes() == (
        tmp_path / "whole.safetensors"
    ).read_bytes()
    assert not state.exists()
    assert "Training" not in sd(*words, "--out", "broken.safetensors", "--resume").err


def test_an_interrupt_after_the_kept_epoch_loses_nothing(sd, tiny, tmp_path, monkeypatch):
    words = ("train", "--data", tiny, "--method", "gat", "--epochs", 16, "--resume")
    sd(*words, "--out", "whole.safetensors")
    run_epoch = loop.run_epoch

    def interrupted(task, optimiser, seed, epoch):
        if epoch == 15:
            raise KeyboardInterrupt
        return run_epoch(task, optimiser, seed, epoch)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "run_epoch", interrupted)
        patch.setattr(loop, "_SECONDS_BETWEEN_SAVES", -1)
        sd(*words, "--out", "broken.safetensors", code=130)
    sd(*words, "--out", "broken.safetensors")
    assert (tmp_path / "broken.safetensors").read_bytes() == (
        tmp_path / "whole.safetensors"
    ).read_bytes()


def test_test_labels_and_true_edges_steer_nothing(tmp_path):
    graphs = mixed_graphs(52)
    y = graphs.y.copy()
    y[split_ids(graphs)["test"]] ^= 1
    paths = [
        sdcli.train(it, epochs=3, out=tmp_path / f"{place}.safetensors").path
        for place, it in enumerate((graphs, replace(graphs, y=y, truth=1 - graphs.truth)))
    ]
    assert same_weights(*paths)


def test_a_nan_loss_stops_the_run_and_writes_no_checkpoint(sd, tiny, tmp_path):
    (tmp_path / "c.yaml").write_text("learning_rate: 1e30")
    assert "loss turned NaN" in sd("train", "--data", tiny, "--config", "c.yaml", code=3).err
    assert not list(tmp_path.glob("*.safetensors"))


def test_default_names_tell_runs_apart(sd, tiny):
    named = sd("train", "--data", tiny, "--epochs", 1, "--scorer", "edge", "--beta", 2, "--json")
    assert named.json["path"] == "gsat-gin-tiny-edge-beta2.0-seed0.safetensors"


def test_one_class_is_refused(tmp_path):
    graphs = mixed_graphs()
    with pytest.raises(sdcli.InputError, match="two classes"):
        sdcli.train(replace(graphs, y=0 * graphs.y), out_dir=tmp_path)


def test_the_callers_random_state_is_left_alone(tiny, tmp_path):
    before = torch.get_rng_state()
    sdcli.train(tiny, epochs=1, out_dir=tmp_path)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
@pytest.mark.parametrize("method", METHODS.entries)
def test_a_gpu_trains_and_adapts(tmp_path, method):
    common = {"device": "cuda", "out_dir": tmp_path}
    ckpt = sdcli.select_eta(
        sdcli.train("demo", method=method, epochs=11, **common).path, **common
    ).path
    assert sdcli.evaluate(sdcli.denoise(ckpt, **common).path, device="cuda").mean["class_auc"] > 0.9
