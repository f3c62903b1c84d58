"""Where an output goes, and writing it so that a failure loses nothing."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sdcli.errors import InputError, SdError
from sdcli.places import StrPath

SUFFIX = ".safetensors"


def stem_of(path: StrPath) -> str:
    return Path(path).name.removesuffix(SUFFIX)


def name_part(text: str) -> str:
    """`text` made fit to stand in a file name."""
    return re.sub(r"[^\w.+=-]+", "_", text).strip(".") or "data"


def number_part(value: float) -> str:
    """The shortest spelling that tells this number from any other: 1, 0.5, 1e-07."""
    return repr(float(value)).removesuffix(".0")


def plan_output(
    out: StrPath | None,
    out_dir: StrPath | None,
    default_name: str,
    inputs: Iterable[StrPath | None] = (),
) -> Path:
    """The output's path, proved writable and distinct from every input before the work starts."""
    if out is not None and out_dir is not None:
        raise InputError("--out names one file and --out-dir a folder: give only one of them.")
    path = (Path(out) if out is not None else Path(out_dir or ".") / default_name).expanduser()
    try:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder. Name a file, or use --out-dir.")
        if path.exists():
            if not path.is_file():
                raise InputError(f"{path}: this is not a regular file. Choose another --out.")
            if any(it and Path(it).exists() and path.samefile(it) for it in inputs):
                raise InputError(f"{path}: this is an input of the command. Choose another --out.")
            if not os.access(path, os.W_OK):
                raise InputError(f"{path}: this file is read-only. Choose another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        cause = "a file stands where a folder must" if error.errno == 17 else error.strerror
        raise InputError(
            f"{path}: cannot write here ({cause}). Choose another --out or --out-dir."
        ) from error
    return path


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has filled it."""
    target = path.resolve()
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        # Some writers create private files; the result should follow the umask all the same.
        temporary.touch()
        mode = temporary.stat().st_mode
        yield temporary
        temporary.chmod(mode)
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        raise SdError(
            f"{path}: writing failed ({error.strerror or error}). Any earlier file there is "
            "unchanged; free some space or choose another output."
        ) from error
    finally:
        temporary.unlink(missing_ok=True)
