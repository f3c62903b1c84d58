import zipfile

import numpy as np
import pytest

from sdcli.data import limits
from sdcli.data.source import load_data
from sdcli.errors import SdWarning

TU = {
    "A": "3, 4\n1, 2\n\n4, 3\n2, 1\n5, 5\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "0\n2\n10\n0\n0\n",
    "node_attributes": "0.5, 1\n" * 5,
    "edge_labels": "1\n0\n1\n0\n0\n",
    "edge_gt": "1\n0\n1\n0\n0\n",
}


@pytest.fixture
def folder(write, tmp_path):
    def make(**changes):
        for part, text in (TU | changes).items():
            if text is not None:
                write(f"D/raw/D_{part}.txt", text)
        return tmp_path / "D"

    return make


def zipped(folder):
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*.txt"):
            archive.write(file, f"D/{file.name}")
            archive.writestr(f"__MACOSX/D/._{file.name}", b"\0\5")
    return folder.with_suffix(".zip")


@pytest.mark.parametrize("form", [lambda it: it, zipped, lambda it: it / "raw" / "D_A.txt"])
def test_all_its_files_are_read(form, folder, symbols):
    graphs = load_data(form(folder())).graphs
    assert graphs.edge_index.tolist() == [[0, 1, 0, 1, 2], [1, 0, 1, 0, 2]]
    assert (graphs.edge_ptr.tolist(), graphs.y.tolist()) == ([0, 2, 5], [1, 0])
    assert symbols(graphs) == ["0", "2", "10", "0", "0"]
    assert graphs.nodes.dense(5)[2].tolist() == [0, 0, 1, 0.5, 1]
    assert graphs.edges.codes.tolist() == graphs.truth.tolist() == [0, 0, 1, 1, 0]


def test_two_files_are_enough(folder):
    path = folder(**dict.fromkeys(list(TU)[2:]) | {"A": "1,2\n3,5\n"})
    with pytest.warns(SdWarning, match="--undirected"):
        graphs = load_data(path).graphs
    assert graphs.nodes.dense(5).tolist() == [[1]] * 5 and graphs.y is None
    both_ways = load_data(path, {"undirected": True}).graphs
    assert both_ways.edge_index.tolist() == [[0, 1, 0, 2], [1, 0, 2, 0]]


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"A": TU["A"].replace("4, 3", "4, 1")}, "D_A.txt, line 4: the edge from 4 to 1 points"),
        ({"A": TU["A"].replace("1, 2", "0, 2")}, "D_A.txt, line 2: the edge from 0 to 2 points"),
        ({"A": TU["A"].replace("5, 5", "9, 9")}, "1 row outside any graph"),
        ({"A": TU["A"].replace("4, 3", "4, x")}, "line 4: '4 x' is not 2 numbers"),
        ({"node_labels": "0\n"}, "D_node_labels.txt has 1 lines for 5 nodes"),
        ({"node_attributes": "1\n1\nnan\n1\n1\n"}, "line 3: a feature is NaN"),
        ({"graph_indicator": "1\n1\n2\n2\n99999999999\n"}, "line 5: graphs are numbered"),
        ({"graph_indicator": None}, "graph_indicator.txt is missing"),
        ({"graph_labels": "1\n0\n1\n"}, "graph 2: the graph has no node"),
        ({"graph_labels": "1, 0\n0, 1\n"}, "several tasks"),
        ({"graph_labels": None, "graph_attributes": "0.5\n2\n"}, "regression"),
    ],
)
def test_faults_are_named(changes, cause, folder, refusal):
    assert cause in refusal(folder(**changes))


def test_a_zip_is_refused_when_damaged_or_past_the_limit(folder, refusal, monkeypatch, write):
    path = zipped(folder())
    assert "cannot unpack" in refusal(write("cut.zip", path.read_bytes()[:200]))
    monkeypatch.setattr(limits, "TEXT_BYTES", 50)
    assert "limit of 50 unpacked bytes" in refusal(path)


def test_it_agrees_with_pyg(folder):
    from torch_geometric.io import read_tu_data

    path = folder(A="1, 2\n2, 1\n3, 5\n4, 3\n5, 3\n")
    theirs, _, _ = read_tu_data(str(path / "raw"), "D")
    graphs = load_data(path).graphs
    assert np.array_equal(graphs.edge_index, theirs.edge_index)
    assert np.array_equal(graphs.y, theirs.y)
    assert np.array_equal(graphs.edges.dense(5), theirs.edge_attr)
