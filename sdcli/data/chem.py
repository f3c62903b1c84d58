"""One molecule, through RDKit. Importing this module imports RDKit."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sdcli.data import limits
from sdcli.data.reading import quoted
from sdcli.errors import InputError, import_extra
from sdcli.graphs import Array, Graphs

Chem: Any = import_extra("rdkit.Chem", "chem", "Reading molecules")
quiet: Any = import_extra("rdkit.rdBase", "chem", "Reading molecules").BlockLogs
Mol = Any

_ONE_HOTS = {
    "degree": (0, 1, 2, 3, 4, 5),
    "hydrogens": (0, 1, 2, 3, 4),
    "charge": (-2, -1, 0, 1, 2),
    "hybridisation": ("SP", "SP2", "SP3", "SP3D", "SP3D2"),
}
ATOM_COLUMNS = (
    *(f"{name}={value}" for name, values in _ONE_HOTS.items() for value in values),
    "aromatic",
    "ring",
)
BOND_TYPES = ("single", "double", "triple", "aromatic", "*")
BOND_COLUMNS = ("conjugated", "ring")
_BOND_CODES = {getattr(Chem.BondType, it.upper()): code for code, it in enumerate(BOND_TYPES[:-1])}
_DENSE_ATOMS = 300
_SCAFFOLD_ATOMS = 500
_WRITTEN_ATOMS = 5_000
"""RDKit writes SMILES by recursion, and a long enough chain overflows its stack."""
_ALL_MATCHES = 10_000_000


class BadMoleculeError(ValueError):
    """The text is no molecule; the message says why."""


@cache
def _smiles_options() -> Any:
    options = Chem.SmilesParserParams()
    # With names allowed, `CC O` would be read as ethane.
    options.parseName, options.removeHs, options.sanitize = False, False, False
    return options


def from_smiles(smiles: str, hydrogens: bool, order: Sequence[int] | None = None) -> Mol:
    """Atoms come as written, or in `order`; hydrogens that are only implied come last."""
    if not smiles:
        raise BadMoleculeError("no SMILES")
    if len(smiles) > limits.SMILES_CHARACTERS:
        raise BadMoleculeError(f"past the limit of {limits.SMILES_CHARACTERS:,} characters")
    # RDKit stops reading at some characters, and returns the part before them.
    plain = smiles.isascii() and smiles.isprintable()
    mol = Chem.MolFromSmiles(smiles, _smiles_options()) if plain else None
    if mol is None:
        raise BadMoleculeError(f"SMILES {quoted(smiles)} does not parse")
    if order is not None:
        if sorted(order) != list(range(mol.GetNumAtoms())):
            raise BadMoleculeError(f"SMILES {quoted(smiles)} does not fit its stored atom order")
        mol = Chem.RenumberAtoms(mol, list(order))
    return _finish(mol, hydrogens, smiles)


def from_molblock(block: str, hydrogens: bool) -> Mol:
    """Each atom of the file has its 1-based number there as the property `number`."""
    mol = Chem.MolFromMolBlock(block, sanitize=False, removeHs=False)
    if mol is None:
        raise BadMoleculeError("the record does not parse")
    for index in range(mol.GetNumAtoms()):
        mol.GetAtomWithIdx(index).SetProp("number", str(index + 1))
    return _finish(mol, hydrogens, None)


def _finish(mol: Mol, hydrogens: bool, smiles: str | None) -> Mol:
    atoms = mol.GetNumAtoms()
    if not 0 < atoms <= limits.ATOMS:
        raise BadMoleculeError(f"past the limit of {limits.ATOMS:,} atoms" if atoms else "no atom")
    try:
        Chem.SanitizeMol(mol)
        if hydrogens:
            return Chem.AddHs(mol)
        return mol if mol.GetNumHeavyAtoms() == atoms else Chem.RemoveHs(mol)
    except (ValueError, RuntimeError) as error:
        what = "the record" if smiles is None else f"SMILES {quoted(smiles)}"
        cause = " ".join(str(error).split())[:80]
        raise BadMoleculeError(f"{what} is no valid molecule ({cause})") from error


def smiles_and_order(mol: Mol) -> tuple[str, list[int]]:
    """A SMILES, and each atom's place in it."""
    if mol.GetNumAtoms() > _WRITTEN_ATOMS:
        return "", list(range(mol.GetNumAtoms()))
    smiles = Chem.MolToSmiles(mol)
    written = mol.GetProp("_smilesAtomOutputOrder").strip("[],").split(",")
    return smiles, np.argsort(list(map(int, written))).tolist()


def molecule_of(graphs: Graphs, position: int) -> Mol | None:
    """The molecule whose atom k is node k of this graph, or None if there is no such."""
    if graphs.smiles is None or graphs.chemistry is None:
        return None
    start, stop = graphs.node_ptr[position : position + 2]
    order = None if graphs.atom_order is None else graphs.atom_order[start:stop].tolist()
    try:
        with quiet():
            mol = from_smiles(graphs.smiles[position], graphs.chemistry.hydrogens, order)
    except BadMoleculeError:
        return None
    return mol if mol.GetNumAtoms() == stop - start else None


def symbol_of(atomic_number: int) -> str:
    return str(Chem.GetPeriodicTable().GetElementSymbol(atomic_number))


def edges_of(mol: Mol) -> Array:
    """Both directions of each bond, sorted by source, then target."""
    if mol.GetNumAtoms() <= _DENSE_ATOMS:
        return np.array(Chem.GetAdjacencyMatrix(mol).nonzero(), np.int32)
    pairs = [
        (index, other.GetIdx())
        for index in range(mol.GetNumAtoms())
        for other in mol.GetAtomWithIdx(index).GetNeighbors()
    ]
    return np.array(sorted(pairs), np.int32).reshape(-1, 2).T


def atom_row(atom: Any) -> bytes:
    """A byte for each of ATOM_COLUMNS."""
    return _atom_row(
        (atom.GetDegree(), atom.GetTotalNumHs(True), atom.GetFormalCharge()),
        atom.GetHybridization().name,
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


@cache
def _atom_row(counts: tuple[int, ...], hybridisation: str, aromatic: bool, ring: bool) -> bytes:
    found = zip((*counts, hybridisation), _ONE_HOTS.values(), strict=True)
    return bytes([*(it == value for it, values in found for value in values), aromatic, ring])


def bond_row(bond: Any) -> bytes:
    """The place in BOND_TYPES, then a byte for each of BOND_COLUMNS."""
    code = _BOND_CODES.get(bond.GetBondType(), len(BOND_TYPES) - 1)
    return bytes([code, bond.GetIsConjugated(), bond.IsInRing()])


@cache
def pattern_of(smarts: str) -> Mol:
    with quiet():
        pattern = Chem.MolFromSmarts(smarts) if len(smarts.split()) == 1 else None
    if pattern is None or not smarts.isascii():
        raise InputError(f"--truth-smarts {quoted(smarts)} does not parse. Check the SMARTS.")
    return pattern


def matching_atoms(mol: Mol, smarts: str) -> Array:
    marked = np.zeros(mol.GetNumAtoms(), bool)
    for match in mol.GetSubstructMatches(pattern_of(smarts), maxMatches=_ALL_MATCHES):
        marked[list(match)] = True
    return marked


def scaffold_of(mol: Mol) -> str:
    """The Bemis-Murcko scaffold, without stereochemistry; empty for a molecule with no ring."""
    if not mol.GetRingInfo().NumRings():
        return ""
    if mol.GetNumHeavyAtoms() > _SCAFFOLD_ATOMS:
        # RDKit's search is cubic in the atoms, so giants are grouped by their size alone.
        return f"{mol.GetNumHeavyAtoms()} atoms, {mol.GetRingInfo().NumRings()} rings"
    scaffold = Chem.MurckoDecompose(Chem.RemoveAllHs(mol))
    scaffold.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(scaffold)
    return str(Chem.MolToSmiles(scaffold, isomericSmiles=False))


def fragment_of(mol: Mol, ends: Array) -> str:
    """The SMILES of the bonds that join these pairs of atoms, 2 × B."""
    bonds = [mol.GetBondBetweenAtoms(*pair) for pair in ends.T.tolist()]
    chosen = [bond.GetIdx() for bond in bonds if bond is not None]
    atoms = np.unique(ends).tolist()
    if not chosen or len(atoms) > _WRITTEN_ATOMS:
        return ""
    # Part of an aromatic ring is no valid SMILES, so such bonds are written single and double.
    mol = Chem.Mol(mol)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    smiles = Chem.MolFragmentToSmiles(mol, atoms, chosen, isomericSmiles=False, canonical=False)
    with quiet():
        again = Chem.MolFromSmiles(smiles)
    return str(smiles if again is None else Chem.MolToSmiles(again))
