"""Two ways to work through a dataset's batches. Each yields what `run_batch` returns."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor

import torch

from sdcli.errors import SdError
from sdcli.feedback import warn
from sdcli.graphs import Array, spans

RunBatch = Callable[[slice], int]

# Beyond a few, workers would queue for Python's lock, so further threads go to the kernels.
_MOST_WORKERS = 4


def side_by_side(run_batch: RunBatch, batches: list[slice]) -> Generator[int, None, None]:
    """Several batches at once, so that one's Python runs while another is in a kernel."""
    threads = torch.get_num_threads()
    workers = max(it for it in range(1, _MOST_WORKERS + 1) if threads % it == 0)
    if workers == 1 or len(batches) < 2 * workers:
        yield from map(run_batch, batches)
        return
    pool = ThreadPoolExecutor(workers, "sd", torch.set_num_threads, (threads // workers,))
    try:
        yield from pool.map(run_batch, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def within_memory(run_batch: RunBatch, load: Array, budget: int) -> Generator[int, None, None]:
    """One batch at a time, halving the budget whenever the device runs out of memory."""
    done = 0
    while done < len(load) - 1:
        stop = done + next(spans(load[done:], budget)).stop
        try:
            yield run_batch(slice(done, stop))
            done = stop
        except torch.OutOfMemoryError as error:
            if stop - done == 1:
                raise SdError(
                    f"One graph of {load[stop] - load[done]:,} nodes and edges does not fit in "
                    "the GPU's memory even alone. Use --device cpu."
                ) from error
            budget = int(load[stop] - load[done]) // 2
            warn("The GPU ran out of memory; going on with batches half the size.")
