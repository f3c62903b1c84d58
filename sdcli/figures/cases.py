"""One graph, drawn once for each of its masks (Fig. 4)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sdcli.errors import InputError
from sdcli.figures.drawing import Mark, Skeleton, glows
from sdcli.figures.network import network_skeleton, surroundings
from sdcli.graphs import Array, Graphs

MOST_ATOMS, MOST_NODES, MOST_EDGES = 200, 80, 200


@dataclass(frozen=True)
class Picture:
    skeleton: Skeleton
    panels: dict[str, list[Mark]]
    """Under each panel's title, the marks that show its scores."""
    has_true_edges: bool


@dataclass(frozen=True)
class Case:
    title: str
    facts: list[str]
    smiles: str
    picture: Picture


def picture_of(
    edge_index: Array,
    scores: Mapping[str, Array],
    truth: Array | None,
    interest: Array,
    graph: Graphs | None,
) -> Picture:
    """`graph` is the one graph, if at hand. A large one is cut to its part of most `interest`."""
    shown: Array = np.arange(edge_index.shape[1])
    skeleton = _molecule(graph)
    if skeleton is None:
        skeleton, edge_index, shown = _network(edge_index, interest, graph)
    # Both directions of an edge, and any repeats, are one line with their mean score.
    ends, line = np.unique(np.sort(edge_index, axis=0), axis=1, return_inverse=True)
    line = line.reshape(-1)

    def merged(values: Array) -> Array:
        return np.bincount(line, values[shown]) / np.bincount(line)

    true = np.zeros(ends.shape[1], bool) if truth is None else merged(truth) > 0
    panels = {title: glows(skeleton.points, ends, merged(it), true) for title, it in scores.items()}
    return Picture(skeleton, panels, bool(true.any()))


def _molecule(graph: Graphs | None) -> Skeleton | None:
    if graph is None or graph.chemistry is None or graph.node_count > MOST_ATOMS:
        return None
    try:
        from sdcli.figures.molecule import molecule_skeleton
    except (ImportError, InputError):
        return None
    return molecule_skeleton(graph)


def _network(
    edge_index: Array, interest: Array, graph: Graphs | None
) -> tuple[Skeleton, Array, Array]:
    """The skeleton, its edges between its own nodes, and their places among the graph's edges."""
    edges = edge_index.shape[1]
    shown: Array = np.arange(edges)
    nodes = graph.node_count if graph else int(edge_index.max(initial=0)) + 1
    kept, note = np.arange(min(nodes, MOST_NODES)), ""
    if edges and (nodes > MOST_NODES or edges > 2 * MOST_EDGES):
        shown = surroundings(edge_index, interest, MOST_NODES, MOST_EDGES)
        kept, renumbered = np.unique(edge_index[:, shown], return_inverse=True)
        edge_index = renumbered.reshape(2, -1)
    if len(kept) < nodes or len(shown) < edges:
        note = f"Only a part is drawn: {len(shown):,} of {edges:,} edges."
    skeleton = network_skeleton(len(kept), edge_index, _node_labels(graph, kept))
    return replace(skeleton, note=note), edge_index, shown


def _node_labels(graph: Graphs | None, nodes: Array) -> list[str] | None:
    """Categories, such as elements, where nodes have them; else the user's own node ids."""
    if graph is None:
        return None
    if graph.nodes.codes is not None:
        symbols = (*graph.nodes.layout.vocabulary, "*")
        return [symbols[code] for code in graph.nodes.codes[nodes].tolist()]
    return None if graph.node_names is None else list(graph.node_names.take(nodes))
