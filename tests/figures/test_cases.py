from dataclasses import replace

import numpy as np
import pytest
from rdkit import Chem

from sdcli.data.source import load_data
from sdcli.figures.bond_orders import bond_orders
from sdcli.figures.cases import MOST_EDGES, MOST_NODES, picture_of
from sdcli.figures.drawing import BOND, RAMP, colour_of
from sdcli.figures.molecule import _from_elements
from sdcli.figures.network import layout


def molecule(tmp_path, smiles, suffix="smi", **flags):
    path = tmp_path / f"one.{suffix}"
    mol = Chem.MolFromSmiles(smiles)
    backwards = Chem.RenumberAtoms(mol, list(reversed(range(mol.GetNumAtoms()))))
    path.write_text(Chem.MolToMolBlock(backwards) if suffix == "sdf" else smiles)
    return load_data(path, flags).graphs


def picture(edge_index, score, graph=None):
    return picture_of(np.asarray(edge_index, np.int32), {"score": score}, None, score, graph)


def points_of(mark):
    return np.array([it for it in mark.path.split() if not it.isalpha()], float).reshape(-1, 2)


@pytest.mark.parametrize(("suffix", "hydrogens"), [("smi", False), ("smi", True), ("sdf", False)])
def test_a_score_lands_on_the_bond_that_it_belongs_to(tmp_path, suffix, hydrogens):
    graph = molecule(tmp_path, "CCC(N)CCCl", suffix, hydrogens=hydrogens)
    chlorine = graph.nodes.codes == graph.nodes.layout.vocabulary.index("Cl")
    score = chlorine[graph.edge_index].any(axis=0).astype(np.float32)
    drawn = picture(graph.edge_index, score, graph)
    (hot,) = [mark for mark in drawn.panels["score"] if mark.stroke == RAMP[-1]]
    # The only green letters that RDKit drew are "Cl".
    green = [it for it in drawn.skeleton.marks if it.fill[3:5] > max(it.fill[1:3], it.fill[5:])]
    letters = np.concatenate([points_of(it) for it in green if it.fill != "none"]).mean(axis=0)
    assert np.linalg.norm(points_of(hot) - letters, axis=1).min() < BOND / 3


@pytest.mark.parametrize(
    "smiles",
    [
        "Nc1ccc(Cl)cc1[N+](=O)[O-]",
        "O=C1c2cc([N+](=O)[O-])ccc2-c2c1cc([N+](=O)[O-])cc2[N+](=O)[O-]",
        "Cc1csc([N+](=O)[O-])c1",
        "N#CC=CS(=O)(=O)[O-].[Na+]",
        "C[N+](C)(C)CCOP(=O)(O)O",
    ],
)
def test_hydrogens_give_a_molecule_its_bond_orders_back(tmp_path, smiles):
    graph = replace(molecule(tmp_path, smiles, hydrogens=True), smiles=None)
    assert Chem.MolToSmiles(Chem.RemoveHs(_from_elements(graph)[0])) == Chem.CanonSmiles(smiles)
    assert "inferred" in picture(graph.edge_index, np.ones(graph.edge_count), graph).skeleton.note


def test_bond_orders_that_cannot_be_known_are_not_made_up(tmp_path):
    assert bond_orders(["C", "H"], np.array([[0], [1]])) is None
    graph = replace(molecule(tmp_path, "c1ccccc1"), smiles=None)
    assert "not known" in picture(graph.edge_index, np.ones(12), graph).skeleton.note


def test_both_directions_share_a_line_with_their_mean():
    drawn = picture([[0, 1, 1, 2], [1, 0, 2, 2]], np.array([0.2, 0.6, 1.0, 0.0]))
    assert [mark.tip for mark in drawn.panels["score"]] == ["0.000", "0.400", "1.000"]
    assert [colour_of(0), colour_of(1)] == [RAMP[0], RAMP[-1]]


@pytest.mark.parametrize("shape", ["hub", "dense"])
def test_a_large_graph_is_cut_to_where_it_changed_most(shape):
    leaves = np.arange(1, 50_001)
    edge_index = np.stack([leaves * 0, leaves] if shape == "hub" else np.triu_indices(60, 1))
    score = np.zeros(edge_index.shape[1])
    score[-7] = 1
    drawn = picture(edge_index, score)
    assert len(drawn.skeleton.points) <= MOST_NODES
    assert len(drawn.panels["score"]) <= MOST_EDGES
    assert drawn.panels["score"][-1].tip == "1.000"
    assert f"of {len(score):,} edges" in drawn.skeleton.note


def test_a_ring_is_laid_out_as_a_regular_polygon():
    points = layout(8, np.stack([np.arange(8), (np.arange(8) + 1) % 8]))
    sides = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1)
    assert np.ptp(sides) < 0.01
    assert np.ptp(np.linalg.norm(points, axis=1)) < 0.01


@pytest.mark.parametrize("seed", range(12))
def test_any_small_graph_gets_a_place_for_each_node(seed):
    random = np.random.default_rng(seed)
    nodes = seed + 1
    points = layout(nodes, random.integers(0, nodes, (2, random.integers(0, 2 * nodes))))
    assert np.isfinite(points).all()
    assert len(np.unique(points.round(1), axis=0)) == nodes
