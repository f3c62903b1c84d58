"""A sweep gives what the stages give when they are run one by one."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sdcli.files.checkpoint import load_checkpoint
from sdcli.files.masks import load_masks
from sdcli.registry import RULES
from sdcli.stages.adapt import adapt, select_eta
from sdcli.stages.denoise import denoise
from sdcli.stages.diagnose import diagnose
from sdcli.stages.evaluate import METRICS, evaluate
from sdcli.stages.explain import explain
from sdcli.stages.finetune import finetune
from sdcli.stages.sweep import sweep
from sdcli.stages.sweep.actions import MOST_SUBSETS, subsets
from sdcli.stages.sweep.rows import read_rows
from sdcli.stages.train import train

VARIANTS = ["raw", "sd", "sd*", "ee", "sd+ee", "sd*+ee", "sc", "sc*", "distilled"]


@pytest.fixture(scope="module")
def swept(write_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    options = {"eta": ["selected", 1], "ensemble_size": 2, "finetune_epochs": 1, "diagnose": True}
    path = write_study(folder / "all.yaml", seed=[0, 1, 2], variants=VARIANTS, **options)
    return sweep(path, workers=0, out_dir=folder / "runs")


@pytest.fixture(scope="module")
def trained(swept, tmp_path_factory):
    data, folder = swept.path.parent.parent / "tiny.safetensors", tmp_path_factory.mktemp("plain")

    def model(seed, method="gat"):
        settings = {"method": method, "seed": seed, "epochs": 1, "config": {"hidden": 8}}
        return train(data, **settings, resume=True, out_dir=folder, threads=1).path

    return model


def rows_of(result, variant, eta=""):
    return [row for row in result.rows if (row.variant, row.eta) == (variant, eta)]


def test_each_variant_has_the_metrics_of_its_stages(swept, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ckpt = trained(1)
    selected = select_eta(ckpt, grid=[0.5, 2], epochs=1)
    teachers = [trained(seed) for seed in range(3)]
    masks = {
        ("raw", ""): explain(ckpt),
        ("sd", "1"): denoise(ckpt, eta=1),
        ("sd", "selected"): denoise(ckpt, eta=selected.eta),
        ("sd*", "1"): denoise(adapt(ckpt, eta=1, epochs=1).path),
        ("sd*", "selected"): denoise(selected.path),
        ("sc", ""): explain(finetune(ckpt, epochs=1).path),
        ("sc*", ""): explain(finetune(trained(1, "smgnn"), epochs=1).path),
        ("distilled", ""): explain(finetune(ckpt, teacher=teachers, epochs=1).path),
    }
    for variant, made in masks.items():
        row, expected = rows_of(swept, *variant)[1], evaluate(made.path).files[0]
        assert (row.seed, row.method, row.eta_used) == ("1", "gat", made.eta)
        assert row.cells(*METRICS) == tuple(getattr(expected, key) for key in METRICS), variant
    found = diagnose(masks["sd", "1"].path).correlations
    raw = rows_of(swept, "raw")[1]
    assert (raw.pearson_true, raw.kendall_other) == (found["true"].pearson, found["other"].kendall)


def test_ensembles_have_a_row_for_each_subset(swept, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    etas = [row.eta_used for row in rows_of(swept, "sd", "selected")]
    members = {
        ("ee", ""): [explain(trained(seed)) for seed in range(3)],
        ("sd+ee", "selected"): [denoise(trained(seed), eta=etas[seed]) for seed in range(3)],
    }
    for variant, made in members.items():
        expected = [
            roc_auc_score(one.truth, one.score.astype(float) + other.score)
            for one, other in combinations([load_masks(it.path) for it in made], 2)
        ]
        rows = rows_of(swept, *variant)
        assert [row.seed for row in rows] == ["0+1", "0+2", "1+2"]
        assert [row.auc for row in rows] == pytest.approx(expected, abs=1e-3)
        summary = next(it for it in swept.summary if (it.variant, it.eta) == variant)
        assert summary.metrics["auc"].mean == pytest.approx(np.mean(expected), abs=1e-3)
        assert (summary.seeds, summary.metrics["auc"].p) == (3, None)


def test_subsets_are_all_there_until_they_are_too_many():
    assert len(set(subsets(10, 5))) == 252
    drawn = subsets(30, 5)
    assert len(set(drawn)) == MOST_SUBSETS and drawn == subsets(30, 5)
    assert all(len(set(subset)) == 5 for subset in drawn)


def test_files_hold_what_was_returned(swept):
    assert read_rows(swept.path) == swept.rows
    auc = swept.summary[0].metrics["auc"]
    assert f"| {100 * auc.mean:.2f} ± {100 * auc.std:.2f} |" in swept.markdown.read_text()
    assert rf"& {100 * auc.mean:.2f} $\pm$ {100 * auc.std:.2f} &" in swept.latex.read_text()


def test_any_setting_is_an_axis(study, monkeypatch):
    monkeypatch.setitem(RULES.entries, "again", RULES.entries["sd"])
    axes = {"epochs": [1, 2], "beta": ["1e-3", 0.05], "split": "valid", "rule": ["sd", "again"]}
    result = sweep(study(method="smgnn", eta=0.5, variants="sd", **axes), workers=0)
    assert sorted(path.name for path in Path("runs/models").iterdir()) == [
        f"smgnn-gin-tiny-hidden8{beta}-epochs{epochs}-seed0.safetensors"
        for beta in ("-beta0.001", "")
        for epochs in (1, 2)
    ]
    assert len({(row.settings, row.rule) for row in result.rows}) == len(result.rows) == 8
    assert {row.beta for row in result.rows} == {0.001, 0.05}
    headers = [load_masks(path).header for path in Path("runs/masks").iterdir()]
    assert {(it.split, it.rule) for it in headers} == {("valid", "sd"), ("valid", "again")}


def test_sc_star_adds_the_size_penalty_to_cal_only(study):
    path = study(method=["cal", "gsat"], variants="sc*", finetune_epochs=1)
    result = sweep(path, workers=0)
    assert [(row.method, row.settings) for row in result.rows] == [("cal", "epochs=1 hidden=8")]
    assert load_checkpoint(result.steps[0].path).header.training.size_penalty == 0.05


def test_existing_checkpoints_give_the_same_rows(swept, trained, study):
    for seed in range(3):  # The same name in three folders.
        Path(f"run{seed}").mkdir()
        Path(f"run{seed}/model.safetensors").write_bytes(trained(seed).read_bytes())
    none = dict.fromkeys(["method", "epochs", "hidden"])
    path = study(ckpt="run*/model.safetensors", variants=["sd*", "ee"], ensemble_size=2, **none)
    result = sweep(path, workers=0, out_dir="out")
    assert "train" not in {step.stage for step in result.steps}
    expected = rows_of(swept, "sd*", "selected") + rows_of(swept, "ee")
    columns = ("method", "settings", "seed", *METRICS)
    assert [row.cells(*columns) for row in result.rows] == [it.cells(*columns) for it in expected]


def test_too_few_seeds_for_an_ensemble_are_said_so(study, sd):
    ran = sd("sweep", study(variants=["raw", "ee"]), "--workers", 0)
    assert "ee needs two seeds or more" in ran.err
    assert "±" not in ran.out.splitlines()[2] and " p " not in ran.out.splitlines()[0]
    rows = sd("sweep", study(seed=[0, 1], variants="ee"), "--workers", 0, "--json").json["rows"]
    assert [(row["seed"], row["options"]) for row in rows] == [("0+1", "ensemble_size=2")]


def test_sweeps_merge(study, sd):
    for name, seeds in (("a", [0, 1]), ("b", [1, 2]), ("whole", [0, 1, 2])):
        sd("sweep", study(f"{name}.yaml", seed=seeds, variants=["raw", "sd"]), "--workers", 0)
    sd("sweep", "runs/a.csv", "runs/b.csv")
    sd("sweep", "runs/a.csv", "b.yaml", "--out", "mixed.csv")
    whole = Path("runs/whole.csv").read_text()
    assert Path("runs/merged.csv").read_text() == Path("mixed.csv").read_text() == whole
    assert Path("runs/merged.md").read_text() == Path("runs/whole.md").read_text()
    assert "an input" in sd("sweep", "runs/a.csv", "--out", "runs/a.csv", code=2).err
