"""The spare columns of a node or edge table, as features."""

import re
from collections.abc import Callable

import numpy as np

from sdcli.data import limits
from sdcli.data.assembly import as_float32, categories
from sdcli.data.labels import LABEL_NAMES, MISSING, label_key, number_in
from sdcli.data.reading import listed, quoted
from sdcli.data.tables import Table, name_key
from sdcli.feedback import warn
from sdcli.graphs import Array, Features, Layout

Reject = Callable[[int, str], None]
"""Takes a row and what is wrong with it."""

_ID_NAMES = ("name", "id", "edgeid", "eid")
_LIKE_A_NUMBER = re.compile(r"[\W_]*\d[\d\W_]*")
"""Such as `1,200.5` or `12%`, which are numbers gone wrong rather than categories."""
_CATEGORY_NAMES = (*LABEL_NAMES, "type", "category", "nodelabel", "edgelabel")


def table_features(table: Table, chosen: str | None, what: str, reject: Reject) -> Features:
    """Numeric columns stay numbers; the others together make one category, such as `C|ring`."""
    if chosen is None:
        columns = [it for it in table.spare() if name_key(table.names[it]) not in _ID_NAMES]
    elif chosen == "none":
        columns = []
    else:
        columns = [it for name in chosen.split(",") for it in _named(table, name, what)]
    remedy = f"Choose some with --{what}-columns."
    limits.check_limit(table.source, f"{what} columns", len(columns), limits.FEATURES, remedy)
    numbers: dict[str, Array] = {}
    words: dict[int, list[str]] = {}
    for column in columns:
        name = table.names[column]
        values = _numbers(table, column, reject)
        if values is None:
            words[column] = _words(table, column, reject)
        else:
            numbers[f"{name}.{column + 1}" if name in numbers else name] = values
    vocabulary: tuple[str, ...] = ()
    codes = None
    if len(words) > 1 and chosen is None:
        names = listed([table.names[it] for it in words])
        warn(f"{table.source}: {names} together make each {what}'s category. {remedy}")
    if words:
        cells = list(map("|".join, zip(*words.values(), strict=True)))
        vocabulary, codes = categories(cells, table.source, what)
    matrix = np.stack(list(numbers.values()), axis=1) if numbers else None
    return Features(Layout(vocabulary, tuple(numbers)), codes, matrix)


def _named(table: Table, name: str, what: str) -> list[int]:
    """A name stands for its column, or for all those of a list: `x` for `x[0]`, `x[1]`."""
    items = [n for n, it in enumerate(table.names) if it.startswith(f"{name.strip()}[")]
    return items or [table.named(name, f"--{what}-columns")]


def _words(table: Table, column: int, reject: Reject) -> list[str]:
    cells = table.columns[column]
    for row in [row for row, cell in enumerate(cells) if not cell]:
        reject(row, f"no value for {quoted(table.names[column])}")
    spelling = {it: it if number_in(it) is None else label_key(it) for it in set(cells)}
    return [spelling[cell] for cell in cells]


def _numbers(table: Table, column: int, reject: Reject) -> Array | None:
    """None for a column of categories. One that is mostly numbers must be all numbers."""
    cells = table.numeric_spelling(column)
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        parsed = {cell: number_in(label_key(cell)) for cell in set(cells)}
        numeric = {it for it in parsed if parsed[it] is not None or _LIKE_A_NUMBER.fullmatch(it)}
        words = sum(it not in numeric and it.casefold() not in MISSING for it in cells)
        if words and words >= sum(it in numeric for it in cells):
            return None
        values = np.array([parsed[cell] for cell in cells], np.float64)
    if name_key(table.names[column]) in _CATEGORY_NAMES and (values == values.round()).all():
        return None
    values = as_float32(values)
    for row in np.flatnonzero(~np.isfinite(values)).tolist():
        reject(row, f"{quoted(table.names[column])} is {quoted(cells[row])}, not a finite number")
    return values


def truth_from(table: Table, column: int, reject: Reject) -> Array:
    """An empty cell is no true edge."""
    cells = table.numeric_spelling(column)
    meaning = {"": 0, "0": 0, "no": 0, "1": 1, "yes": 1}
    codes = {cell: meaning.get(label_key(cell), -1) for cell in set(cells)}
    truth = np.array([codes[cell] for cell in cells], np.int8)
    for row in np.flatnonzero(truth < 0).tolist():
        reject(row, f"{quoted(table.names[column])} is {quoted(cells[row])}, not 0 or 1")
    return truth > 0
