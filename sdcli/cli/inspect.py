from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say


def command(
    file: Annotated[Path, Argument(help="A checkpoint, mask file or data pack.")],
) -> Outcome:
    """Check a file and show what it holds."""
    from sdcli.stages.inspect import inspect

    result = inspect(file)

    def show() -> None:
        say(f"{result.path}: {result.kind}, format version {result.format_version}")
        for key, value in (result.counts | result.metadata).items():
            if text := _in_short(value):
                say(f"  {key}: {text}")
        if result.kind != "checkpoint":
            say(f"  tensors: {', '.join(result.tensors)}")

    return Outcome(result, show)


def _in_short(value: Any) -> str:
    """One line, without hashes and empty parts; --json has them all."""
    if isinstance(value, dict):
        parts = {k: _in_short(v) for k, v in value.items() if not k.endswith("_hash")}
        nested = {k for k, v in value.items() if isinstance(v, dict | list)}
        return ", ".join(f"{k} ({v})" if k in nested else f"{k} {v}" for k, v in parts.items() if v)
    if isinstance(value, list):
        separator = "; " if any(isinstance(it, dict | list) for it in value) else " "
        return separator.join(map(_in_short, value))
    return "" if value is None else str(value)
