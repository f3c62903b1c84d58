"""Molecules in a CSV or TSV file, and the steps that every file of molecules shares."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sdcli.data.labels import encode_labels, label_column
from sdcli.data.parts import parts_from_cells, parts_from_scaffolds, split_column
from sdcli.data.reading import Reading, quoted
from sdcli.data.recipes import chemistry_for
from sdcli.data.tables import Table, name_key, parse_table, rank_among
from sdcli.data.text import read_text
from sdcli.graphs import Chemistry, Graphs, Texts

SMILES_NAMES = ("smiles", "canonicalsmiles", "isomericsmiles", "smile", "smi")
_LOOSE_SMILES_NAMES = ("mol", "molecule", "structure", "drug")
_ID_NAMES = ("id", "molid", "moleculeid", "compoundid", "cid", "identifier")
_TITLE_NAMES = ("name", "moleculename", "compoundname", "compound", "title")


def read(path: Path, reading: Reading) -> Graphs:
    return from_smiles_table(parse_table(read_text(path), str(path), smiles_rank(reading)), reading)


def smiles_rank(reading: Reading) -> Callable[[str], int | None]:
    usual = (*SMILES_NAMES, *_LOOSE_SMILES_NAMES)
    exact = rank_among(usual, reading.flags.get("smiles_column"))
    return lambda key: len(usual) + 1 if exact(key) is None and "smiles" in key else exact(key)


def from_smiles_table(table: Table, reading: Reading) -> Graphs:
    similar = [key for key in map(name_key, table.names) if "smiles" in key]
    usual = (*SMILES_NAMES, *similar, *_LOOSE_SMILES_NAMES)
    column = table.take(usual, reading.flags.get("smiles_column"), "--smiles-column")
    if column is None:
        raise table.missing(
            "holds SMILES",
            "Name it with --smiles-column; a table of nodes needs --edge-table, and a list with "
            "no header the ending .smi.",
        )
    table.check_not_empty()
    return from_records(table, table.columns[column], reading)


def from_records(
    table: Table, texts: list[str], reading: Reading, *, molblocks: bool = False
) -> Graphs:
    """Parse a molecule for each row of the table, which gives its id, label and split."""
    from sdcli.data.molecules import Recipe, parse_molecules

    flags = reading.flags
    # Named columns are claimed first, so that no usual name takes one of them.
    labels = label_column(table, reading) if "label_column" in flags else None
    split = split_column(table, reading)
    ending_in_id = [name_key(it) for it in table.names if re.search(r"(?i)[ _.-]id$", it)]
    ids = table.take(
        (*_ID_NAMES, *ending_in_id, *_TITLE_NAMES),
        flags.get("id_column"),
        "--id-column" if "id_column" in flags else "",
    )
    if labels is None:
        labels = label_column(table, reading)

    by_scaffold = flags.get("split_by") == "scaffold"
    chemistry = chemistry_for(reading, Chemistry())
    recipe = Recipe(chemistry, flags.get("truth_smarts"), by_scaffold, molblocks, molblocks)
    parsed = parse_molecules([(text, None) for text in texts], recipe, reading.threads)
    for row, reason in (parsed.failures | table.faults).items():
        reading.reject(row, table.place(row), reason)

    graphs = replace(
        parsed.graphs,
        line=np.array(table.lines, np.int64),
        names=None if ids is None else Texts.of(table.columns[ids]),
    )
    if split is not None:
        graphs = replace(graphs, part=parts_from_cells(table.columns[split], table.place, reading))
    elif by_scaffold:
        graphs = replace(graphs, part=parts_from_scaffolds(parsed.scaffolds, reading.source))
    if labels is None:
        return graphs
    where = f"the column {quoted(table.names[labels])}"
    y, class_names = encode_labels(table.numeric_spelling(labels), reading, where)
    return replace(graphs, y=y, class_names=class_names)
