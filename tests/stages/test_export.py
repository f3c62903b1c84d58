import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from sdcli.data.source import load_data
from sdcli.files.masks import MaskHeader, Masks, load_masks, save_masks
from sdcli.stages.export_csv import text_cell, write_csv

pytest.importorskip("rdkit")

CSV = 'name,smiles,tox\n"=1+1, ""x""",CC(=O)N,yes\nbad,C1,no\nsalt,[Na+].[Cl-],no\n'
MASKS = Path("m.safetensors")


@pytest.fixture
def masks(sd):
    """Acetamide's bonds score 0.25, 0.75 and 0.5; the salt has none."""
    Path("m.csv").write_text(CSV)
    dataset = load_data("m.csv", {"skip_invalid": True, "label_column": "tox"})
    graphs = dataset.graphs
    score = np.array([0.2, 0.3, 0.75, 0.5, 0.75, 0.5], np.float32)
    header = MaskHeader(
        stage="denoise", data=dataset.reference, split="all", class_names=graphs.class_names
    )
    logits = np.log([[3], [1 / 4]]).astype(np.float32)
    arrays = graphs.graph_id, graphs.edge_ptr, graphs.edge_index, score
    made = Masks(header, *arrays, first=score, second=1 - score, y=graphs.y, logits=logits)
    save_masks(MASKS, made)
    return made


def table(sd, *words):
    result = sd("export", MASKS, "--json", *words).json
    with Path(result["path"]).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == result["rows"]
    return {name: [row[name] for row in rows] for name in result["columns"]}


def test_edges(sd, masks):
    assert {name: cells[2] for name, cells in table(sd).items()} == {
        **{"graph_id": "0", "id": '\'=1+1, "x"', "line": "2", "source": "1", "target": "2"},
        **{"source_symbol": "C", "target_symbol": "O", "first": "0.75", "second": "0.25"},
        **{"score": "0.75", "label": "yes", "prediction": "yes", "probability": "0.75"},
    }
    assert Path("m.edges.csv").exists()


def test_bonds_merge_both_directions_and_can_be_chosen(sd, masks):
    assert table(sd, "--per", "bond")["score"] == ["0.25", "0.75", "0.5"]
    assert table(sd, "--per", "bond", "--top-k", 2)["target_symbol"] == ["O", "N"]
    assert table(sd, "--threshold", 0.3)["score"] == ["0.3", "0.75", "0.5", "0.75", "0.5"]
    assert table(sd, "--threshold", 1, "--top-k", 1)["score"] == []


def test_an_atom_scores_as_its_best_edge(sd, masks):
    atoms = table(sd, "--per", "atom")
    assert atoms["node_symbol"] == ["C", "C", "O", "N", "Na", "Cl"]
    assert atoms["score"] == ["0.3", "0.75", "0.75", "0.5", "", ""]


def test_graphs_have_predictions_and_fragments(sd, masks):
    graphs = table(sd, "--per", "graph")
    assert (graphs["graph_id"], graphs["line"]) == (["0", "2"], ["2", "4"])
    assert (graphs["prediction"], graphs["probability_yes"]) == (["yes", "no"], ["0.75", "0.2"])
    assert (graphs["fragment"], graphs["fragment_nodes"]) == (["NC=O", ""], ["1 2 3", ""])
    assert graphs["mean_score"] == ["0.5", ""]
    assert table(sd, "--per", "graph", "--top-k", 1)["fragment"] == ["C=O", ""]


def test_part_of_an_aromatic_ring_is_still_valid_smiles():
    from sdcli.data.chem import Chem, edges_of, fragment_of

    mol = Chem.MolFromSmiles("c1ccccc1Cl")
    edges = edges_of(mol)
    assert fragment_of(mol, edges[:, (edges < 6).all(0)]) == "c1ccccc1"
    assert fragment_of(mol, np.array([[0, 1], [1, 2]])) == "C=CC"


def test_moved_data_can_be_given_as_it_was_or_packed(sd, masks):
    whole = table(sd)
    Path("m.csv").rename("moved.csv")
    assert "--data" in sd("export", MASKS).err
    bare = table(sd)
    assert "id" not in bare and bare["score"] == whole["score"]
    assert table(sd, "--data", "moved.csv") == whole
    sd("pack", "moved.csv", "--skip-invalid", "--label-column", "tox", "--out", "p.safetensors")
    assert table(sd, "--data", "p.safetensors") == whole


def test_other_graphs_are_refused(sd, masks):
    Path("m.csv").write_text(CSV.replace(")N", ")S"))
    assert "not the graphs" in sd("export", MASKS, code=2).err


@pytest.mark.parametrize("per, rows", [("edge", 6), ("bond", 3), ("node", 4), ("graph", 2)])
def test_masks_with_no_data_export_what_they_hold(per, rows, sd, masks):
    header = structs.replace(masks.header, data=None, class_names=())
    save_masks(MASKS, replace(masks, header=header, logits=None, spread=masks.score / 2))
    columns = table(sd, "--per", per)
    assert len(columns["graph_id"]) == rows
    assert ("mean_spread" if per == "graph" else "spread") in columns


@pytest.mark.parametrize(
    "words",
    [
        ("--top-k", 0),
        ("--threshold", "nan"),
        ("--per", "row"),
        ("--out", "m.csv"),
        ("--data", "no"),
    ],
)
def test_bad_options_lose_nothing(words, sd, masks):
    sd("export", MASKS, *words, code=2)
    assert Path("m.csv").read_text() == CSV


@pytest.mark.parametrize("text", ["=A1", "+A1", "-A1", "@SUM(A1)", " =A1", "-1+A1"])
def test_a_formula_stays_text(text):
    assert text_cell(text) == b"'" + text.encode()
    assert text_cell("-1") == b"-1"


def test_numbers_read_back_exactly(tmp_path):
    bits = np.random.default_rng(0).integers(0, 0x3F800001, 70_000, np.uint32)
    values = np.append(bits.view(np.float32), np.float32([0, 1]))
    write_csv(tmp_path / "t.csv", {"score": values}, len(values))
    assert np.array_equal(np.loadtxt(tmp_path / "t.csv", np.float32, skiprows=1), values)


def test_it_imports_neither_torch_nor_rdkit_for_a_pack(sd, masks):
    sd("pack", "m.csv", "--skip-invalid", "--out", "p.safetensors")
    code = (
        "import sys; from sdcli.cli import run;"
        f"assert not run(['export', '{MASKS}', '--data', 'p.safetensors', '--quiet']);"
        "print([m for m in ('rdkit', 'scipy', 'torch') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_molecule_scores_the_same_alone_as_within_the_benchmark(sd, imported):
    model = imported("gsat_mr_0")
    sd("denoise", "--ckpt", model, "--out", "all.safetensors")
    within, benchmark = load_masks("all.safetensors"), load_data("3mr").graphs
    for position in (0, 100, 288):
        Path("one.smi").write_text(benchmark.smiles[within.graph_id[position]])
        sd("denoise", "--ckpt", model, "--data", "one.smi", "--out", MASKS)
        alone, edges = table(sd), slice(*within.edge_ptr[position : position + 2])
        assert np.array_equal(
            np.int32([alone["source"], alone["target"]]), within.edge_index[:, edges]
        )
        for name in ("first", "second", "score"):
            assert np.allclose(np.float32(alone[name]), getattr(within, name)[edges], atol=1e-5)
