import math
import os
import subprocess
import sys

import pytest

from sdcli.data.source import load_data
from sdcli.data.workers import spread
from sdcli.errors import SdError


def test_results_keep_their_order_and_failures_come_back():
    results = spread(math.sqrt, [9, 4, 1, -1], 2)
    assert [next(results) for _ in range(3)] == [3, 2, 1]
    with pytest.raises(ValueError):
        next(results)


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(SdError, match="died"):
        list(spread(os._exit, [1, 1, 1], 2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the script forks its daemon")
def test_an_unguarded_script_can_parse_in_parallel_inside_a_daemon(write):
    pytest.importorskip("rdkit")
    data = write("m.smi", "".join(f"{'C' * (1 + n % 7)}O\n" for n in range(40)))
    script = write(
        "script.py",
        f"""
import multiprocessing
from sdcli.data import molecules
from sdcli.data.source import load_data
molecules._CHUNK = 5
def work():
    print(load_data({str(data)!r}, threads=2).reference.graphs_hash, flush=True)
daemon = multiprocessing.get_context("fork").Process(target=work, daemon=True)
daemon.start()
daemon.join()
""",
    )
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert printed.split() == [load_data(data, threads=1).reference.graphs_hash]
