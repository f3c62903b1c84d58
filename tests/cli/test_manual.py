"""The examples in docs/commands.md run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import sdcli

PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")


def first_block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_seven_stages_chain_through_files(tmp_path):
    script = first_block("sh")
    stages = {"train", "explain", "denoise", "adapt", "select-eta", "evaluate", "ensemble"}
    assert set(re.findall(r"^ *sd ([a-z-]+)", script, re.MULTILINE)) == stages
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ran = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert "mean ± std" in ran.stdout
    assert len(sdcli.load_masks(tmp_path / "ensemble.safetensors").header.members) == 2
    chosen = sdcli.load_checkpoint(tmp_path / "selected-1.safetensors").header.eta
    assert sdcli.load_masks(tmp_path / "sd-1.safetensors").header.eta == chosen


def test_the_python_example(sd, capsys):
    exec(first_block("python"), {})
    assert float(capsys.readouterr().out.split()[0]) > 0.8
