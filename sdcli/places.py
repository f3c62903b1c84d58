"""Folders that belong to the tool rather than to one command."""

import os
from pathlib import Path

StrPath = str | os.PathLike[str]

PACKAGE = Path(__file__).parent


def cache_folder() -> Path:
    """The per-user cache, or `SD_CACHE`. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("SD_CACHE") or user_cache_path("sdcli"))


def demo_checkpoint() -> Path:
    """A wheel carries it inside the package; a checkout keeps it beside the package."""
    in_wheel = PACKAGE / "checkpoints" / "gsat.safetensors"
    return in_wheel if in_wheel.exists() else PACKAGE.parent / "checkpoints" / "gsat.safetensors"
