"""Two passes that were computed elsewhere, as a CSV or as arrays, with a row for each edge."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sdcli.data.labels import label_key, number_in
from sdcli.data.reading import listed, quoted
from sdcli.data.tables import parse_table, rank_among
from sdcli.data.text import read_text
from sdcli.errors import InputError, check_choice
from sdcli.graphs import Array
from sdcli.places import StrPath

PassesSource = StrPath | Mapping[str, Any] | Sequence[Any]
"""A CSV, its columns by name (a dict or a data frame), or the pair `(first, second)`."""

_NAMES = {
    "first": ("first", "firstpass"),
    "second": ("second", "secondpass"),
    "graph": ("graphid", "graph"),
    "source": ("source", "src"),
    "target": ("target", "dst"),
    "truth": ("truth", "trueedge", "groundtruth"),
}
_TRUTH_WORDS = {"": "0", "no": "0", "yes": "1"}
_LAST_NODE, _LAST_GRAPH, _SHOWN = 2**31 - 1, 2**53 - 1, 3


@dataclass(frozen=True)
class GivenPasses:
    source: str
    """Names the input in messages."""
    path: Path | None
    place: Callable[[int], str]
    """Names a row in messages."""
    first: Array
    second: Array
    graph: Array | None
    """Each row's graph: int64 where all are whole numbers from 0, else the ids as text."""
    ends: Array | None
    """int32, 2 × rows."""
    truth: Array | None


def read_passes(given: PassesSource) -> GivenPasses:
    if isinstance(given, str | os.PathLike):
        return _from_file(Path(os.path.expanduser(given)))  # noqa: PTH111
    columns = {name: _column(name, values) for name, values in _by_name(given).items()}
    if len(lengths := {len(it) for it in columns.values()}) > 1 or lengths == {0}:
        found = ", ".join(f"{name} has {len(it):,}" for name, it in columns.items())
        raise InputError(f"passes: each array needs a value for each edge, but {found}.")
    return _checked("passes", None, "row {}".format, columns, {})


def _by_name(given: Any) -> dict[str, Any]:
    if not hasattr(given, "keys"):
        if not hasattr(given, "__len__") or len(given) != 2:
            raise InputError("passes: give a CSV, (first, second), or a dict of arrays by name.")
        return {"first": given[0], "second": given[1]}
    columns = {str(name): given[name] for name in given.keys()}  # noqa: SIM118
    # A data frame has other columns too; in a dict, another name is a slip.
    for name in columns if isinstance(given, dict) else ():
        check_choice("array of passes", name, _NAMES)
    if any(columns.get(name) is None for name in ("first", "second")):
        raise InputError(f"passes: it needs first and second, but has {listed(list(columns))}.")
    return {name: columns[name] for name in _NAMES if columns.get(name) is not None}


def _column(name: str, values: Any) -> Array:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"passes: {name} is ragged. Join the graphs' edges into one.") from error
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"passes: {name} has shape {list(array.shape)}, not [E] or [E, 1].")
    array = array.reshape(-1)
    return array if array.dtype.kind in "biuf" else array.astype(str).astype(object)


def _from_file(path: Path) -> GivenPasses:
    table = parse_table(read_text(path), str(path), rank_among(_NAMES["first"]))
    columns = {}
    for name, usual in _NAMES.items():
        column = table.find(usual)
        if column is None:
            if name in ("first", "second"):
                raise table.missing(quoted(name), "Call the two passes first and second.")
            continue
        twins = next(found for key in usual if (found := table.matching(key)))
        if any(table.columns[it] != table.columns[column] for it in twins):
            raise InputError(f"{path}: two columns are named {name} and differ. Rename one.")
        cells = table.columns[column] if name == "graph" else table.numeric_spelling(column)
        columns[name] = np.array(cells, object)
    table.check_not_empty()
    return _checked(str(path), path, table.place, columns, dict(table.faults))


def _checked(
    source: str,
    path: Path | None,
    place: Callable[[int], str],
    columns: dict[str, Array],
    faults: dict[int, str],
) -> GivenPasses:
    if ("source" in columns) != ("target" in columns):
        raise InputError(f"{source}: it has only one of source and target. Give both or neither.")
    bad = np.zeros(len(columns["first"]), bool)
    bad[list(faults)] = True

    def reject(rows: Array, name: str, wanted: str) -> None:
        bad[rows] = True
        for row in np.flatnonzero(rows)[:_SHOWN].tolist():
            faults.setdefault(row, f"{name} is {quoted(str(columns[name][row]))}, not {wanted}")

    def numbers(name: str, highest: int, whole: bool, wanted: str) -> Array:
        values = _numbers(columns[name], _TRUTH_WORDS if name == "truth" else None)
        reject(~_within(values, highest, whole), name, wanted)
        return values

    first, second = (numbers(it, 1, False, "a score from 0 to 1") for it in ("first", "second"))
    ends = truth = graph = None
    if "source" in columns:
        ends = [numbers(it, _LAST_NODE, True, "a node's number") for it in ("source", "target")]
    if "truth" in columns:
        truth = numbers("truth", 1, True, "0 or 1")
    if "graph" in columns:
        graph = _numbers(columns["graph"])
        if _within(graph, _LAST_GRAPH, True).all():
            graph = graph.astype(np.int64)
        else:
            graph = columns["graph"].astype(str)
            reject(np.isin(graph, ("", "nan", "None")), "graph", "a graph's number or id")
    if count := int(bad.sum()):
        shown = "; ".join(f"{place(row)}: {faults[row]}" for row in sorted(faults)[:_SHOWN])
        more = f"; and {count - _SHOWN:,} more" if count > _SHOWN else ""
        raise InputError(
            f"{source}: {count:,} of {len(bad):,} rows cannot be used: {shown}{more}. Mend them."
        )
    return GivenPasses(
        source=source,
        path=path,
        place=place,
        first=first.astype(np.float32),
        second=second.astype(np.float32),
        graph=graph,
        ends=None if ends is None else np.stack(ends).astype(np.int32),
        truth=None if truth is None else truth.astype(np.uint8),
    )


def _numbers(cells: Array, words: Mapping[str, str] | None = None) -> Array:
    """float64, with NaN for what is no number."""
    if cells.dtype != object:
        return cells.astype(np.float64)
    spelled = {it: it if words is None else label_key(it) for it in set(cells)}
    parsed = {it: number_in((words or {}).get(text, text)) for it, text in spelled.items()}
    return np.array([parsed[cell] for cell in cells], np.float64)


def _within(values: Array, highest: int, whole: bool) -> Array:
    fits = (values >= 0) & (values <= highest)
    return fits & (values == values.round()) if whole else fits
