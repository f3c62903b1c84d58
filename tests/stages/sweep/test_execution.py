"""Reruns, failures and interruptions."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from sdcli.files.resume import ResumeFile, RunState
from sdcli.stages.finetune import finetune
from sdcli.stages.sweep import sweep, worker
from sdcli.stages.sweep.rows import read_rows
from sdcli.stages.train import train


def stages(result, state):
    return [step.stage for step in result.steps if step.state == state]


def ran(path):
    result = sweep(path, workers=0)
    assert not result.failures
    return stages(result, "ran")


def before_each_step(monkeypatch, hook):
    act = worker.act
    monkeypatch.setattr(worker, "act", lambda step, *rest: hook(step) or act(step, *rest))


def test_a_dry_run_lists_the_work_and_writes_nothing(study, sd):
    path = study(variants="raw")
    assert "Steps: 3 to do" in sd("sweep", path, "--dry-run").out
    assert not Path("runs").exists()
    sd("sweep", path, "--workers", 0)
    steps = sd("sweep", study(variants=["raw", "sd"]), "--dry-run", "--json").json["steps"]
    assert [(step["stage"], step["state"]) for step in steps] == [
        *[(stage, "done") for stage in ("train", "explain", "evaluate")],
        *[(stage, "todo") for stage in ("select-eta", "denoise", "evaluate")],
    ]


def test_a_rerun_follows_content(study, write_pack):
    path = study(variants=["raw", "sd"])
    everything = ran(path)
    rows = Path("runs/study.csv").read_bytes()
    for file in Path().rglob("*.safetensors"):
        os.utime(file, (0, 0))
    assert ran(path) == []

    # Made again, a file has the same bytes, so what follows from it stands.
    next(Path("runs/models").glob("*seed0.safetensors")).unlink()
    next(Path("runs/masks").glob("*.raw.safetensors")).write_bytes(b"damaged")
    assert ran(path) == ["train", "explain"]
    next(Path("runs/steps").glob("*.raw.evaluate.json")).write_bytes(b'{"key": "\xff')
    assert ran(path) == ["evaluate"]
    assert Path("runs/study.csv").read_bytes() == rows

    assert ran(study("other.yaml", variants="sd*")) == ["denoise", "evaluate"]
    write_pack(Path("tiny.safetensors"), count=70)
    assert ran(path) == everything
    assert Path("runs/study.csv").read_bytes() != rows


def test_a_folder_can_move(study):
    sweep(study("here/study.yaml"), workers=0, out_dir="here/runs")
    shutil.move("here", "there")
    result = sweep("there/study.yaml", dry_run=True, out_dir="there/runs")
    assert {step.state for step in result.steps} == {"done"}


def test_models_made_by_hand_are_adopted(study):
    path = study(variants="sc", epochs=None, finetune_epochs=1, seed=[0, 1])
    shared = {"method": "gat", "out_dir": "runs/models", "threads": 1}
    model = train("tiny.safetensors", config={"hidden": 8}, **shared).path
    tuned = finetune(model, epochs=1, out=model.with_suffix(".sc-epochs1.safetensors")).path
    train("tiny.safetensors", config={"hidden": 8}, seed=1, epochs=1, **shared)  # Too short.
    foreseen = sweep(path, dry_run=True)
    assert [it.path for it in foreseen.steps if it.state == "done"] == [
        it.resolve() for it in (model, tuned)
    ]
    written = [it.stat().st_mtime_ns for it in (model, tuned)]
    result = sweep(study(variants="sc", epochs=None, finetune_epochs=1), workers=0)
    assert stages(result, "done") == ["train", "finetune"]
    assert [it.stat().st_mtime_ns for it in (model, tuned)] == written


def test_the_unfinished_state_of_another_run_is_dropped(study):
    path = study(variants="raw")
    model = sweep(path, dry_run=True).steps[0].path
    model.parent.mkdir(parents=True)
    ResumeFile(Path(f"{model}.resume"), "other data").save(RunState(1, None, {}, {}, {}))
    assert ran(path) == ["train", "explain", "evaluate"]


def test_one_failure_stops_only_what_needs_it(study, sd):
    path = study(seed=[0, 1, 2], variants=["raw", "ee"])
    obstacle = Path("runs/models/gat-gin-tiny-hidden8-epochs1-seed1.safetensors")
    obstacle.mkdir(parents=True)
    result = sd("sweep", path, "--workers", 0, "--json", code=3).json
    [failure] = result["failures"]
    assert failure["name"] == obstacle.stem and "this is a folder" in failure["error"]
    blocked = [step["stage"] for step in result["steps"] if step["state"] == "blocked"]
    assert blocked == ["explain", "evaluate", "ensemble"]
    assert [row.seed for row in read_rows("runs/study.csv")] == ["0", "2"]
    obstacle.rmdir()
    assert ran(path) == ["train", *blocked]


def test_an_interrupted_sweep_keeps_its_rows_and_steps(study, sd):
    def interrupt(step):
        if step.name.endswith("seed1"):
            raise KeyboardInterrupt

    path = study(seed=[0, 1], variants="raw")
    with pytest.MonkeyPatch.context() as patch:
        before_each_step(patch, interrupt)
        sd("sweep", path, "--workers", 0, code=130)
    assert [row.seed for row in read_rows("runs/study.csv")] == ["0"]
    assert ran(path) == ["train", "explain", "evaluate"]


def test_a_steps_warning_is_shown_on_a_rerun_too(study, sd):
    path = study(variants="raw", split="train")
    for _ in range(2):
        assert "trained the model" in sd("sweep", path, "--workers", 0).err


def test_only_workers_need_dask(study, sd, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    path = study(variants="raw")
    assert "'sweep' extra" in sd("sweep", path, code=2).err
    assert "3 ran" in sd("sweep", path, "--workers", 0).out
