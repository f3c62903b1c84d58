"""Spread parsing over the cores.

The workers are fresh interpreters on pipes. `multiprocessing` would fork a process that holds
torch's threads, or run the user's script again, and it refuses to start inside a Dask worker.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from sdcli.errors import SdError
from sdcli.places import PACKAGE

Job = TypeVar("Job")
Result = TypeVar("Result")

_SERVE = "from sdcli.data.workers import serve; serve()"


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spread(function: Callable[[Job], Result], jobs: Sequence[Job], count: int) -> Iterator[Result]:
    """`map(function, jobs)` on `count` processes. Both must be fit for pickle."""
    if count < 2 or not sys.executable:
        yield from map(function, jobs)
        return
    workers = [_start() for _ in range(count)]
    idle: SimpleQueue[Any] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> Any:
        worker = idle.get()
        try:
            pickle.dump((function, job), worker.stdin)
            worker.stdin.flush()
            failed, outcome = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise SdError("A parsing process died. Try again with --threads 1.") from error
        finally:
            idle.put(worker)
        if failed:
            raise outcome
        return outcome

    pool = ThreadPoolExecutor(count)
    try:
        yield from pool.map(run, jobs)
    finally:
        for worker in workers:
            worker.kill()
        pool.shutdown(cancel_futures=True)
        for worker in workers:
            with suppress(OSError), worker:
                pass


def _start() -> subprocess.Popen[bytes]:
    # -P keeps the current folder, which may hold anyone's files, off the import path.
    path = os.pathsep.join([*filter(os.path.isabs, sys.path), str(PACKAGE.parent)])
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )


def serve() -> None:
    """Answer jobs until the parent closes the pipe."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the replies.
    with suppress(EOFError):
        while True:
            function, job = pickle.load(sys.stdin.buffer)
            try:
                reply = False, function(job)
            except Exception as error:
                reply = True, error
            pickle.dump(reply, replies)
            replies.flush()
