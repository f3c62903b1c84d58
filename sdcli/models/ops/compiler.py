"""Build the C kernels for this processor at first use, and keep the result in the user's cache."""

import ctypes
import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from sdcli.errors import SdError
from sdcli.feedback import warn
from sdcli.files.outputs import atomic_write
from sdcli.places import cache_folder

SOURCES = Path(__file__).parent / "kernels"
_FLAGS = ["-O3", "-shared", "-fPIC", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]
# Elsewhere than on Linux, a second OpenMP runtime beside torch's own aborts the process.
_THREADS = ["-fopenmp"] if sys.platform == "linux" else ["-fopenmp-simd"]
_ATTEMPTS = (["-march=native", *_THREADS], ["-march=native", "-fopenmp-simd"], ["-fopenmp-simd"])


@cache
def kernels() -> ctypes.CDLL | None:
    """The compiled kernels, or None where they are switched off or cannot be built."""
    if os.environ.get("SD_KERNELS") == "0":
        return None
    try:
        return _load(shlex.split(os.environ.get("CC") or "cc"))
    except (OSError, subprocess.SubprocessError) as error:
        warn(
            f"The fast CPU kernels could not be built ({error}), so plain torch runs, more slowly. "
            "Install a C compiler, or set SD_KERNELS=0 to silence this."
        )
        return None


def _load(compiler: list[str]) -> ctypes.CDLL:
    name = f"kernels-{_identity(compiler)}.so"
    cached = cache_folder() / name
    if _is_whole(cached):
        return ctypes.CDLL(str(cached))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = Path(folder) / name
        _compile(compiler, built)
        library = built.read_bytes()
        try:
            cached.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(cached) as temporary:
                temporary.write_bytes(library + hashlib.sha256(library).digest())
        except (OSError, SdError):
            return ctypes.CDLL(str(built))
    return ctypes.CDLL(str(cached))


def _is_whole(library: Path) -> bool:
    """Loading a cut-off library crashes the process, so each one ends in its own checksum."""
    try:
        content = library.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


def _compile(compiler: list[str], target: Path) -> None:
    sources = sorted(map(str, SOURCES.glob("*.c")))
    for flags in _ATTEMPTS:
        command = [*compiler, *_FLAGS, *flags, *sources, "-o", str(target), "-lm"]
        if subprocess.run(command, capture_output=True, timeout=300).returncode == 0:
            return
    raise OSError(f"{compiler[0]} failed")


def _identity(compiler: list[str]) -> str:
    """Machines that share a home folder must not share code built for another processor."""
    try:
        with Path("/proc/cpuinfo").open() as info:
            processor = next(line for line in info if line.startswith(("flags", "Features")))
    except (OSError, StopIteration):
        processor = platform.node()
    system = (compiler, _FLAGS, _ATTEMPTS, platform.machine(), platform.libc_ver(), processor)
    digest = hashlib.sha256(repr(system).encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]
