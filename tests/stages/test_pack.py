from pathlib import Path

import pytest

from sdcli.data.source import load_data

pytest.importorskip("rdkit")

CSV = "id,smiles,label\na,C1CC1O,active\nb,C(,active\nc,CC,inactive\nd,N,\n"


def test_it_reports_what_it_read_and_holds_the_same_graphs(sd):
    Path("my set.csv").write_text(CSV)
    assert "line 3" in sd("pack", "my set.csv", code=2).err
    words = ("pack", "my set.csv", "--skip-invalid", "--truth-smarts", "*1**1")
    result = sd(*words, "--json").json
    assert [result[key] for key in ("graphs", "nodes", "edges", "true_edges")] == [3, 7, 10, 6]
    assert (result["classes"], result["unlabelled"]) == ({"inactive": 1, "active": 1}, 1)
    assert result["skipped"] == [
        {"graph_id": 1, "place": "line 3", "reason": "SMILES 'C(' does not parse"}
    ]
    packed = load_data("my_set.data.safetensors")
    direct = load_data("my set.csv", {"skip_invalid": True, "truth_smarts": "*1**1"})
    assert packed.reference.graphs_hash == direct.reference.graphs_hash
    assert packed.reference.labels_hash == direct.reference.labels_hash
    assert (list(packed.graphs.names), packed.graphs.line.tolist()) == (["a", "c", "d"], [2, 4, 5])
    first = packed.path.read_bytes()
    assert "Classes: inactive (1), active (1); 1 without a label" in sd(*words).out
    assert packed.path.read_bytes() == first


def test_it_never_writes_over_an_input(sd):
    Path("nodes.csv").write_text("graph_id\n0\n0\n")
    Path("edges.csv").write_text("source,target\n0,1\n")
    assert "an input" in sd("pack", "nodes.csv", "--out", "edges.csv", code=2).err
    assert Path("edges.csv").read_text() == "source,target\n0,1\n"
