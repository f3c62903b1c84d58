"""A CSV of nodes and a CSV of edges, with perhaps a third of graphs."""

import os
from pathlib import Path

from sdcli.data.formats import table_beside
from sdcli.data.graph_tables import GRAPH_NAMES, NODE_NAMES, SOURCE_NAMES, from_tables
from sdcli.data.reading import DataNotFoundError, Reading
from sdcli.data.tables import Table, parse_table, rank_among
from sdcli.data.text import read_text
from sdcli.errors import InputError
from sdcli.graphs import Graphs


def read(path: Path, reading: Reading) -> Graphs:
    flags = reading.flags
    folder = path if path.is_dir() else path.parent
    node_path = table_beside(path, "nodes") or path
    edge_path = _given(flags.get("edge_table"), folder) or table_beside(path, "edges")
    graph_path = _given(flags.get("graph_table"), folder) or table_beside(path, "graphs")
    if edge_path is None:
        raise InputError(f"{path}: no table of edges goes with it. Give --edge-table.")
    if "edge_table" in flags:
        flags["edge_table"] = _relative(edge_path, folder)
    if graph_path is not None and "graph_table" in flags:
        flags["graph_table"] = _relative(graph_path, folder)

    def table(file: Path, *names: str) -> Table:
        reading.files.append(file)
        rank = rank_among(names, flags.get("id_column"))
        return parse_table(read_text(file), str(file), rank, f"{file.name}, ")

    nodes = table(node_path, *GRAPH_NAMES, *NODE_NAMES)
    nodes.check_not_empty()
    graphs = None if graph_path is None else table(graph_path, *GRAPH_NAMES, "id", "name")
    return from_tables(
        nodes, table(edge_path, *SOURCE_NAMES), graphs, reading, flags.get("id_column")
    )


def _given(name: str | None, folder: Path) -> Path | None:
    if name is None:
        return None
    for path in (Path(name).expanduser(), folder / name):
        if path.is_file():
            return path
    raise DataNotFoundError(f"{name}: no such file. Check --edge-table and --graph-table.")


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # Another drive, on Windows.
        return str(path.resolve())
