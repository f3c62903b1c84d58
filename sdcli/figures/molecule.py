"""A graph as RDKit draws a molecule. Importing this module imports RDKit."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D

from sdcli.data.chem import Mol, molecule_of, quiet
from sdcli.figures.bond_orders import bond_orders
from sdcli.figures.drawing import BOND, MARGIN, Mark, Skeleton
from sdcli.graphs import Graphs

_RDKIT_BOND = 1.5
# RDKit's own yellow, cyan and light green are lost on a warm ground.
_PALETTE = {
    7: (0.08, 0.2, 0.8),
    8: (0.72, 0.05, 0.1),
    9: (0.0, 0.45, 0.5),
    15: (0.55, 0.25, 0.0),
    16: (0.45, 0.38, 0.0),
    17: (0.05, 0.45, 0.1),
    35: (0.45, 0.2, 0.08),
}


def molecule_skeleton(graph: Graphs) -> Skeleton | None:
    """`graph` holds one graph. None if it is no molecule that RDKit can draw."""
    try:
        with quiet():
            mol, note = molecule_of(graph, 0), ""
            if mol is None:
                mol, note = _from_elements(graph)
            return _drawn(mol, graph.node_count, note)
    except (ValueError, RuntimeError):
        return None


def _from_elements(graph: Graphs) -> tuple[Mol, str]:
    """Without a SMILES there are no bond orders, but hydrogens as nodes imply them."""
    if graph.nodes.codes is None or graph.chemistry is None:
        raise ValueError("no elements")
    vocabulary = (*graph.nodes.layout.vocabulary, "*")
    symbols = [vocabulary[code] for code in graph.nodes.codes.tolist()]
    bonds = np.unique(np.sort(graph.edge_index, axis=0), axis=1)
    inferred = bond_orders(symbols, bonds) if graph.chemistry.hydrogens else None
    orders, charges = inferred or ([1] * bonds.shape[1], [0] * len(symbols))
    mol = Chem.RWMol()
    for symbol, charge in zip(symbols, charges, strict=True):
        atom = Chem.Atom(0 if symbol == "*" else symbol)
        atom.SetNoImplicit(True)
        atom.SetFormalCharge(charge)
        mol.AddAtom(atom)
    for (one, other), order in zip(bonds.T.tolist(), orders, strict=True):
        mol.AddBond(one, other, Chem.BondType.values[order])
    mol.UpdatePropertyCache(strict=False)
    Chem.SetHybridization(mol)
    if inferred:
        return mol, "Bond orders and charges are inferred from the hydrogens."
    return mol, "Bond orders are not known, so all bonds are drawn single."


def _drawn(mol: Mol, atoms: int, note: str) -> Skeleton:
    mol = Chem.Mol(mol)
    rdDepictor.Compute2DCoords(mol, useRingTemplates=True)
    mol = rdMolDraw2D.PrepareMolForDrawing(mol, addChiralHs=False)
    canvas = rdMolDraw2D.MolDraw2DSVG(-1, -1)
    options = canvas.drawOptions()
    options.clearBackground, options.prepareMolsBeforeDrawing = False, False
    options.scalingFactor, options.bondLineWidth, options.padding = BOND / _RDKIT_BOND, 1.7, 0
    options.updateAtomPalette(_PALETTE)
    canvas.DrawMolecule(mol)
    canvas.FinishDrawing()
    points = np.array([(it.x, it.y) for it in map(canvas.GetDrawCoords, range(atoms))])
    paths = ElementTree.fromstring(canvas.GetDrawingText()).iterfind(".//{*}path")
    width, height = canvas.Width() + 2 * MARGIN, canvas.Height() + 2 * MARGIN
    return Skeleton(width, height, points + MARGIN, list(map(_mark, paths)), note=note)


def _mark(path: Any) -> Mark:
    """RDKit draws even letters as paths, so its picture stays sharp in any format."""
    style = dict(part.split(":") for part in path.get("style", "").split(";") if part)
    words = re.findall(r"[A-Z]|-?[\d.]+", path.get("d"))
    return Mark(
        " ".join(word if word.isalpha() else f"{float(word) + MARGIN:.1f}" for word in words),
        stroke=style.get("stroke", "none"),
        fill=style.get("fill", path.get("fill", "none")),
        width=float(style.get("stroke-width", "0").removesuffix("px")),
        dashed="stroke-dasharray" in style,
    )
