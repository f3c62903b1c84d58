"""Sweeps on Dask. Every process here is kept to 127.0.0.1."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from sdcli.stages.sweep import cluster, sweep
from sdcli.stages.sweep.steps import Step
from sdcli.stages.sweep.worker import Setup, perform

PATIENCE_SECONDS = 300
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def start(loopback_only):
    """`start("sdcli", "sweep")` runs `python -m sdcli sweep`, until the test ends at the latest."""
    started = []

    def run(*words, **options):
        command = [sys.executable, "-m", *map(str, words)]
        started.append(psutil.Popen(command, env=loopback_only, **options))
        return started[-1]

    yield run
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def outputs(folder):
    files = [*Path(folder).glob("*/*.safetensors"), *Path(folder).glob("study.*")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def address_in(path):
    with suppress(OSError, ValueError):
        return json.loads(path.read_text())["address"]


def killed_in_training(worker):
    """Freeze it first, so that what it is doing cannot change between the look and the kill."""
    worker.suspend()
    locks = [Path(file.path) for file in worker.open_files() if file.path.endswith(".train.lock")]
    if locks and not locks[0].with_suffix(".json").exists():
        worker.kill()
        return True
    worker.resume()
    return False


def test_a_killed_worker_changes_no_result(study, start):
    path = study(seed=[0, 1, 2, 3], epochs=15, variants=["raw", "sd", "sd*", "ee", "sd+ee"])
    start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", "scheduler.json")
    address = wait_for(lambda: address_in(Path("scheduler.json")))
    # The second has two threads, which must not share torch's random state.
    workers = [
        start("dask", "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", threads, cwd="/")
        for threads in (1, 2)
    ]
    driver = start("sdcli", "sweep", path, "--scheduler", address, "--json", stdout=subprocess.PIPE)

    wait_for(lambda: driver.poll() is not None or any(map(killed_in_training, workers)))
    printed, _ = driver.communicate(timeout=PATIENCE_SECONDS)
    assert driver.returncode == 0
    assert [worker.poll() for worker in workers].count(None) == 1

    plain = sweep(path, workers=0, out_dir="plain")
    assert len(json.loads(printed)["rows"]) == len(plain.rows) == 14
    assert outputs("runs") == outputs("plain")


def test_a_killed_driver_takes_its_workers_along_and_loses_no_step(study, start):
    path = study(seed=list(range(4)), epochs=10, variants="raw")
    driver = start("sdcli", "sweep", path, "--workers", 1)
    wait_for(lambda: driver.poll() is not None or Path("runs/study.csv").exists())
    workers = driver.children(recursive=True)
    driver.kill()

    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    assert workers and wait_for(lambda: all(map(is_gone, workers)))
    finished = {record.stem for record in Path("runs/steps").glob("*.json")}
    steps = sweep(path, workers=0).steps
    assert len(finished) >= 3
    assert finished <= {f"{step.name}.{step.stage}" for step in steps if step.state == "done"}
    sweep(path, workers=0, out_dir="plain")
    assert outputs("runs") == outputs("plain")


def test_a_worker_outside_the_shared_folder_says_so(tmp_path):
    ending = perform(Setup(tmp_path / "unseen", "cpu", 1), Step("train", "a", (), None, {}, ""))
    assert ending.state == "failed" and "does not see this folder" in ending.error


def test_local_workers_share_out_the_gpus_or_the_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "usable_cores", lambda: 8)
    cases = [(0, "auto", 1), (0, "cpu", 3), (0, "cpu", 16), (3, "auto", 1), (0, "cuda:1", 1)]
    counts = [cluster.default_workers(gpus, Setup(tmp_path, *rest)) for gpus, *rest in cases]
    assert counts == [8, 2, 1, 3, 1]
    monkeypatch.setattr(cluster, "perform", lambda setup, step: setup.device)
    monkeypatch.setitem(
        sys.modules, "distributed", SimpleNamespace(get_worker=lambda: SimpleNamespace(name=4))
    )
    assert cluster._perform_on_worker(Setup(tmp_path, "auto", 1), 3, None) == "cuda:1"
