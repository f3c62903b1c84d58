import gzip

import numpy as np
import pytest

from sdcli.data import limits
from sdcli.data.source import load_data
from sdcli.errors import SdWarning

pytest.importorskip("rdkit")

CLEAN = "id,smiles,label\ncafé,CCO,1\nb,[Na+].[Cl-],0\nc,C,1\n"
SAVED = {
    "bom": ("\ufeff" + CLEAN).encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "semicolons": CLEAN.replace(",", ";").replace(";1", ";1,0"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": "SMILES export, May\n\n" + CLEAN,
    "padded title": "Assay 7;;\n" + CLEAN.replace(",", ";"),
    "case and spaces": CLEAN.replace("id,smiles,label", "ID,SMILES,Label").replace(",", " , "),
    "index column": ",id,smiles,label\n0,café,CCO,1\n1,b,[Na+].[Cl-],0\n2,c,C,1\n",
    "r row names": "id,smiles,label\n1,café,CCO,1\n2,b,[Na+].[Cl-],0\n3,c,C,1\n",
    "repeated names": "id,smiles,x,x,label,label\ncafé,CCO,1,2,1,1\nb,[Na+].[Cl-],,,0,0\nc,C,,,1,1",
    "quotes": 'id,smiles,label\n"café", "CCO" ,"1.0"\n"b","[Na+].[Cl-]",FALSE\n"c","C",TRUE\n',
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", [CLEAN, *SAVED.values()], ids=["clean", *SAVED])
def test_a_file_as_people_save_it_gives_the_same_graphs(content, write, symbols):
    graphs = load_data(write("m.csv", content), need_labels=True).graphs
    assert symbols(graphs) == ["C", "C", "O", "Na", "Cl", "C"]
    assert graphs.edge_index.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]
    assert (graphs.node_ptr.tolist(), graphs.edge_ptr.tolist()) == ([0, 3, 5, 6], [0, 4, 4, 4])
    assert (graphs.y.tolist(), graphs.class_names) == ([1, 0, 1], ("0", "1"))
    assert list(graphs.names) == ["café", "b", "c"]


def labelled(write, labels):
    return write("m.csv", "smiles,label\n" + "".join(f'C,"{it}"\n' for it in labels))


@pytest.mark.parametrize(
    "names",
    [
        ("inactive", "active"),
        ("false", "true"),
        ("non-toxic", "toxic"),
        ("unstable", "stable"),
        ("-1", "2", "10"),
        ("-", "+"),
        ("low", "medium", "high"),
        ("type2", "type10"),
    ],
)
def test_classes_come_in_their_natural_order(names, write):
    graphs = load_data(labelled(write, names[::-1])).graphs
    assert graphs.class_names == names
    assert graphs.y.tolist() == list(range(len(names)))[::-1]


@pytest.mark.parametrize(
    "labels, cause",
    [
        (["0.5", "1"], "regression"),
        (range(30), "regression"),
        (["[1, 0]", "[0, 1]"], "several tasks"),
        (["1", "1.0"], "at least two classes"),
        (["", "NA"], "no labels"),
        (["1", "", "0"], "1 of 3 graphs cannot be used: line 3: no label"),
    ],
)
def test_labels_that_cannot_train_are_refused(labels, cause, write, refusal):
    assert cause in refusal(labelled(write, labels), need_labels=True)


def test_a_missing_label_is_fine_for_explaining(write):
    assert load_data(labelled(write, ["1", "", "0"])).graphs.y.tolist() == [1, -1, 0]


def test_measurements_do_not_stop_a_model_from_explaining(write):
    like = load_data(write("clean.csv", CLEAN)).graphs.schema
    with pytest.warns(SdWarning, match="without labels"):
        dataset = load_data(labelled(write, ["0.5", "7"]), like=like)
    assert dataset.graphs.y is None and dataset.flags == {"ignore_labels": True}


def test_the_only_other_column_is_taken_as_the_label_with_a_warning(write):
    with pytest.warns(SdWarning, match="'herg' as the label"):
        graphs = load_data(write("m.csv", "smiles,herg\nC,1\nN,0\nO,1\n")).graphs
    assert graphs.y.tolist() == [1, 0, 1]


def test_columns_can_be_named(write):
    path = write("m.csv", "a,b,c,d\nx,CO,0,1\ny,N,1,0\n")
    graphs = load_data(path, {"smiles_column": "B", "label_column": "4", "id_column": "a"}).graphs
    assert (list(graphs.smiles), list(graphs.names)) == (["CO", "N"], ["x", "y"])
    assert graphs.y.tolist() == [1, 0]


@pytest.mark.parametrize(
    "content, flags, cause",
    [
        ("", {}, "empty"),
        ("smiles,label\n", {}, "no row under the header"),
        ("a,b\n1,2\n", {}, "no column holds SMILES among 'a', 'b'"),
        (CLEAN, {"label_column": "tox"}, "no column 'tox'"),
        (CLEAN, {"label_column": "a,b"}, "several tasks"),
        ("smiles,t1,t2\nC,0,1\nN,1,0\n", {}, "several tasks"),
        ("smiles,label,label\nC,0,1\n", {}, "columns 2 and 3 are both named"),
        ('smiles,id\nC,a\nC,"b\nN,c\n', {}, "line 3: a quote opens and never closes"),
        ("id,smiles\na,C\nb,c,N\n", {}, "line 3: 3 cells under a header of 2"),
        ("smiles\nC\nCC O\nCCé\n", {}, "2 of 3 graphs"),
        ("smiles\nC1\n", {"skip_invalid": True}, "no graph can be used"),
        (CLEAN, {"truth_smarts": "[C"}, "does not parse"),
        (CLEAN, {"undirected": True}, "--undirected cannot apply"),
        (CLEAN, {"smile_column": "x"}, "Unknown reading flag"),
        (CLEAN, {"skip_invalid": "no"}, "True or False"),
        (CLEAN, {"split_by": "time"}, "Choose one of"),
        (b"\0\1\2\0\0\0" * 50, {}, "not plain text"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cut off"),
    ],
)
def test_bad_input_names_its_cause(content, flags, cause, write, refusal):
    assert cause in refusal(write("m.csv", content), flags)


def test_a_gzip_that_unpacks_past_the_limit_is_refused(write, refusal, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 1000)
    assert "1,000 unpacked bytes" in refusal(write("m.csv.gz", gzip.compress(b"C\n" * 5000)))


def test_bad_rows_stop_the_run_or_are_listed_and_keep_their_places(write, refusal):
    path = write(
        "m.csv", 'Title\nid,smiles,label\n"a\nb",C,0\n\nx,C1,total\ny,N,1\nz,FC(F)(F)(F)F,1'
    )
    message = refusal(path)
    assert "2 of 4 graphs" in message and "line 6: SMILES 'C1'" in message and "line 8" in message
    with pytest.warns(SdWarning, match="skipped 2 of 4"):
        dataset = load_data(path, {"skip_invalid": True})
    graphs = dataset.graphs
    assert (graphs.graph_id.tolist(), graphs.line.tolist(), graphs.row_count) == ([0, 2], [3, 7], 4)
    assert graphs.class_names == ("0", "1")
    assert [(it.graph_id, it.place) for it in dataset.skipped] == [(1, "line 6"), (3, "line 8")]


def test_true_edges_join_two_matching_atoms(write):
    graphs = load_data(write("m.csv", "smiles\nCC1CO1\n"), {"truth_smarts": "*1**1"}).graphs
    assert graphs.truth.tolist() == (graphs.edge_index > 0).all(0).tolist()


def test_rich_features_describe_acetate(write):
    graphs = load_data(write("m.csv", "smiles\nCC(=O)[O-]\n"), {"atom_features": "rich"}).graphs
    columns = np.array(graphs.nodes.layout.columns)
    methyl, *_, oxide = (set(columns[row > 0]) for row in graphs.nodes.values)
    assert methyl == {"degree=1", "hydrogens=3", "charge=0", "hybridisation=SP3"}
    assert oxide == {"degree=1", "hydrogens=0", "charge=-1", "hybridisation=SP2"}
    kinds = [graphs.edges.layout.vocabulary[code] for code in graphs.edges.codes]
    assert kinds == ["single", "single", "double", "single", "double", "single"]
    assert graphs.edges.values[:, 0].tolist() == [0, 0, 1, 1, 1, 1]


def test_a_very_large_molecule_is_read_and_a_larger_one_refused(write, refusal):
    graphs = load_data(write("m.csv", "smiles\n" + "C" * 5000)).graphs
    assert graphs.edge_count == 9998
    assert graphs.edge_index[:, -3:].tolist() == [[4998, 4998, 4999], [4997, 4999, 4998]]
    assert "limit of 20,000 atoms" in refusal(write("m.csv", "smiles\n" + "C" * 20_001))


def test_a_column_can_split(write, refusal):
    path = write("m.csv", "smiles,set\nC,Train\nN,val\nO,TEST\n")
    assert load_data(path).graphs.part is None
    assert load_data(path, {"split_by": "column"}).graphs.part.tolist() == [0, 1, 2]
    path = write("m.csv", "smiles,s\nC,train\nN,later\n")
    assert "line 3: split 'later'" in refusal(path, {"split_column": "s"})


def test_validation_rows_come_from_training_when_none_is_marked(write):
    path = write("m.csv", "smiles,split\n" + "C,train\n" * 18 + "N,test\n" * 2)
    with pytest.warns(SdWarning, match="2 of the 18"):
        part = load_data(path, {"split_by": "column"}).graphs.part
    assert np.bincount(part).tolist() == [16, 2, 2] and part[18:].tolist() == [2, 2]


def test_no_scaffold_is_in_two_parts(write):
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    smiles = [f"{tail}C1C{'C' * n}{it}1" for n in range(10) for it in "CN" for tail in ("O", "FC")]
    path = write("m.csv", "\n".join(["smiles", *smiles]))
    part = load_data(path, {"split_by": "scaffold"}).graphs.part
    assert np.bincount(part).tolist() == [32, 4, 4]
    assert len(set(zip(map(MurckoScaffoldSmiles, smiles), part, strict=True))) == 20


def test_the_published_csv_read_as_a_users_file_equals_the_benchmark(real_data, symbols):
    mine = load_data(real_data / "3MR.csv", {"truth_smarts": "*1**1"}).graphs
    theirs = load_data("3mr").graphs
    assert symbols(mine) == symbols(theirs)
    for key in ("edge_ptr", "edge_index", "truth", "y", "line"):
        assert np.array_equal(getattr(mine, key), getattr(theirs, key)), key
