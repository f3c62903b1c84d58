"""The examples of docs/own-models.md, run as they stand."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Batch

import sdcli
from sdcli.files.masks import load_masks

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "own-models.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def run_commands(sd, block):
    for program, *words in map(shlex.split, block.splitlines()):
        if program == "python":
            runpy.run_path(words[0], run_name="__main__")
        else:
            sd(*words)


def test_the_model_equals_equation_16_by_hand(sd):
    Path("my_model.py").write_text(blocks("python")[0])
    run_commands(sd, blocks("sh")[0])
    net = sys.modules.pop("my_model").build(10).eval()
    net.load_state_dict(torch.load("net.pt"))
    batch = Batch.from_data_list(sdcli.load_pyg("demo", split="test"))
    source, target = batch.edge_index

    @torch.no_grad()
    def by_hand(w):
        h = batch.x
        for conv in net.convs:
            h = conv.nn(h.index_add(0, target, w[:, None] * h[source])).relu()
        return net.scorer(torch.cat([h[source], h[target]], dim=1)).sigmoid()[:, 0]

    first = by_hand(torch.ones(batch.num_edges))
    second = by_hand(first)
    score = ((1 - (first - second).abs()) * first).clamp(min=0)
    masks = load_masks("net.safetensors")
    assert (first - score).max() > 1e-3
    for found, expected in ((masks.first, first), (masks.second, second), (masks.score, score)):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_passes(sd):
    Path("passes.csv").write_text(blocks("csv")[0])
    run_commands(sd, blocks("sh")[1])
    assert load_masks("scores.safetensors").score == pytest.approx([0.81, 0.9, 0.4, 0.18])


def test_the_explainer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("checkpoints").symlink_to(ROOT / "checkpoints")
    defined = {}
    exec(blocks("python")[1], defined)
    assert Path("graph.png").stat().st_size
    assert len(defined["explanation"].edge_mask) == defined["batch"].num_edges


def test_the_names_on_the_page_are_public():
    assert set(re.findall(r"\bsdcli\.(\w+)", PAGE)) <= set(sdcli.__all__)
