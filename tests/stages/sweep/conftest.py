import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from sdcli.data.demo import demo_graphs
from sdcli.files.pack import save_pack

TINY = {"method": "gat", "epochs": 1, "hidden": 8, "adapt_epochs": 1, "eta_grid": [0.5, 2]}


@pytest.fixture(scope="session")
def write_pack():
    graphs = demo_graphs()

    def write(path, count=60):
        path.parent.mkdir(exist_ok=True)
        save_pack(path, replace(graphs.with_ids(np.arange(count)), row_count=count))
        return path

    return write


@pytest.fixture(scope="session")
def write_study(write_pack):
    """A study of tiny models on `tiny.safetensors`, which it writes too. None drops a key."""

    def write(path, **keys):
        if not (pack := path.with_name("tiny.safetensors")).exists():
            write_pack(pack)
        keys = {"data": pack.name, **TINY, **keys}
        path.write_text(yaml.safe_dump({key: it for key, it in keys.items() if it is not None}))
        return path

    return write


@pytest.fixture
def study(write_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name="study.yaml", **keys: write_study(tmp_path / name, **keys)


@pytest.fixture
def loopback_only(tmp_path):
    """The environment of a process that may use no address but 127.0.0.1, and must not try to."""
    refused = tmp_path / "refused-sockets.txt"
    folders = [str(Path(__file__).with_name("loopback")), os.environ.get("PYTHONPATH")]
    yield os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
        "REFUSED_SOCKETS": str(refused),
        "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
    }
    assert not refused.exists(), refused.read_text()
