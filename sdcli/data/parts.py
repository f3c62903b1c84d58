"""Splits that the data decides: by a column, or by molecular scaffold."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from sdcli.data.hashing import scramble
from sdcli.data.reading import Reading, quoted
from sdcli.data.tables import Table, name_key
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.graphs import PARTS, Array

SPLIT_NAMES = ("split", "set", "subset", "partition", "fold")
_TRAIN, _VALID, _TEST = range(3)
_SPELLINGS = {
    **dict.fromkeys(("train", "training"), _TRAIN),
    **dict.fromkeys(("valid", "val", "validation", "validate", "dev"), _VALID),
    **dict.fromkeys(("test", "testing"), _TEST),
}


def splits_by_column(reading: Reading) -> bool:
    return "split_column" in reading.flags or reading.flags.get("split_by") == "column"


def set_split_aside(table: Table) -> None:
    """A column of train and test is neither a feature nor a label, even when it is not used."""
    column = table.find(SPLIT_NAMES)
    if column is not None and any(name_key(it) in _SPELLINGS for it in table.columns[column][:10]):
        table.take(SPLIT_NAMES)


def split_column(table: Table, reading: Reading) -> int | None:
    """Claim the split's column, and return it if the flags ask for that split."""
    if not splits_by_column(reading):
        set_split_aside(table)
        return None
    column = table.take(SPLIT_NAMES, reading.flags.get("split_column"), "--split-column")
    if column is None:
        raise table.missing("holds the split", "Name it with --split-column.")
    return column


def parts_from_cells(cells: Sequence[str], place: Callable[[int], str], reading: Reading) -> Array:
    codes = {cell: _SPELLINGS.get(name_key(cell), -1) for cell in set(cells)}
    part = np.array([codes[cell] for cell in cells], np.int64)
    for row in np.flatnonzero(part < 0).tolist():
        reading.reject(row, place(row), f"split {quoted(cells[row])} is not train, valid or test")
    training = np.flatnonzero(part == _TRAIN)
    if len(training) > 1 and not (part == _VALID).any():
        held_out = training[np.argsort(scramble(training + 1))[: max(1, len(training) // 9)]]
        part[held_out] = _VALID
        warn(
            f"{reading.source}: no row is marked valid, so {len(held_out):,} of the "
            f"{len(training):,} training rows serve for validation."
        )
    return np.maximum(part, _TRAIN)


def parts_from_scaffolds(scaffolds: Sequence[str | None], source: str) -> Array:
    """Whole scaffolds, commonest first, fill 80% for training, 10% for validation, then test."""
    groups = defaultdict(list)
    for row, scaffold in enumerate(scaffolds):
        if scaffold is not None:
            groups[scaffold].append(row)
    total = sum(map(len, groups.values()))
    part, sizes = np.zeros(len(scaffolds), np.int64), [0, 0, 0]
    for done, rows in enumerate(sorted(groups.values(), key=len, reverse=True)):
        can_spare = len(groups) - done > sizes.count(0)
        if not done or (can_spare and sizes[_TRAIN] + len(rows) <= 0.8 * total):
            chosen = _TRAIN
        else:
            chosen = _VALID if sizes[_VALID] <= sizes[_TEST] else _TEST
        part[rows] = chosen
        sizes[chosen] += len(rows)
    if total and 0 in sizes:
        raise InputError(
            f"{source}: {len(groups)} scaffolds leave the {PARTS[sizes.index(0)]} split empty. "
            "Use --split-by random."
        )
    return part
