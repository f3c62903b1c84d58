"""Result rows, one for each run and variant, and the CSV file that holds them."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from math import isfinite
from pathlib import Path

import msgspec

from sdcli.errors import InputError
from sdcli.files.outputs import atomic_write, number_part
from sdcli.places import StrPath

CELL = ("data", "backbone", "method", "settings", "split")
VARIANT = ("variant", "rule", "eta", "options")
# A spreadsheet would run these as formulas. The apostrophe is here so that escaping can be undone.
_NEEDS_ESCAPE = re.compile(r"['=+\-@\t\r]")


@dataclass(frozen=True, kw_only=True)
class SweepRow:
    """Metrics are fractions, and None where they are undefined or were not asked for."""

    data: str
    backbone: str
    method: str
    settings: str = ""
    """Those that differ from the data's preset: `beta=0.001 epochs=20`."""
    split: str = "test"
    variant: str = "raw"
    rule: str = ""
    eta: str = ""
    """As the study asked for it: a number, or `selected`."""
    options: str = ""
    seed: str
    """An ensemble has its members': `0+1+2+3+4`."""
    beta: float | None = None
    eta_used: float | None = None
    auc: float | None = None
    graph_auc: float | None = None
    acc: float | None = None
    spa: float | None = None
    fid_minus: float | None = None
    fid_plus: float | None = None
    esc: float | None = None
    class_auc: float | None = None
    balanced_acc: float | None = None
    pearson_all: float | None = None
    spearman_all: float | None = None
    kendall_all: float | None = None
    pearson_true: float | None = None
    spearman_true: float | None = None
    kendall_true: float | None = None
    pearson_other: float | None = None
    spearman_other: float | None = None
    kendall_other: float | None = None
    model: str
    """The trained model that the variant starts from; an ensemble's, with spaces between."""

    def cells(self, *columns: str) -> tuple[str, ...]:
        return tuple(getattr(self, column) for column in columns)


COLUMNS = tuple(it.name for it in fields(SweepRow))
MEASURES = COLUMNS[COLUMNS.index("auc") : COLUMNS.index("model")]
CORRELATIONS = MEASURES[MEASURES.index("pearson_all") :]
_NUMBERS = ("beta", "eta_used", *MEASURES)


def pairs_text(values: Mapping[str, object]) -> str:
    return " ".join(
        f"{key}={number_part(value) if isinstance(value, float) else value}"
        for key, value in sorted(values.items())
    )


def merge_rows(rows: Iterable[SweepRow]) -> list[SweepRow]:
    """One row for each run and variant: the last, in the place of the first."""
    merged: dict[tuple[str, ...], SweepRow] = {}
    for row in rows:
        key = row.cells(*CELL, *VARIANT, "model")
        earlier = merged.get(key)
        # The same run without its diagnosis adds nothing.
        if earlier is None or row != replace(earlier, **dict.fromkeys(CORRELATIONS)):  # type: ignore[arg-type]
            merged[key] = row
    return list(merged.values())


def write_rows(path: Path, rows: Iterable[SweepRow]) -> None:
    with (
        atomic_write(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows(map(_escaped, row.cells(*COLUMNS)) for row in rows)


def read_rows(path: StrPath) -> list[SweepRow]:
    try:
        with Path(path).open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file)
            needed = (*CELL, *VARIANT, "seed", "model")
            if missing := [it for it in needed if it not in (reader.fieldnames or ())]:
                raise InputError(
                    f"{path}: it has no column {missing[0]!r}. Give the rows that a sweep wrote."
                )
            return [_parsed(f"{path}, line {reader.line_num}", cells) for cells in reader]
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: not a CSV file in UTF-8 ({error}).") from error


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_ESCAPE.match(cell) else cell


def _parsed(place: str, cells: dict[str, str]) -> SweepRow:
    if None in cells or None in cells.values():
        raise InputError(f"{place}: it does not have one cell for each column. Mend or remove it.")
    values = {
        key: _number(place, key, text) if key in _NUMBERS else text.removeprefix("'")
        for key, text in cells.items()
    }
    return msgspec.convert(values, SweepRow)


def _number(place: str, column: str, text: str) -> float | None:
    try:
        if not text or isfinite(float(text)):
            return float(text) if text else None
    except ValueError:
        pass
    raise InputError(f"{place}: {column} is {text!r}. Give a number, or leave it empty.")
