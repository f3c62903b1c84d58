"""Lists of nodes and edges, in any order, become graphs laid end to end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sdcli.data import limits
from sdcli.data.labels import natural_order
from sdcli.graphs import Array, Features, Graphs, Layout, Texts, owners, pointers

TRUTH_NAMES = ("truth", "trueedge", "groundtruth", "edgemask", "edgegt", "gt")


def assemble(
    count: int,
    owner: Array,
    ends: Array,
    nodes: Features,
    edges: Features,
    truth: Array | None = None,
    node_names: Texts | None = None,
) -> Graphs:
    """`owner` is each node's graph, and `ends`, 2 × E, holds places among all nodes.

    Within a graph, nodes and edges keep their order. A node or an edge at -1 is left out.
    """
    node_order = _by_graph(owner)
    node_ptr = pointers(np.bincount(owner[node_order], minlength=count))
    local = np.zeros(len(owner), np.int32)
    local[node_order] = np.arange(len(node_order)) - node_ptr[owner[node_order]]
    edge_owner = np.append(owner, -1)[np.where(ends[1] < 0, -1, ends[0])]
    edge_order = _by_graph(edge_owner)
    return Graphs(
        node_ptr=node_ptr,
        edge_ptr=pointers(np.bincount(edge_owner[edge_order], minlength=count)),
        edge_index=local[ends[:, edge_order]],
        nodes=nodes.take(node_order),
        edges=edges.take(edge_order),
        graph_id=np.arange(count, dtype=np.int64),
        row_count=count,
        truth=None if truth is None else truth[edge_order].astype(np.uint8),
        node_names=None if node_names is None else node_names.take(node_order),
    )


def _by_graph(owner: Array) -> Array:
    return np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]


def categories(cells: Sequence[str], source: str, what: str) -> tuple[tuple[str, ...], Array]:
    """The vocabulary, in natural order, and each cell's place in it."""
    distinct = set(cells)
    remedy = f"If they are names, choose the features with --{what}-columns."
    limits.check_limit(source, f"{what} categories", len(distinct), limits.FEATURES, remedy)
    vocabulary = tuple(sorted(distinct, key=lambda it: (natural_order(it), it)))
    places = {symbol: place for place, symbol in enumerate(vocabulary)}
    return vocabulary, np.fromiter(map(places.__getitem__, cells), np.int16, len(cells))


def numbered(values: Array | None) -> Features:
    """A matrix whose columns have no names."""
    if values is None or not values.shape[1]:
        return Features()
    return Features(Layout(columns=tuple(f"x{n}" for n in range(values.shape[1]))), None, values)


def constant(rows: int) -> Features:
    """For graphs with no node features."""
    return Features(Layout(columns=("constant",)), values=np.ones((rows, 1), np.float32))


def as_float32(values: Array) -> Array:
    """Numbers past its range become infinite, for the caller's check to find."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32, copy=False)


def one_way_edges(graphs: Graphs) -> Array:
    """Marks the edges whose reverse is not listed. A self-loop is its own reverse."""
    source, target = graphs.global_edge_index()
    size = graphs.node_count
    keys = np.sort(source * size + target)
    wanted = target * size + source
    return keys[np.searchsorted(keys, wanted).clip(max=len(keys) - 1)] != wanted


def with_reverse_edges(graphs: Graphs, among: Array | None = None) -> Graphs:
    """Add each missing reverse after its graph's own edges, in the graphs marked by `among`."""
    owner, missing = owners(graphs.edge_ptr), one_way_edges(graphs)
    added = np.flatnonzero(missing if among is None else missing & among[owner])
    copied = np.concatenate([np.arange(graphs.edge_count), added])
    order = np.argsort(owner[copied], kind="stable")
    ends = np.concatenate([graphs.edge_index, graphs.edge_index[::-1, added]], axis=1)
    return replace(
        graphs,
        edge_ptr=pointers(np.bincount(owner[copied], minlength=len(graphs))),
        edge_index=ends[:, order],
        edges=graphs.edges.take(copied[order]),
        truth=None if graphs.truth is None else graphs.truth[copied[order]],
    )
