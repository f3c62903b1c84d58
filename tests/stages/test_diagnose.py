import inspect
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from sdcli.cli.diagnose import command
from sdcli.core.rules import sd as sd_rule
from sdcli.data.source import load_data
from sdcli.diagnostics.stability import prediction
from sdcli.files.masks import load_masks, save_masks
from sdcli.registry import RULES
from sdcli.stages import probing
from sdcli.stages.denoise import denoise
from sdcli.stages.diagnose import diagnose
from sdcli.stages.evaluate import evaluate
from sdcli.stages.explain import explain
from sdcli.stages.subject import open_subject


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(probing, "_SAMPLED_LOAD", 300)


@pytest.fixture(scope="module")
def few_graphs():
    return load_data("demo").graphs.take(slice(0, 6))


class Blind:
    """Scores edges, and predicts nothing."""

    def explain(self, batch, edge_weight):
        return edge_weight * (batch.edge_index[0] % 5 + 1) / 6


class Summing(Blind):
    """f is linear in the mask, so its gradient and its expected shift are known."""

    def predict(self, batch, edge_weight):
        graph = batch.batch[batch.edge_index[0]]
        total = torch.zeros(batch.num_graphs).index_add(0, graph, edge_weight)
        return torch.logit(0.55 + total / 200)


class Detached(Summing):
    def predict(self, batch, edge_weight):
        return super().predict(batch, edge_weight.detach())


def test_a_reference_model_gets_its_reference_figures(imported, reference):
    found = diagnose(ckpt=imported("size_mr_0"), grid=())
    wanted = json.loads((reference / "metrics.json").read_text())["size_mr_0"]
    theirs = load_file(reference / "size_mr_0.safetensors")
    changes = np.split(abs(theirs["first"] - theirs["second"]), theirs["edge_ptr"][1:-1])
    assert found.esc == pytest.approx(np.mean([it.mean() for it in changes]), abs=1e-5)
    assert found.raw.auc == pytest.approx(wanted["raw"]["auc"], abs=1e-4)
    assert found.denoised.auc == pytest.approx(wanted["sd"]["auc"], abs=1e-4)
    assert found.verdict.outcome == "helps"
    assert found.correlations["other"].pearson > found.correlations["true"].pearson
    assert found.reasons == {}


def test_a_checkpoint_a_raw_file_and_a_denoised_file_agree(demo_ckpt, tmp_path):
    raw = explain(demo_ckpt, out_dir=tmp_path).path
    denoised = denoise(demo_ckpt, eta=0.7, out_dir=tmp_path).path
    found = diagnose(denoised, grid=[2])
    assert [point.eta for point in found.curve] == [0.7, 2]
    assert found == diagnose(raw, eta=0.7, grid=[2]) == diagnose(ckpt=demo_ckpt, eta=0.7, grid=[2])
    before, after = evaluate([raw, denoised]).files
    assert (found.esc, found.raw.auc, found.raw.acc) == (before.esc, before.auc, before.acc)
    assert (found.denoised.auc, found.denoised.acc) == (after.auc, after.acc)


def test_the_gradient_matches_finite_differences(demo_ckpt, few_graphs):
    subject = open_subject(None, demo_ckpt, None, few_graphs, "all", {}, 1)
    runner = probing.runner_of(subject, torch.device("cpu"))
    it = probing.gather_evidence(subject, runner, "sd", 1.0, [1.0])
    step = 1e-3 * np.sign(it.gradient)
    up, down = (
        prediction(runner.re_explain(few_graphs, it.first + way * step)["logits"], it.first_logits)
        for way in (1, -1)
    )
    wanted = np.add.reduceat(it.gradient * step, it.edge_ptr[:-1])
    np.testing.assert_allclose((up - down) / 2, wanted, rtol=0.05)


def test_a_linear_model_shifts_by_just_what_the_bounds_say(few_graphs):
    found = diagnose(model=Summing(), data=few_graphs, grid=[0])
    still, point = found.curve
    assert (still.shift.largest, still.stochastic_shift) == (0, 0)
    assert point.shift.mean == pytest.approx(point.stochastic_bound / 200, rel=1e-4)
    assert point.first_order.bound == pytest.approx(point.shift.mean, rel=1e-4)
    assert point.stochastic_shift == pytest.approx(point.shift.mean, rel=0.15)


def test_a_model_without_gradients_or_predictions_gives_the_rest(few_graphs):
    detached, blind = (diagnose(model=it, data=few_graphs, grid=()) for it in (Detached(), Blind()))
    assert detached.denoised.shift.mean > 0
    assert detached.eta_limits.first_order is None
    assert "no gradient" in detached.reasons["eta_limits.first_order"]
    assert blind.denoised.shift is None
    assert "no predictions" in blind.reasons["curve.shift"]
    assert blind.correlations == detached.correlations
    assert blind.eta_limits.stochastic.every_graph > 0


def test_a_file_whose_model_is_gone_gives_all_that_needs_none(sd, demo_ckpt, tmp_path):
    shutil.copy(demo_ckpt, "model")
    sd("denoise", "--ckpt", "model", "--out", "denoised")
    sd("explain", "--ckpt", "model", "--out", "raw")
    before = sd("diagnose", "--masks", "denoised", "--grid", "2", "--json").json
    (tmp_path / "model").unlink()
    ran = sd("diagnose", "denoised", "--grid", "2", "--json")
    assert "is gone" in ran.err
    assert next(iter(ran.json)) == "verdict"
    for key in ("esc", "correlations", "states", "budget", "ranking"):
        assert ran.json[key] == before[key]
    assert [it["pairs"] for it in ran.json["curve"]] == [it["pairs"] for it in before["curve"]]
    assert [it["acc"] for it in ran.json["curve"]] == [before["curve"][0]["acc"], None]
    assert ran.json["reasons"]["curve.shift"] == "the model is not at hand"
    assert "no second pass" in sd("diagnose", "raw", code=2).err


def test_without_true_edges_the_verdict_says_what_cannot_be_known(sd, demo_ckpt, tmp_path):
    masks = load_masks(denoise(demo_ckpt).path)
    save_masks(tmp_path / "bare", replace(masks, truth=None, y=None))
    text = " ".join(sd("diagnose", "bare", "--grid", "0").out.split())
    assert text.startswith("Denoising changes these explanations, but the data marks no true edges")
    assert "Proposition 3 is first-order" in text


def test_another_rule_is_measured_through_that_rule(sd, demo_ckpt, tmp_path, monkeypatch):
    class Shrinking(sd_rule.SelfDenoising):
        def score(self, passes, eta):
            return passes["first"] / (1 + eta)

    monkeypatch.setattr(sd_rule, "Shrinking", Shrinking, raising=False)
    monkeypatch.setitem(RULES.entries, "shrink", "sdcli.core.rules.sd:Shrinking")
    masks = load_masks(denoise(demo_ckpt, rule="shrink", out="shrunk").path)
    found = diagnose("shrunk", grid=[3])
    assert [it.spa / found.raw.spa for it in found.curve] == pytest.approx([1 / 2, 1 / 4])
    assert "rule sd alone" in found.reasons["eta_limits.stochastic"]

    header = type(masks.header)(stage="denoise", data=None, split="all", rule="shrink", eta=1.0)
    save_masks(tmp_path / "alone", replace(masks, header=header))
    assert [(it.eta, it.spa) for it in diagnose("alone").curve] == [(1, found.denoised.spa)]
    assert "needs the model" in sd("diagnose", "alone", "--eta", 3, code=2).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give a mask file, or a checkpoint"),
        (["masks", "--masks", "other"], "Give one mask file"),
        (["masks", "--split", "train"], "holds the test split"),
        (["masks", "--grid", "1,x"], "expected numbers"),
        (["masks", "--grid", "-1"], "0 or more"),
        (["masks", "--confidence", "1"], "--confidence must be above 0 and below 1"),
        (["masks", "--epsilon", "nan"], "--epsilon must be"),
        (["masks", "--rule", "nope"], "Unknown rule"),
    ],
)
def test_bad_input_gets_a_clear_error(sd, demo_ckpt, words, message):
    denoise(demo_ckpt, out="masks")
    assert message in sd("diagnose", *words, code=2).err


def test_the_command_and_the_function_have_the_same_thresholds():
    ours, theirs = (inspect.signature(it).parameters for it in (command, diagnose))
    for name in ("tolerance", "threshold", "confidence", "epsilon"):
        assert ours[name].default == theirs[name].default
