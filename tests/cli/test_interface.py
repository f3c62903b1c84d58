import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import sdcli
from sdcli.cli import COMMANDS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(("name", "function"), COMMANDS.items())
def test_a_command_is_a_function_with_the_same_documented_options(sd, name, function):
    options = inspect.signature(import_module(f"sdcli.cli.{function}").command).parameters
    arguments = inspect.signature(getattr(sdcli, function)).parameters
    assert function in sdcli.__all__
    assert len(options.keys() - arguments.keys()) <= 1  # A positional file may have its own name.
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    flags = set(re.findall(r"^  (--[a-z-]+)", sd(name, "--help").out, re.MULTILINE))
    assert {"--json", "--quiet"} <= flags
    assert {flag for flag in flags if flag not in manual} == set()


def test_type_checkers_see_the_public_names():
    tree = ast.parse(Path(sdcli.__file__).read_text())
    seen = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert seen == set(sdcli.__all__)
    assert all(getattr(sdcli, name).__name__ == name for name in seen)


def test_light_commands_import_no_torch_and_others_no_pyg(sd, demo_ckpt):
    def imported(*lines):
        script = (
            "import sys; from sdcli.cli import run\n"
            "assert not any(run(line.split('|')) for line in sys.argv[1:])\n"
            "print(*{'torch', 'torch_geometric', 'torch._dynamo'} & sys.modules.keys())"
        )
        ran = subprocess.run(
            [sys.executable, "-c", script, *lines], capture_output=True, check=True
        )
        return ran.stdout.decode().splitlines()[-1]

    heavy = (f"denoise|--ckpt|{demo_ckpt}|--out|m", "evaluate|m", "train|--data|demo|--epochs|1")
    assert imported(*heavy) == "torch"
    assert imported("--help", f"inspect|{demo_ckpt}", "inspect|m", "ensemble|m|m", "export|m") == ""


def test_quiet_prints_nothing_and_inspect_tells_what_a_file_is(sd, demo_ckpt):
    ran = sd("denoise", "--ckpt", demo_ckpt, "--eta", 0.5, "--out", "m", "--quiet")
    assert ran.out == ran.err == ""
    found = sd("inspect", "m", "--json").json
    assert (found["kind"], found["counts"]["graphs"], found["metadata"]["eta"]) == (
        "masks",
        100,
        0.5,
    )
    assert "method gsat" in sd("inspect", demo_ckpt).out
    assert sd("--version").out == f"sd {sdcli.__version__}\n"
