"""Write a CSV from whole columns, a block of rows at a time."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from sdcli.feedback import progress
from sdcli.files.outputs import atomic_write
from sdcli.graphs import Array

_BLOCK = 1 << 16
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def text_cell(text: str) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")


@dataclass(frozen=True)
class Lookup:
    """A column whose rows share cells, such as a graph's id on each of its edges."""

    cells: Array
    index: Array
    """A place in `cells` for each row; -1 is an empty cell."""

    @classmethod
    def of(cls, texts: Iterable[str], index: Array) -> Self:
        return cls(np.array([*map(text_cell, texts), b""], object), index)

    def __getitem__(self, rows: Array) -> "Lookup":
        return Lookup(self.cells, self.index[rows])


Column = Array | Lookup
"""In an array of floats, NaN is an empty cell."""


def write_csv(path: Path, columns: Mapping[str, Column], rows: int) -> None:
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        file.write(b",".join(map(text_cell, columns)) + b"\n")
        with progress("Writing", rows) as advance:
            for start in range(0, rows, _BLOCK):
                cells = [_cells(it, slice(start, start + _BLOCK)) for it in columns.values()]
                file.write(b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n")
                advance(len(cells[0]))


def _cells(column: Column, rows: slice) -> list[bytes]:
    if isinstance(column, Lookup):
        return column.cells[column.index[rows]].tolist()
    numbers = _shortest(column[rows]) if column.dtype.kind == "f" else column[rows]
    # The JSON encoder spells numbers several times faster than `str` does.
    return msgspec.json.encode(numbers.tolist())[1:-1].replace(b"null", b"").split(b",")


def _shortest(values: Array) -> Array:
    """Short decimals that read back as the same float32: 0.1 rather than 0.10000000149."""
    values = values.astype(np.float32, copy=False)
    exact = values.astype(np.float64)
    unit = 10.0 ** -np.floor(np.log10(np.where(np.abs(exact) > 0, np.abs(exact), 1)))
    result = exact
    for digits in (9, 8, 7, 6):
        scale = unit * 10.0 ** (digits - 1)
        rounded = np.round(exact * scale) / scale
        result = np.where(rounded.astype(np.float32) == values, rounded, result)
    return result
