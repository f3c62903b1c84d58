"""Where the work runs, and on how many threads."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from sdcli.errors import InputError

_MOST_THREADS = 1024


@contextmanager
def computing_on(name: str, threads: int | None) -> Iterator[torch.device]:
    """Yield the device. The caller's thread count and random state come back afterwards."""
    device = _choose(name)
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise InputError(f"--threads must be from 1 to {_MOST_THREADS}, not {threads}.")
    _reuse_freed_memory()
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield device
    finally:
        torch.set_num_threads(before)


def seed_torch(seed: int, device: torch.device) -> None:
    """Unlike `torch.manual_seed`, this leaves the generators of other devices alone."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


def _choose(name: str) -> torch.device:
    match = re.fullmatch(r"auto|cpu|cuda(?::([0-9]{1,4}))?", name)
    if match is None:
        raise InputError(f"Unknown --device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError(
            f"--device {name}: torch {torch.__version__} finds no CUDA GPU. Use --device cpu."
        )
    index = torch.cuda.current_device() if match[1] is None else int(match[1])
    if index >= (count := torch.cuda.device_count()):
        raise InputError(f"--device {name}: the GPUs here are cuda:0 to cuda:{count - 1}.")
    return torch.device("cuda", index)


@cache
def _reuse_freed_memory() -> None:
    """By default glibc hands each batch's memory back to the system, and faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 256 << 20)
