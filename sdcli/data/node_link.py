"""Node-link JSON, as NetworkX writes it: one graph, a list, {"graphs": [...]} or one a line."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sdcli.data import limits
from sdcli.data.assembly import with_reverse_edges
from sdcli.data.graph_tables import from_tables
from sdcli.data.reading import Reading
from sdcli.data.tables import Table
from sdcli.data.text import read_text
from sdcli.errors import InputError
from sdcli.graphs import Graphs, Texts

_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_SPACE = re.compile(r"\s*")
_STRUCTURE = ("nodes", "links", "edges", "graph", "directed", "multigraph")
_JOIN = "(graph number)"
_BLOCK = 1 << 22

Record = dict[str, str]


class _Rows:
    """Objects gathered into a table. Each knows its graph, and its number there."""

    def __init__(self, source: str, noun: str, graph_place: Callable[[int], str]) -> None:
        self.source, self.noun, self.graph_place = source, noun, graph_place
        self.records: list[Record] = []
        self.graphs: list[int] = []
        self.numbers: list[int] = []

    def add(self, graph: int, records: list[Record]) -> None:
        self.records += records
        self.graphs += [graph] * len(records)
        self.numbers += range(len(records))

    def place(self, row: int) -> str:
        item = f", {self.noun} {self.numbers[row]}" if self.noun else ""
        return self.graph_place(self.graphs[row]) + item

    def table(self, *first: str) -> Table:
        names = list(
            dict.fromkeys([*first, *sorted({k for it in self.records for k in it}, key=_key_order)])
        )
        limits.check_limit(self.source, "attributes", len(names), limits.FEATURES, "Remove some.")
        columns = [[it.get(name, "") for it in self.records] for name in names]
        return Table(
            self.source,
            [_JOIN, *names],
            [list(map(str, self.graphs)), *columns],
            [0] * len(self.records),
            self.place,
        )


def _key_order(name: str) -> tuple[str, int]:
    """An object's keys have no order, so they are sorted; a list's items keep theirs."""
    stem, _, index = name.removesuffix("]").rpartition("[")
    return (stem, int(index)) if stem and index.isdecimal() else (name, -1)


def read(path: Path, reading: Reading) -> Graphs:
    documents = list(_documents(read_text(path), path))
    if not documents:
        raise InputError(f"{path}: the file is empty. Check the path.")
    items = [graph for _, document in documents for graph in _graphs_in(document)]
    if not any(isinstance(it, dict) and "nodes" in it for it in items):
        raise InputError(
            f"{path}: no graph in it has 'nodes'. Write it with networkx.node_link_data."
        )
    lines = [line for line, _ in documents] if len(documents) == len(items) > 1 else None

    def place(graph: int) -> str:
        return f"graph {graph}" if lines is None else f"line {lines[graph]}"

    nodes, edges, graphs = (_Rows(str(path), noun, place) for noun in ("node", "edge", ""))
    undirected = np.zeros(len(items), bool)
    for graph, item in enumerate(items):
        try:
            node_records, edge_records, attributes = _records(item)
            undirected[graph] = item.get("directed") is not True
        except ValueError as error:
            reading.reject(graph, place(graph), str(error))
            node_records, edge_records, attributes = [], [], {}
        nodes.add(graph, node_records)
        edges.add(graph, edge_records)
        graphs.add(graph, [attributes])

    # The tables are joined by place, so the user's own graph ids may be absent or repeat.
    graph_table = graphs.table()
    named = reading.flags.get("id_column")
    ids = graph_table.take(("id", "graphid", "name"), named, "--id-column")
    tables = nodes.table("id"), edges.table("source", "target"), graph_table
    result = from_tables(*tables, reading, _JOIN)
    return replace(
        with_reverse_edges(result, undirected),
        names=None if ids is None else Texts.of(graph_table.columns[ids]),
        line=None if lines is None else np.array(lines, np.int64),
    )


def _documents(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    _check_depth(text, path)
    decoder, start, end, line = json.JSONDecoder(), 0, 0, 1
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend the file."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: a value is too large. Mend it.") from error
        yield line, document


def _check_depth(text: str, path: Path) -> None:
    bare = np.frombuffer(_STRING.sub("", text).encode(), np.uint8)
    step = np.zeros(256, np.int8)
    step[list(b"[{")], step[list(b"]}")] = 1, -1
    depth = 0
    for start in range(0, len(bare), _BLOCK):
        depths = depth + np.cumsum(step[bare[start : start + _BLOCK]], dtype=np.int32)
        limits.check_limit(
            path, "levels of nesting", depths.max(), limits.JSON_DEPTH, "Flatten it."
        )
        depth = depths[-1]


def _graphs_in(document: Any) -> list[Any]:
    if isinstance(document, dict) and "nodes" not in document:
        document = document.get("graphs", document)
    return document if isinstance(document, list) else [document]


def _records(item: Any) -> tuple[list[Record], list[Record], Record]:
    if not isinstance(item, dict):
        raise ValueError("a graph must be an object")
    nodes, edges = item.get("nodes"), item.get("links", item.get("edges"))
    if not isinstance(nodes, list) or not isinstance(edges, list):
        raise ValueError("a graph needs the lists 'nodes' and 'edges' (or 'links')")
    nodes = [it if isinstance(it, dict) else {"id": it} for it in nodes]
    edges = [
        {"source": it[0], "target": it[1]} if isinstance(it, list) and len(it) == 2 else it
        for it in edges
    ]
    if not all(isinstance(it, dict) for it in edges):
        raise ValueError("an edge must be an object with 'source' and 'target'")
    attributes = {key: value for key, value in item.items() if key not in _STRUCTURE}
    if isinstance(item.get("graph"), dict):
        attributes |= item["graph"]
    return (
        [_flat({"id": number} | node, ("id",)) for number, node in enumerate(nodes)],
        [_flat(edge, ("source", "target"), "key") for edge in edges],
        {key: _cell(_only(value)) for key, value in attributes.items()},
    )


def _flat(attributes: dict[str, Any], ids: tuple[str, ...], unused: str = "") -> Record:
    """A list of features becomes a column for each item."""
    record: Record = {}
    for key, value in attributes.items():
        if isinstance(value, list) and key not in ids:
            record |= {f"{key}[{index}]": _cell(it) for index, it in enumerate(value)}
        elif key != unused:
            record[key] = _cell(value)
    return record


def _only(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()
