"""Graphs from a table of nodes, a table of edges and perhaps a table of graphs."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from sdcli.data.assembly import TRUTH_NAMES, assemble
from sdcli.data.columns import table_features, truth_from
from sdcli.data.graph_columns import GraphColumns
from sdcli.data.labels import encode_labels
from sdcli.data.reading import Reading, quoted
from sdcli.data.tables import Table, name_key
from sdcli.errors import InputError
from sdcli.graphs import Array, Graphs, Texts

GRAPH_NAMES = ("graphid", "graph", "gid", "graphindex", "graphidx", "graphname")
NODE_NAMES = ("nodeid", "node", "id", "nid", "nodeindex", "nodeidx", "name")
SOURCE_NAMES = ("source", "src", "sourceid", "srcid", "from", "node1", "u")
_TARGET_NAMES = ("target", "dst", "targetid", "dstid", "dest", "to", "node2", "v")
_WHOLE = re.compile(r"(\d+)\.0+")


def from_tables(
    nodes: Table, edges: Table, graphs: Table | None, reading: Reading, named_id: str | None
) -> Graphs:
    """`named_id` names the column of graph ids that joins the tables, if its name is unusual."""
    flags = reading.flags
    node_graphs = _ids(nodes, _graph_column(nodes, named_id))
    if node_graphs is None and (graphs is not None or named_id):
        raise nodes.missing("says each node's graph", "Call it graph_id, or give --id-column.")
    node_graphs = node_graphs or ["0"] * len(nodes)
    places = {} if graphs is None else _listed_graphs(graphs, named_id)
    owner = np.array([places.setdefault(it, len(places)) if it else -1 for it in node_graphs])
    owner, count = owner.astype(np.int64), len(places)
    reject_node = partial(reading.reject_row, owner, nodes.place)
    for row in np.flatnonzero(owner < 0).tolist():
        reject_node(row, "no graph id")

    node_ids = _ids(nodes, nodes.take(NODE_NAMES))
    ends, edge_owner = _ends(edges, named_id, node_ids, owner, places, reading, reject_node)
    reject_edge = partial(reading.reject_row, edge_owner, edges.place)
    for table, reject in ((nodes, reject_node), (edges, reject_edge)):
        for row, fault in table.faults.items():
            reject(row, fault)
    marks = edges.take(TRUTH_NAMES, flags.get("truth_column"), "--truth-column")
    truth = None if marks is None else truth_from(edges, marks, reject_edge)

    about = GraphColumns(nodes, graphs, owner, count, reading)
    part, labels = about.part(), about.labels()
    result = assemble(
        count,
        owner,
        ends,
        table_features(nodes, flags.get("node_columns"), "node", reject_node),
        table_features(edges, flags.get("edge_columns"), "edge", reject_edge),
        truth,
        None if node_ids is None else Texts.of(node_ids),
    )
    for graph in np.flatnonzero(np.diff(result.node_ptr) == 0).tolist():
        reading.reject(graph, about.place(graph), "the graph has no node")
    y, class_names = (None, ()) if labels is None else encode_labels(labels, reading, "the label")
    reading.label_place = about.place
    line = np.append(np.array(nodes.lines, np.int64), 0)[about.first_node]
    return replace(
        result, y=y, class_names=class_names, part=part, names=Texts.of(places), line=line
    )


def _graph_column(table: Table, named: str | None, *more: str) -> int | None:
    return table.take((*([name_key(named)] if named else []), *GRAPH_NAMES, *more))


def _ids(table: Table, column: int | None) -> list[str] | None:
    """pandas writes the id 3 as 3.0 once its column has held a gap."""
    if column is None:
        return None
    cells = table.columns[column]
    return [it.partition(".")[0] if it[-1:] == "0" and _WHOLE.fullmatch(it) else it for it in cells]


def _listed_graphs(graphs: Table, named: str | None) -> dict[str, int]:
    ids = _ids(graphs, _graph_column(graphs, named, "id", "name"))
    if ids is None:
        raise graphs.missing("holds the graph's id", "Call it graph_id, or give --id-column.")
    places: dict[str, int] = {}
    for row, name in enumerate(ids):
        if not name or places.setdefault(name, row) != row:
            cause = f"graph {quoted(name)} is listed twice" if name else "no graph id"
            raise InputError(f"{graphs.source}, line {graphs.lines[row]}: {cause}. Mend that row.")
    return places


def _ends(
    edges: Table,
    named_id: str | None,
    node_ids: list[str] | None,
    owner: Array,
    places: dict[str, int],
    reading: Reading,
    reject_node: Callable[[int, str], None],
) -> tuple[Array, Array]:
    """Each edge's two rows of the node table, or -1; and its graph, or -1."""
    sides = [_ids(edges, edges.take(names)) for names in (SOURCE_NAMES, _TARGET_NAMES)]
    if sides[0] is None or sides[1] is None:
        raise edges.missing("pair holds the ends of an edge", "Call them source and target.")
    edge_graphs = _ids(edges, _graph_column(edges, named_id))
    # Without graph ids on the edges, a node's id must be unique in the whole file.
    scopes = owner.tolist() if edge_graphs is not None else [0] * len(owner)
    rows: dict[int, dict[str, int]] = {}
    for row, scope in enumerate(scopes):
        known = rows.setdefault(scope, {})
        name = str(len(known)) if node_ids is None else node_ids[row]
        if name and known.setdefault(name, row) == row:
            continue
        if name and owner[known[name]] != owner[row]:
            raise edges.missing("says each edge's graph", "Node ids repeat, so add graph_id.")
        reject_node(row, f"node {quoted(name)} is listed twice" if name else "no node id")
    rows[-1] = {}
    scopes = [0] * len(edges) if edge_graphs is None else [places.get(g, -1) for g in edge_graphs]
    tables = [rows.get(scope, rows[-1]) for scope in scopes]
    found = [
        [it.get(end, -1) for it, end in zip(tables, side or (), strict=True)] for side in sides
    ]
    ends = np.array(found, np.int64).reshape(2, -1)
    end_owner = np.append(owner, -1)[ends]
    edge_owner = np.array(scopes, np.int64)
    if edge_graphs is None:
        edge_owner = np.where(end_owner[0] >= 0, *end_owner)
    outside = np.flatnonzero((ends < 0).any(0) | (end_owner[0] != end_owner[1]))
    for row in outside.tolist():
        reason = f"the edge from {quoted(sides[0][row])} to {quoted(sides[1][row])}"
        reason += " points outside its graph"
        if edge_graphs is not None and edge_owner[row] < 0:
            reason = f"there is no graph {quoted(edge_graphs[row])}"
        reading.reject_row(edge_owner, edges.place, row, reason)
    ends[:, outside] = -1
    return ends, edge_owner
