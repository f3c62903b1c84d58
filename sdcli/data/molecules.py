"""Many molecules as graphs, parsed on all cores. Importing this module imports RDKit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import partial

import numpy as np

from sdcli.data import chem
from sdcli.data.workers import spread, usable_cores
from sdcli.feedback import progress
from sdcli.graphs import Array, Chemistry, Features, Graphs, Layout, Texts, pointers

_CHUNK = 500
_CHUNKS_PER_WORKER = 4
"""Starting a worker costs about as much as parsing this many chunks."""

Written = tuple[str, list[int] | None]
"""A SMILES or a molblock, and the order to give a SMILES's atoms."""


@dataclass(frozen=True)
class Recipe:
    chemistry: Chemistry
    truth_smarts: str | None = None
    scaffolds: bool = False
    molblocks: bool = False
    write_smiles: bool = False
    """Keep a new SMILES with each atom's place in it, as the given text has another order."""


@dataclass(frozen=True)
class Molecules:
    graphs: Graphs
    """A molecule that failed has a graph with no node."""
    failures: dict[int, str]
    scaffolds: list[str | None]


@dataclass
class _Parsed:
    """Molecules laid end to end, in forms that grow and travel cheaply."""

    node_counts: list[int] = field(default_factory=list)
    edge_counts: list[int] = field(default_factory=list)
    failures: list[str | None] = field(default_factory=list)
    scaffolds: list[str | None] = field(default_factory=list)
    smiles: list[str] = field(default_factory=list)
    atom_order: list[int] = field(default_factory=list)
    atom_numbers: list[str] = field(default_factory=list)
    elements: bytearray = field(default_factory=bytearray)
    atom_rows: bytearray = field(default_factory=bytearray)
    ends: bytearray = field(default_factory=bytearray)
    bond_rows: bytearray = field(default_factory=bytearray)
    truth: bytearray = field(default_factory=bytearray)

    def add(self, mol: chem.Mol, recipe: Recipe) -> None:
        atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
        edges = chem.edges_of(mol)
        self.node_counts.append(len(atoms))
        self.edge_counts.append(edges.shape[1])
        self.failures.append(None)
        self.scaffolds.append(chem.scaffold_of(mol) if recipe.scaffolds else None)
        self.elements.extend(map(chem.Chem.Atom.GetAtomicNum, atoms))
        self.ends += edges.T.tobytes()
        if recipe.chemistry.features == "rich":
            self.atom_rows += b"".join(map(chem.atom_row, atoms))
            bonds = map(mol.GetBondBetweenAtoms, *edges.tolist())
            self.bond_rows += b"".join(map(chem.bond_row, bonds))
        if recipe.truth_smarts:
            self.truth += chem.matching_atoms(mol, recipe.truth_smarts)[edges].all(0).tobytes()
        if recipe.write_smiles:
            smiles, order = chem.smiles_and_order(mol)
            self.smiles.append(smiles)
            self.atom_order += order
        if recipe.molblocks:
            self.atom_numbers += [
                it.GetProp("number") if it.HasProp("number") else "" for it in atoms
            ]

    def add_failure(self, reason: str) -> None:
        self.node_counts.append(0)
        self.edge_counts.append(0)
        self.failures.append(reason)
        self.scaffolds.append(None)
        self.smiles.append("")


def _parse_chunk(recipe: Recipe, chunk: Sequence[Written]) -> _Parsed:
    parsed, hydrogens = _Parsed(), recipe.chemistry.hydrogens
    with chem.quiet():
        for text, order in chunk:
            try:
                if recipe.molblocks:
                    parsed.add(chem.from_molblock(text, hydrogens), recipe)
                else:
                    parsed.add(chem.from_smiles(text, hydrogens, order), recipe)
            except chem.BadMoleculeError as error:
                parsed.add_failure(str(error))
    return parsed


def parse_molecules(written: Sequence[Written], recipe: Recipe, threads: int | None) -> Molecules:
    if recipe.truth_smarts:
        chem.pattern_of(recipe.truth_smarts)
    chunks = [written[start : start + _CHUNK] for start in range(0, len(written), _CHUNK)]
    workers = min(threads or usable_cores(), len(chunks) // _CHUNKS_PER_WORKER)
    whole = _Parsed()
    with progress("Reading molecules", len(written)) as advance:
        for parsed in spread(partial(_parse_chunk, recipe), chunks, workers):
            for it in fields(whole):
                getattr(whole, it.name).extend(getattr(parsed, it.name))
            advance(len(parsed.failures))
    nodes, edges = _features(whole, recipe.chemistry)
    rewritten = recipe.write_smiles
    graphs = Graphs(
        node_ptr=pointers(np.array(whole.node_counts, np.int64)),
        edge_ptr=pointers(np.array(whole.edge_counts, np.int64)),
        edge_index=np.frombuffer(whole.ends, np.int32).reshape(-1, 2).T.copy(),
        nodes=nodes,
        edges=edges,
        graph_id=np.arange(len(written), dtype=np.int64),
        row_count=len(written),
        chemistry=recipe.chemistry,
        truth=_bytes(whole.truth) if recipe.truth_smarts else None,
        smiles=Texts.of(whole.smiles if rewritten else (text for text, _ in written)),
        node_names=Texts.of(whole.atom_numbers) if recipe.molblocks else None,
        atom_order=np.array(whole.atom_order, np.int32) if rewritten else None,
    )
    failures = {row: reason for row, reason in enumerate(whole.failures) if reason}
    return Molecules(graphs, failures, whole.scaffolds)


def _bytes(buffer: bytearray) -> Array:
    return np.frombuffer(buffer, np.uint8)


def _features(parsed: _Parsed, chemistry: Chemistry) -> tuple[Features, Features]:
    """The vocabulary is the elements that occur, by atomic number."""
    elements, present = _bytes(parsed.elements), np.zeros(256, bool)
    present[elements] = True
    vocabulary = tuple(map(chem.symbol_of, np.flatnonzero(present).tolist()))
    codes = (np.cumsum(present) - 1).astype(np.int16)[elements]
    if chemistry.features != "rich":
        return Features(Layout(vocabulary), codes), Features()
    atoms = _bytes(parsed.atom_rows).reshape(-1, len(chem.ATOM_COLUMNS))
    bonds = _bytes(parsed.bond_rows).reshape(-1, 1 + len(chem.BOND_COLUMNS))
    return Features(Layout(vocabulary, chem.ATOM_COLUMNS), codes, atoms), Features(
        Layout(chem.BOND_TYPES, chem.BOND_COLUMNS),
        bonds[:, 0].astype(np.int16),
        bonds[:, 1:].copy(),
    )
