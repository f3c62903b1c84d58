"""`sd demo` from an installed copy, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*words, **options):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, **options).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_when_installed(tmp_path, origin):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
        (source,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site = tmp_path / "site"
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    shipped = run(
        sys.executable, "-c", "import sdcli.places as p; print(p.demo_checkpoint())", **away
    )
    assert Path(shipped.decode().strip()).is_relative_to(site)
    assert all(
        (site / "sdcli" / it).exists() for it in ("presets/3mr.yaml", "models/ops/kernels/common.h")
    )
    shown = json.loads(run(site / "bin" / "sd", "demo", "--json", **away))
    assert shown["after"]["auc"] > shown["before"]["auc"]
    assert (site / "bin" / "sdcli").exists()
