"""The published files of the four benchmarks, as graphs."""

import csv
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sdcli.errors import import_extra
from sdcli.graphs import (
    UNKNOWN,
    Array,
    Chemistry,
    Features,
    Graphs,
    Layout,
    Texts,
    pointers,
    segment_sums,
)

MUTAGENICITY_ELEMENTS = ("C", "O", "Cl", "H", "N", "F", "Br", "S", "P", "I", "Na", "K", "Li", "Ca")
BENZENE_ELEMENTS = ("C", "N", "O", "S", "F", "P", "Cl", "Br", "Na", "Ca", "I", "B", "H", "*")
_MOTIF_START = 20


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        from numpy._core import multiarray, numeric

        allowed = {
            ("numpy", "ndarray"): np.ndarray,
            ("numpy", "dtype"): np.dtype,
            ("numpy.core.multiarray", "_reconstruct"): multiarray._reconstruct,
            ("numpy.core.numeric", "_frombuffer"): numeric._frombuffer,  # type: ignore[attr-defined]
            # Protocol 2 has no opcode for bytes, so Python 3 spells them as a call.
            ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
        }
        try:
            return allowed[module.replace("numpy._core", "numpy.core"), name]
        except KeyError:
            raise ValueError(f"it holds {module}.{name}, which is no NumPy array") from None


def read_ba_2motifs(path: Path) -> Graphs:
    with path.open("rb") as file:
        # Python 2 wrote an array's bytes as a string.
        adjacency, x, one_hot = map(np.asarray, _ArraysOnly(file, encoding="latin1").load())
    count, size, width = x.shape
    graph, source, target = np.nonzero(adjacency)
    return Graphs(
        node_ptr=np.arange(count + 1, dtype=np.int64) * size,
        edge_ptr=pointers(np.bincount(graph, minlength=count)),
        edge_index=np.stack([source, target]).astype(np.int32),
        nodes=Features(
            Layout(columns=tuple(f"x{column}" for column in range(width))),
            values=x.reshape(-1, width).astype(np.float32),
        ),
        graph_id=np.arange(count, dtype=np.int64),
        row_count=count,
        y=one_hot.argmax(1).astype(np.int64),
        class_names=("cycle", "house"),
        truth=((source >= _MOTIF_START) & (target >= _MOTIF_START)).astype(np.uint8),
    )


def read_3mr(path: Path) -> Graphs:
    return _molecules(path, "ID", MUTAGENICITY_ELEMENTS, "*1**1")


def read_benzene(path: Path) -> Graphs:
    return _molecules(path, "mol_id", BENZENE_ELEMENTS, "c1ccccc1")


def _molecules(path: Path, id_column: str, elements: tuple[str, ...], smarts: str) -> Graphs:
    chem = import_extra("rdkit.Chem", "chem", "Reading molecules")
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    pattern = chem.MolFromSmarts(smarts)
    places = {symbol: code for code, symbol in enumerate(elements)}
    other = places.get("*", UNKNOWN)
    codes, edges, truth, sizes = [], [], [], []
    for row in rows:
        mol = chem.MolFromSmiles(row["smiles"])
        sizes.append(mol.GetNumAtoms())
        codes += [places.get(mol.GetAtomWithIdx(i).GetSymbol(), other) for i in range(sizes[-1])]
        edges.append(np.stack(np.nonzero(chem.GetAdjacencyMatrix(mol))))
        marked = np.zeros(sizes[-1], bool)
        marked[[i for match in mol.GetSubstructMatches(pattern) for i in match]] = True
        truth.append(marked[edges[-1]].all(0))
    return Graphs(
        node_ptr=pointers(np.array(sizes)),
        edge_ptr=pointers(np.array([it.shape[1] for it in edges])),
        edge_index=np.concatenate(edges, 1).astype(np.int32),
        nodes=Features(Layout(elements), np.array(codes, np.int16)),
        graph_id=np.arange(len(rows), dtype=np.int64),
        row_count=len(rows),
        chemistry=Chemistry(),
        y=np.array([int(float(row["label"])) for row in rows], np.int64),
        class_names=("0", "1"),
        truth=np.concatenate(truth).astype(np.uint8),
        line=np.arange(len(rows), dtype=np.int64) + 2,
        names=Texts.of(row[id_column] for row in rows),
        smiles=Texts.of(row["smiles"] for row in rows),
    )


def read_mutagenicity(path: Path) -> Graphs:
    with zipfile.ZipFile(path) as archive:
        members = {Path(name).name: name for name in archive.namelist()}

        def numbers(part: str) -> Array:
            with archive.open(members[f"Mutagenicity_{part}.txt"]) as file:
                return np.loadtxt(file, np.int64, delimiter=",")

        ends, owner = numbers("A").T - 1, numbers("graph_indicator") - 1
        y, codes, truth = numbers("graph_labels"), numbers("node_labels"), numbers("edge_gt")
    node_ptr = pointers(np.bincount(owner))
    order = np.argsort(owner[ends[0]], kind="stable")
    graph = owner[ends[0]][order]
    edge_ptr = pointers(np.bincount(graph, minlength=len(y)))
    truth = (truth[order] * (y[graph] == 0)).astype(np.uint8)
    everything = Graphs(
        node_ptr=node_ptr,
        edge_ptr=edge_ptr,
        edge_index=(ends[:, order] - node_ptr[graph]).astype(np.int32),
        nodes=Features(Layout(MUTAGENICITY_ELEMENTS), codes.astype(np.int16)),
        graph_id=np.arange(len(y), dtype=np.int64),
        row_count=len(y),
        chemistry=Chemistry(hydrogens=True),
        y=y,
        class_names=("mutagen", "nonmutagen"),
        truth=truth,
    )
    kept = everything.take(np.flatnonzero((y != 0) | (segment_sums(truth, edge_ptr) > 0)))
    return replace(kept, graph_id=np.arange(len(kept), dtype=np.int64), row_count=len(kept))
