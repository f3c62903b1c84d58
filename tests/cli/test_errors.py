"""Wrong input gets exit code 2 and its cause, before any long work, and loses nothing."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import sdcli
from sdcli.core.passes import Runner
from sdcli.files.pack import save_pack
from sdcli.stages import fitting
from tests.samples import mixed_graphs


def rewrite(source, target, header=None, **tensors):
    with safe_open(source, "numpy") as file:
        fields = json.loads(file.metadata()["sd"]) | (header or {})
    save_file(load_file(source) | tensors, target, {"sd": json.dumps(fields)})


@pytest.fixture(scope="module")
def folder(tmp_path_factory, demo_ckpt, tiny, tiny_ckpts):
    folder = tmp_path_factory.mktemp("bad")
    shutil.copy(demo_ckpt, folder / "good")
    (folder / "cut").write_bytes(demo_ckpt.read_bytes()[:-100])
    (folder / "empty").touch()
    (folder / "text").write_text("just some words in a file")
    torch.save({}, folder / "pickled")
    save_file({"a": np.ones(1)}, folder / "foreign")
    rewrite(demo_ckpt, folder / "newer", {"format_version": 2})
    rewrite(demo_ckpt, folder / "typed", {"architecture": {"hidden": "wide"}})
    rewrite(demo_ckpt, folder / "nan", **{"scorer.out.bias": np.array([np.nan], np.float32)})
    rewrite(demo_ckpt, folder / "misshapen", **{"scorer.out.bias": np.ones(2, np.float32)})
    sdcli.explain(tiny_ckpts[0], out=folder / "others")
    sdcli.explain(demo_ckpt, out=folder / "masks")
    rewrite(folder / "masks", folder / "short", score=np.ones(3, np.float32))
    save_pack(folder / "narrow.safetensors", mixed_graphs(width=3))
    pack = load_file(tiny)
    rewrite(tiny, folder / "nan.safetensors", node_values=pack["node_values"] * np.nan)
    rewrite(tiny, folder / "stray.safetensors", edge_index=pack["edge_index"] + 1)
    return folder


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("denoise --ckpt absent", "absent: no such file"),
        ("denoise --ckpt .", "folder"),
        ("denoise --ckpt cut", "cut: the file is cut off"),
        ("denoise --ckpt empty", "cut off"),
        ("denoise --ckpt text", "not a safetensors file"),
        ("denoise --ckpt pickled", "sd import"),
        ("denoise --ckpt foreign", "not written by sd"),
        ("denoise --ckpt newer", "format version 2 is newer"),
        ("denoise --ckpt typed", "architecture.hidden"),
        ("denoise --ckpt nan", "'scorer.out.bias' holds NaN"),
        ("denoise --ckpt misshapen", "scorer.out.bias"),
        ("denoise --ckpt masks", "a mask file, but a checkpoint is needed"),
        ("denoise", "--ckpt"),
        ("denoise --ckpt good --masks others", "another model"),
        ("denoise --ckpt good --masks masks --data narrow.safetensors", "3"),
        ("denoise --ckpt good --masks masks --split valid", "holds the test split"),
        ("denoise --ckpt good --data narrow.safetensors", "10"),
        ("denoise --ckpt good --data nan.safetensors", "NaN"),
        ("denoise --ckpt good --data stray.safetensors", "outside its graph"),
        ("denoise --ckpt good --eta -1", "0 or more"),
        ("denoise --ckpt good --eta nan", "finite"),
        ("denoise --ckpt good --eta much", "--eta"),
        ("denoise --ckpt good --rule magic", "Unknown rule"),
        ("denoise --ckpt good --split half", "Unknown split"),
        ("denoise --ckpt good --device cuda:99", "cuda:99"),
        ("denoise --ckpt good --device tpu", "Unknown --device"),
        ("denoise --ckpt good --threads 0", "--threads"),
        ("denoise --ckpt good --out good", "an input of the command"),
        ("denoise --ckpt good --masks masks --out ./masks", "an input of the command"),
        ("denoise --ckpt good --out text/x", "cannot write here"),
        ("denoise --ckpt good --out .", "folder"),
        ("denoise --ckpt good --out a --out-dir b", "only one"),
        ("train --data demo --out-dir text/x", "cannot write here"),
        ("train --data demo --method gcn", "Unknown method"),
        ("train --data demo --epochs 0", "epochs"),
        ("train --data demo --config absent", "absent"),
        ("select-eta --ckpt good --grid 0,x", "--grid"),
        ("select-eta --ckpt good --grid 0,-1", "0 or more"),
        ("adapt --ckpt good --out good", "an input of the command"),
        ("finetune --ckpt good --weight -1", "--weight"),
        ("evaluate masks others --ckpt good", "another model"),
        ("evaluate masks short", "'score'"),
        ("evaluate masks --require auc", "such as"),
        ("evaluate masks --require auk>=1", "Unknown metric"),
        ("inspect cut", "cut off"),
        ("no-such-command", "no-such-command"),
    ],
)
def test_wrong_input_is_named_before_any_work(sd, folder, monkeypatch, line, cause):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(Runner, "run", None)
    monkeypatch.setattr(fitting, "fit", None)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ran = sd(*line.split(), "--json", code=2)
    assert cause in ran.err
    assert ran.err == f"error: {ran.json['error']}\n"
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA GPU")
def test_cuda_without_a_gpu(sd, demo_ckpt):
    assert "no CUDA GPU" in sd("denoise", "--ckpt", demo_ckpt, "--device", "cuda", code=2).err


def test_debug_shows_the_traceback(sd):
    assert "Traceback" in sd("--debug", "inspect", "absent", code=2).err


def test_a_full_disk_leaves_the_earlier_output_whole(folder, tmp_path):
    resource = pytest.importorskip("resource")
    out = tmp_path / "out"
    out.write_text("earlier")
    ran = subprocess.run(
        [
            sys.executable,
            "-m",
            "sdcli",
            "ensemble",
            folder / "masks",
            folder / "masks",
            "--out",
            out,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 3 and "writing failed" in ran.stderr
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "earlier")]
