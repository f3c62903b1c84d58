import gzip

import numpy as np
import pytest

from sdcli.data.source import load_data
from sdcli.files.pack import load_pack, save_pack
from sdcli.graphs import Chemistry, Layout, Schema

Chem = pytest.importorskip("rdkit.Chem")


@pytest.mark.parametrize(
    "content, flags, names, y",
    [
        ("CCO\nN\n", {}, None, None),
        ("# note\nCCO ethyl alcohol\n\nN\tammonia\n", {}, ["ethyl alcohol", "ammonia"], None),
        ("CCO |$a;b;c$| a\nN b\n", {}, ["a", "b"], None),
        ("CCO a 1\nN b 0\n", {"label_column": "3"}, ["a", "b"], [1, 0]),
        ("SMILES Name label\nCCO a 1\nN b 0\n", {}, ["a", "b"], [1, 0]),
        ("id\tsmiles\tlabel\na\tCCO\t1\nb\tN\t0\n", {}, ["a", "b"], [1, 0]),
    ],
)
def test_smi_files(content, flags, names, y, write, symbols):
    graphs = load_data(write("m.smi", content), flags).graphs
    assert symbols(graphs) == ["C", "C", "O", "N"]
    assert (graphs.names and list(graphs.names)) == names
    assert (None if graphs.y is None else graphs.y.tolist()) == y


def record(mol, title, label):
    mol.SetProp("_Name", title)
    return f"{Chem.MolToMolBlock(mol)}>  <Label>  (1)\n{label}\n\n$$$$\n"


def test_an_sdf_keeps_its_atom_order_and_numbers(write, symbols):
    methanol = Chem.RenumberAtoms(Chem.AddHs(Chem.MolFromSmiles("CO")), [5, 1, 2, 0, 3, 4])
    text = record(methanol, "methanol", "yes") + record(Chem.MolFromSmiles("N"), "", "no")
    path = write("m.sdf.gz", gzip.compress(text.replace("\n", "\r\n").encode()))
    dataset = load_data(path)
    graphs = dataset.graphs
    assert (dataset.name, symbols(graphs)) == ("m", ["O", "C", "N"])
    assert (list(graphs.node_names), list(graphs.names)) == (["2", "4", "1"], ["methanol", ""])
    assert (graphs.y.tolist(), graphs.line.tolist()) == ([1, 0], [1, 21])
    assert "".join(symbols(load_data(path, {"hydrogens": True}).graphs)) == "HOHCHHNHHH"


def test_a_broken_record_is_named_by_line(write, refusal):
    good = record(Chem.MolFromSmiles("N"), "a", 1)
    assert "line 11: the record does not parse" in refusal(write("m.sdf", good + good[:70]))


@pytest.mark.parametrize("seed", range(3))
def test_a_packed_sdf_is_rebuilt_in_its_own_atom_order(seed, write, tmp_path, symbols):
    from sdcli.data.chem import molecule_of

    mol = Chem.MolFromSmiles("C[C@H](N)c1ccc(S)c(Cl)c1.[Na+]")
    order = np.random.default_rng(seed).permutation(mol.GetNumAtoms()).tolist()
    path = write("m.sdf", record(Chem.RenumberAtoms(mol, order), "a", 1))
    save_pack(tmp_path / "p.safetensors", load_data(path).graphs)
    like = Schema(Layout(("C",)), chemistry=Chemistry(True, "rich"))
    direct, rebuilt = (load_data(it, like=like) for it in (path, tmp_path / "p.safetensors"))
    assert direct.reference.graphs_hash == rebuilt.reference.graphs_hash
    for graphs in (load_pack(tmp_path / "p.safetensors"), rebuilt.graphs):
        again = molecule_of(graphs, 0)
        assert [atom.GetSymbol() for atom in again.GetAtoms()] == symbols(graphs)
        assert np.array_equal(Chem.GetAdjacencyMatrix(again).nonzero(), graphs.edge_index)
