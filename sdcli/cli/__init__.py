"""The command line: options in, a stage called, the result printed."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from sdcli import __version__
from sdcli.cli.frame import framed, report_failure

# Each is `command` in the module of that name. A module imports its stage only when it runs.
COMMANDS = {
    "demo": "demo",
    "train": "train",
    "explain": "explain",
    "denoise": "denoise",
    "adapt": "adapt",
    "select-eta": "select_eta",
    "evaluate": "evaluate",
    "ensemble": "ensemble",
    "finetune": "finetune",
    "diagnose": "diagnose",
    "report": "report",
    "sweep": "sweep",
    "import": "import_checkpoint",
    "pack": "pack",
    "export": "export",
    "inspect": "inspect",
}


def main() -> NoReturn:
    # Importing torch makes a million long-lived objects, which the collector need not rescan.
    gc.set_threshold(200_000, 20, 20)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command line in this process, and return its exit code."""
    arguments = list(arguments) or ["--help"]
    # These three belong to each command, but people also type them before its name.
    leading = 0
    while leading < len(arguments) - 1 and arguments[leading] in ("--json", "--quiet", "--debug"):
        leading += 1
    arguments.insert(0, arguments.pop(leading))
    try:
        app = build_app([arguments[0]] if arguments[0] in COMMANDS else list(COMMANDS))
        return app(arguments, prog_name="sd", standalone_mode=False) or 0
    except (Exception, KeyboardInterrupt) as error:
        return report_failure(error, "--json" in arguments, "--debug" in arguments)


def build_app(names: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_program)
    for name in names:
        app.command(name)(framed(import_module(f"sdcli.cli.{COMMANDS[name]}").command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sd {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Calibrate the explanations of self-interpretable graph neural networks. Try `sd demo`."""
