import statistics
import subprocess
import sys
import time

import torch

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(work):
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def in_turn(repeats, *works):
    """Each work's median seconds. Taking turns spreads a noisy spell over all of them."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def sd_command(*words):
    return [sys.executable, "-m", "sdcli", *map(str, words)]


def process(command):
    return lambda: subprocess.run(command, check=True, capture_output=True)


def peak_bytes(command):
    ran = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], check=True, capture_output=True
    )
    return int(ran.stdout) * (1 if sys.platform == "darwin" else 1024)
