"""Where the steps run: in this process, on local Dask workers, or on a user's cluster."""

import logging
import os
import secrets
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from sdcli.data.workers import usable_cores
from sdcli.errors import InputError, SdError, import_extra
from sdcli.feedback import warn
from sdcli.stages.sweep.steps import Ending, Step
from sdcli.stages.sweep.worker import Setup, failure, perform

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 30
_PURPOSE = "A sweep on workers (unlike one with --workers 0)"
_KEPT_DYING = "Its workers kept dying, perhaps for lack of memory."
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.daemon": False,  # Reading molecules may start processes of its own.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}

Work = Mapping[str, tuple[Step, list[str]]]
"""Steps by id, in order, each with the ids of the earlier ones that it waits for."""
Endings = Generator[tuple[Step, Ending], None, None]


def in_process(work: Work, setup: Setup) -> Endings:
    endings: dict[str, Ending] = {}
    for step, needed in work.values():
        endings[step.id] = perform(setup, step, *(endings[it] for it in needed))
        yield step, endings[step.id]


def on_workers(work: Work, setup: Setup, workers: int | None, scheduler: str | None) -> Endings:
    distributed = import_extra("distributed", "sweep", _PURPOSE)
    gpus = 0 if scheduler else _gpus(setup.device)
    with ExitStack() as stack:
        if scheduler is None:
            count = min(workers or default_workers(gpus, setup), len(work))
            scheduler = stack.enter_context(_local_cluster(distributed, count))
        client = stack.enter_context(_connect(distributed, scheduler))
        if not client.nthreads():
            warn(f"{scheduler} has no workers yet. The sweep waits for them.")
        futures: dict[str, Any] = {}
        sweep_id = secrets.token_hex(8)
        for place, (step, needed) in enumerate(work.values()):
            futures[step.id] = client.submit(
                _perform_on_worker,
                setup,
                gpus,
                step,
                *(futures[it] for it in needed),
                key=(f"{step.stage}-{sweep_id}", place),
                priority=-place,  # Finish a model's rows before training the next.
            )
        submitted = {future.key: work[name] for name, future in futures.items()}
        for future in distributed.as_completed(futures.values(), loop=client.loop):
            step, needed = submitted[future.key]
            try:
                ending = future.result()
            except distributed.KilledWorker:
                blocked = any(futures[it].status == "error" for it in needed)
                ending = Ending("blocked") if blocked else Ending("failed", error=_KEPT_DYING)
            except CancelledError as error:
                raise SdError(
                    f"{scheduler}: the scheduler is gone, or has cancelled the sweep. "
                    "Finished steps are kept: run the sweep again."
                ) from error
            except Exception as error:  # Such as a worker without this package.
                ending = failure(error)
            yield step, ending


def default_workers(gpus: int, setup: Setup) -> int:
    if setup.device.startswith("cuda:"):
        return 1
    return gpus or max(1, usable_cores() // setup.threads)


def _gpus(device: str) -> int:
    """How many GPUs the local workers share out."""
    import torch

    return torch.cuda.device_count() if device in ("auto", "cuda") else 0


def _perform_on_worker(setup: Setup, gpus: int, step: Step, *needed: Ending) -> Ending:
    if gpus:
        from distributed import get_worker

        setup = replace(setup, device=f"cuda:{int(get_worker().name) % gpus}")
    return perform(setup, step, *needed)


def _connect(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from error


@contextmanager
def _local_cluster(distributed: Any, workers: int) -> Iterator[str]:
    import dask.config

    environment = dict(os.environ)
    try:
        with (
            dask.config.set(_LOCAL_CONFIG),
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                protocol="tcp://",
                # Dask always opens this port. Without routes, it serves nothing.
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
                dashboard_address=None,
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            ) as cluster,
        ):
            yield cluster.scheduler_address
    finally:
        # Dask sets its workers' variables, such as OMP_NUM_THREADS, in this process too.
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
