import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from safetensors.numpy import load_file

from sdcli.data import benchmarks
from sdcli.data.benchmark_files import read_ba_2motifs
from sdcli.data.source import load_data
from sdcli.data.splits import split_ids
from sdcli.errors import InputError

FACTS = {
    "ba-2motifs": ("gsat_ba_2motifs_0", 1000, 25_000, 50_960, 11_040, 500),
    "3mr": ("gsat_mr_0", 2877, 58_458, 128_144, 7864, 1178),
    "benzene": ("size_benzene_0", 12_000, 246_993, 523_842, 97_420, 6001),
    "mutagenicity": ("gsat_mutag_0", 2951, 88_926, 179_732, 5708, 1936),
}


@pytest.mark.parametrize("name", FACTS)
def test_counts_and_test_split_match_the_authors(name, reference):
    model, *counts = FACTS[name]
    graphs = load_data(name).graphs
    found = len(graphs), graphs.node_count, graphs.edge_count, graphs.truth.sum(), graphs.y.sum()
    assert list(found) == counts
    test = graphs.with_ids(split_ids(graphs)["test"])
    theirs = load_file(reference / f"{model}.safetensors")
    for key in ("graph_id", "edge_ptr", "edge_index", "truth"):
        assert np.array_equal(getattr(test, key), theirs[key]), key


def test_a_cache_hit_imports_nothing_heavy(real_data):
    load_data("3mr")
    code = (
        "import sys; from sdcli.data.source import load_data; load_data('3mr');"
        "print([m for m in ('rdkit', 'pooch', 'torch') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def tiny_arrays(dtype=np.float32):
    adjacency = np.zeros((2, 22, 22), dtype)
    adjacency[:, [0, 1, 20, 21], [1, 0, 21, 20]] = 1
    return adjacency, np.full((2, 22, 3), 0.1, dtype), np.eye(2, dtype=dtype)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A small stand-in for BA-2motifs on a loopback server, and an empty cache."""
    site, asked = tmp_path / "site", []
    site.mkdir()
    published = site / "BA-2motif.pkl"
    published.write_bytes(pickle.dumps(tiny_arrays()))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    stand_in = replace(
        benchmarks.BENCHMARKS["ba-2motifs"],
        url=f"http://127.0.0.1:{server.server_port}/BA-2motif.pkl",
        digest=benchmarks.digest_of(read_ba_2motifs(published)),
    )
    monkeypatch.setitem(benchmarks.BENCHMARKS, "ba-2motifs", stand_in)
    monkeypatch.setenv("SD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SD_DATA", raising=False)
    yield published, asked
    server.shutdown()
    server.server_close()


def test_it_is_downloaded_once_even_if_the_pack_is_damaged(served, tmp_path):
    assert load_data("ba-2motifs").graphs.truth.tolist() == [0, 0, 1, 1] * 2
    (packed,) = (tmp_path / "cache").glob("*.safetensors")
    whole = packed.read_bytes()
    for damaged in (whole[:50], whole[:-1] + b"\0"):
        packed.write_bytes(damaged)
        assert load_data("ba-2motifs").graphs.truth.tolist() == [0, 0, 1, 1] * 2
        assert packed.read_bytes() == whole
    assert len(served[1]) == 1


def test_the_data_folder_comes_before_the_download(served, monkeypatch):
    monkeypatch.setenv("SD_DATA", str(served[0].parent))
    assert len(load_data("BA_2Motifs").graphs) == 2
    assert not served[1]


def test_a_failed_download_says_which_file_to_put_where(served, tmp_path, refusal):
    served[0].unlink()
    assert f"put it at {tmp_path / 'cache' / 'BA-2motif.pkl'}" in refusal("ba-2motifs")


def test_offline_is_an_input_error(served, monkeypatch, refusal):
    import requests

    def unreachable(*_, **__):
        raise requests.ConnectionError

    monkeypatch.setattr(requests, "get", unreachable)
    assert "its download failed (ConnectionError)" in refusal("ba-2motifs")


def test_other_graphs_are_refused_and_not_cached(served, tmp_path, refusal):
    adjacency, x, y = tiny_arrays()
    served[0].write_bytes(pickle.dumps((adjacency, x, y[::-1])))
    assert "other graphs or labels" in refusal("ba-2motifs")
    assert not list(tmp_path.glob("cache/*"))


@pytest.mark.parametrize("protocol", [0, 2, 3, 5])
def test_other_dtypes_and_older_pickles_hold_the_same_graphs(served, protocol):
    content = pickle.dumps(list(tiny_arrays(np.float64)), protocol)
    if protocol < 4:
        content = content.replace(b"numpy._core", b"numpy.core")
    served[0].write_bytes(content)
    assert load_data("ba-2motifs").graphs.y.tolist() == [0, 1]


def test_a_pickle_cannot_call_anything(served, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    served[0].write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(InputError, match="no NumPy array"):
        load_data("ba-2motifs")
    assert not (tmp_path / "made").exists()


def test_an_unwritable_cache_is_survived(served, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert len(load_data("ba-2motifs").graphs) == 2


def test_jobs_that_fill_the_cache_at_once_leave_it_whole(served, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert [len(it) for it in pool.map(benchmarks.load_benchmark, ["ba-2motifs"] * 4)] == [
            2
        ] * 4
    served[0].unlink()
    assert sorted(it.suffix for it in (tmp_path / "cache").iterdir()) == [".pkl", ".safetensors"]
    assert len(load_data("ba-2motifs").graphs) == 2
