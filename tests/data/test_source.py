from dataclasses import replace

import numpy as np
import pytest

from sdcli.data.source import load_data, load_referenced
from sdcli.errors import InputError, SdWarning
from sdcli.files.pack import save_pack
from sdcli.graphs import Chemistry, Layout, Schema

pytest.importorskip("rdkit")

CSV = "smiles,tox,note\nCC1CO1,1,a\nC1,0,b\nCS,,c\nc1ccccc1N,0,d\n[H][H],1,e\n"
FLAGS = {"label_column": "tox", "skip_invalid": True}


def like(hydrogens=False, features="elements"):
    return Schema(Layout(("C",)), chemistry=Chemistry(hydrogens, features))


@pytest.mark.parametrize("need_labels, ids", [(True, [0, 3, 4]), (False, [0, 2, 3, 4])])
def test_the_recorded_flags_repeat_the_read(need_labels, ids, write):
    first = load_data(write("m.csv", CSV), FLAGS, like=like(True, "rich"), need_labels=need_labels)
    again = load_referenced(first.reference)
    assert again.reference == first.reference
    assert again.graphs.graph_id.tolist() == ids


def test_given_flags_override_recorded_ones(write):
    first = load_data(write("m.csv", CSV), FLAGS | {"truth_smarts": "*1**1"})
    again = load_referenced(first.reference, {"truth_smarts": "cN"})
    assert (first.graphs.truth.sum(), again.graphs.truth.sum()) == (6, 2)


def test_data_that_is_gone_suggests_the_data_flag(write):
    on_disk = load_data(write("m.csv", CSV), FLAGS)
    moved = on_disk.path.rename(on_disk.path.with_name("n.csv"))
    for dataset in (on_disk, load_data(on_disk.graphs)):
        with pytest.raises(InputError, match="--data"):
            load_referenced(dataset.reference)
    assert len(load_referenced(on_disk.reference, moved_to=moved).graphs) == 4


KINDS = [(False, "elements"), (True, "elements"), (False, "rich"), (True, "rich")]


@pytest.mark.parametrize("packed", KINDS)
@pytest.mark.parametrize("wanted", KINDS)
def test_a_pack_gives_a_model_what_its_file_would(packed, wanted, write, tmp_path):
    path, flags = write("m.csv", CSV), FLAGS | {"truth_smarts": "*1**1"}
    save_pack(tmp_path / "p", load_data(path, flags, like=like(*packed)).graphs)
    direct, from_pack = (
        load_data(path, flags, like=like(*wanted)),
        load_data(tmp_path / "p", like=like(*wanted)),
    )
    assert from_pack.reference.graphs_hash == direct.reference.graphs_hash
    assert from_pack.reference.labels_hash == direct.reference.labels_hash
    assert load_referenced(from_pack.reference).reference == from_pack.reference
    assert bool(from_pack.flags) == (packed != wanted)


def test_without_smiles_hydrogens_can_go_but_not_come(write, symbols, refusal):
    path, flags = write("m.csv", CSV), FLAGS | {"truth_smarts": "*1**1"}
    heavy, full = (load_data(path, flags, like=like(it)).graphs for it in (False, True))
    dropped = load_data(replace(full, smiles=None), like=like()).graphs
    assert symbols(dropped) == symbols(heavy) and dropped.chemistry == heavy.chemistry
    for key in ("node_ptr", "edge_ptr", "edge_index", "truth"):
        assert np.array_equal(getattr(dropped, key), getattr(heavy, key)), key
    assert "adding hydrogens takes SMILES" in refusal(replace(heavy, smiles=None), like=like(True))


def test_the_models_hydrogens_win_over_the_flag(write):
    with pytest.warns(SdWarning, match="set aside"):
        graphs = load_data(write("m.smi", "CO\n"), {"hydrogens": True}, like=like()).graphs
    assert graphs.node_count == 2


def test_flags_on_parsed_graphs_take_effect_or_are_refused(write, refusal):
    graphs = load_data(write("m.csv", CSV), FLAGS).graphs
    assert load_data(graphs, {"truth_smarts": "*1**1"}).graphs.truth.sum() == 6
    assert load_data(graphs, {"ignore_labels": True}).graphs.y is None
    assert "--label-column cannot apply" in refusal(graphs, {"label_column": "tox"})
    assert "no split column" in refusal(graphs, {"split_by": "column"})
    assert "not molecules" in refusal("demo", {"truth_smarts": "C"})


def test_graphs_from_a_caller_are_checked(refusal):
    graphs = load_data("demo").graphs.take(slice(0, 2))
    assert "points outside" in refusal(replace(graphs, edge_index=graphs.edge_index + 1))
    assert "edge_index has values" in refusal(replace(graphs, edge_index=graphs.edge_index - 1))
    assert "node_ptr" in refusal(replace(graphs, node_ptr=graphs.node_ptr[::-1]))
    nan = replace(graphs.nodes, values=graphs.nodes.values * np.nan)
    assert "NaN" in refusal(replace(graphs, nodes=nan))
    assert "no graph" in refusal(graphs.take(slice(0, 0)))
    wide = replace(graphs, edge_index=graphs.edge_index.astype(np.int64))
    assert load_data(wide).reference == load_data(graphs).reference


def test_a_wrong_path_says_what_is_read(write, refusal, tmp_path):
    assert "3mr" in refusal("3mrr")
    assert "neither" in refusal(tmp_path)
    assert "Save it as CSV" in refusal(write("m.xlsx", b"PK"))
    assert "can run code" in refusal(write("m.pt", b"PK"))
