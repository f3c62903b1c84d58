from pathlib import Path

import pytest

from sdcli.stages.sweep import sweep
from sdcli.stages.sweep.study import read_study


def test_grids_override_the_top_and_variants_their_grid(study):
    grids = [{"seed": [3, 4], "variants": ["raw", {"name": "sd", "eta": 2}, "sd*"]}, {}]
    first, second = read_study(study(seed=7, eta=[0, "selected"], variants="ee", grids=grids))
    assert [point.settings["seed"] for point in first.points + second.points] == [3, 4, 7]
    assert [(it.name, it.eta) for it in first.variants + second.variants] == [
        *[("raw", None), ("sd", 2), ("sd*", 0), ("sd*", None), ("ee", None)]
    ]


def test_values_that_make_the_same_model_make_it_once(study):
    steps = sweep(study(beta=[0.1, 0.2], seed=[0, 0], variants="raw"), dry_run=True).steps
    assert [step.stage for step in steps] == ["train", "explain", "evaluate"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seeds": [0]}, "unknown key 'seeds'. Did you mean 'seed'?"),
        ({"seed": []}, "seed is empty"),
        ({"seed": [0, -1]}, "seed cannot be -1"),
        ({"seed": list(range(400)), "hidden": list(range(1, 401))}, "160,000 combinations"),
        ({"method": ["gat", "gcn"]}, "Unknown method 'gcn'"),
        ({"data": None}, "it names no models"),
        ({"data": 3}, "data cannot be 3"),
        ({"data": "gone.csv"}, "gone.csv: no such file"),
        ({"ckpt": "*.safetensors"}, "a checkpoint has its own method"),
        ({"ckpt": "x*", "method": None, "epochs": None, "hidden": None}, "no checkpoint matches"),
        ({"variants": ["sd+"]}, "unknown variant 'sd+'"),
        ({"variants": [{"eta": 1}]}, "a variant's name is empty"),
        ({"variants": [{"name": "ee", "eta": 1}]}, "variant ee: unknown key 'eta'"),
        ({"eta": "best"}, "eta cannot be 'best'"),
        ({"eta": [1, float("nan")]}, "eta cannot be nan"),
        ({"eta_grid": []}, "eta_grid cannot be []"),
        ({"rule": "none"}, "Unknown rule 'none'"),
        ({"split": "val"}, "split cannot be 'val'"),
        ({"ensemble_size": 1}, "ensemble_size cannot be 1"),
        ({"hydrogens": "yes"}, "takes True or False"),
        ({"grids": {"seed": 1}}, "grids must be a list"),
        ({"grids": [{}, {"grids": []}]}, "grid 2: unknown key 'grids'"),
    ],
)
def test_a_wrong_study_is_refused_before_any_work(study, sd, keys, message):
    error = sd("sweep", study(**keys), "--workers", 0, code=2).err
    assert message in error and "study.yaml" in error
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--workers", -1], "0 or more"),
        (["--workers", 1, "--scheduler", "127.0.0.1:1"], "give one"),
        (["--metrics", "auc,fid"], "Unknown metric 'fid'"),
        (["--device", "tpu"], "Unknown --device"),
        (["--threads", 0], "--threads must be"),
        (["--out", "tiny.safetensors"], "an input"),
        (["--out", "runs/study.md"], "a table goes there"),
    ],
)
def test_wrong_options_are_refused(study, sd, words, message):
    assert message in sd("sweep", study(), *words, code=2).err


def test_two_datasets_of_one_name_are_refused(study, sd, write_pack):
    write_pack(Path("other/tiny.safetensors"), count=50)
    for keys in (
        {"data": ["tiny.safetensors", "other/tiny.safetensors"]},
        {"grids": [{}, {"data": "other/tiny.safetensors"}]},
    ):
        assert "two datasets" in sd("sweep", study(**keys), "--dry-run", code=2).err
