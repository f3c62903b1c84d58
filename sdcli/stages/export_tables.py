"""The columns of an exported table, with a row for each edge, bond, node or graph."""

from dataclasses import dataclass

import numpy as np

from sdcli.calibration import log_probabilities
from sdcli.feedback import progress
from sdcli.files.masks import Masks
from sdcli.graphs import Array, Graphs, owners, pointers, segment_sums
from sdcli.metrics import predicted_classes
from sdcli.stages.export_csv import Column, Lookup

_SCORES = ("first", "second", "score", "spread")

Columns = dict[str, Column]


@dataclass(frozen=True)
class Items:
    """Edges, bonds or nodes, graph after graph."""

    graph: Array
    """Each one's position in the mask file."""
    nodes: dict[str, Array]
    """`source` and `target`, or `node`."""
    values: dict[str, Array]

    def take(self, rows: Array) -> "Items":
        nodes = {name: it[rows] for name, it in self.nodes.items()}
        return Items(self.graph[rows], nodes, {name: it[rows] for name, it in self.values.items()})

    def best(self, top_k: int | None, threshold: float | None) -> "Items":
        """With `top_k`, each graph's come highest first, and a tie goes to the earlier."""
        items = self
        if threshold is not None:
            items = items.take(np.flatnonzero(items.values["score"] >= np.float32(threshold)))
        if top_k is None:
            return items
        order = np.lexsort((-items.values["score"], items.graph))
        rank = np.arange(len(order)) - np.searchsorted(items.graph, items.graph)
        return items.take(order[rank < min(top_k, len(order))])


def edges_of(masks: Masks) -> Items:
    values = {
        it: getattr(masks, it) for it in (*_SCORES, "truth") if getattr(masks, it) is not None
    }
    source, target = masks.edge_index
    return Items(owners(masks.edge_ptr), {"source": source, "target": target}, values)


def bonds_of(masks: Masks) -> Items:
    """All edges between two nodes become one, as it is first listed, with their mean scores."""
    edges = edges_of(masks)
    low, high = np.sort(masks.edge_index, axis=0)
    order = np.lexsort((high, low, edges.graph))
    keys = np.stack([edges.graph, low, high])[:, order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1).any(0))
    ptr = np.append(starts, len(order))
    firsts = edges.take(order[starts])
    means = {name: segment_sums(it[order], ptr) / np.diff(ptr) for name, it in edges.values.items()}
    values = {name: it.astype(np.float32) for name, it in means.items()}
    if "truth" in values:
        values["truth"] = (values["truth"] > 0).astype(np.uint8)
    return Items(firsts.graph, firsts.nodes, values).take(np.argsort(order[starts]))


def nodes_of(masks: Masks, graphs: Graphs | None) -> Items:
    """A node has the highest value among its edges, and no score if it has none."""
    edges = edges_of(masks)
    owner, ends = np.tile(edges.graph, 2), masks.edge_index.reshape(-1)
    if graphs is None:
        keys, place = np.unique((owner << 32) + ends, return_inverse=True)
        graph, node = keys >> 32, keys & 0xFFFFFFFF
    else:
        graph, place = owners(graphs.node_ptr), graphs.node_ptr[owner] + ends
        node = np.arange(len(graph)) - graphs.node_ptr[graph]
    values = {}
    for name, it in edges.values.items():
        values[name] = np.full(len(graph), 0 if name == "truth" else np.nan, it.dtype)
        np.fmax.at(values[name], place, np.tile(it, 2))
    return Items(graph, {"node": node}, values)


def item_columns(items: Items, masks: Masks, graphs: Graphs | None) -> Columns:
    columns = {name: it[items.graph] for name, it in _identity(masks, graphs).items()}
    columns |= items.nodes
    if graphs is not None:
        places = {name: graphs.node_ptr[items.graph] + it for name, it in items.nodes.items()}
        if graphs.node_names is not None:
            ids = Lookup.of(graphs.node_names, np.arange(graphs.node_count))
            columns |= {f"{name}_id": ids[it] for name, it in places.items()}
        if graphs.nodes.codes is not None:
            symbols = Lookup.of(graphs.nodes.layout.vocabulary, graphs.nodes.codes)
            columns |= {f"{name}_symbol": symbols[it] for name, it in places.items()}
    columns |= items.values
    return columns | {name: it[items.graph] for name, it in _outcome(masks).items()}


def graph_columns(
    masks: Masks, graphs: Graphs | None, top_k: int | None, threshold: float | None
) -> Columns:
    every, sizes = np.arange(len(masks)), np.diff(masks.edge_ptr)
    columns = _identity(masks, graphs)
    if graphs is not None:
        if graphs.smiles is not None:
            columns["smiles"] = Lookup.of(graphs.smiles, every)
        columns["nodes"] = np.diff(graphs.node_ptr)
    columns["edges"] = sizes
    for name in _SCORES:
        if (scores := getattr(masks, name)) is not None:
            total = segment_sums(scores, masks.edge_ptr)
            columns[f"mean_{name}"] = total / np.where(sizes, sizes, np.nan)
    columns |= _outcome(masks)
    if masks.logits is not None:
        each = zip(_class_names(masks), np.exp(log_probabilities(masks.logits)).T, strict=False)
        columns |= {f"probability_{name}": it for name, it in each}
    if masks.trained is not None:
        columns["trained"] = masks.trained
    return columns | _fragments(_explaining(masks, top_k, threshold), len(masks), graphs)


def _explaining(masks: Masks, top_k: int | None, threshold: float | None) -> Items:
    """By default, bonds in the upper half of their graph's range, which no scaling changes."""
    bonds = bonds_of(masks)
    if top_k is not None or threshold is not None:
        return bonds.best(top_k, threshold)
    score = bonds.values["score"]
    lowest, highest = np.ones(len(masks), np.float32), np.zeros(len(masks), np.float32)
    np.minimum.at(lowest, bonds.graph, score)
    np.maximum.at(highest, bonds.graph, score)
    return bonds.take(
        np.flatnonzero((score >= ((lowest + highest) / 2)[bonds.graph]) & (score > 0))
    )


def _fragments(bonds: Items, count: int, graphs: Graphs | None) -> Columns:
    ptr = pointers(np.bincount(bonds.graph, minlength=count))
    ends = np.split(np.stack(list(bonds.nodes.values())), ptr[1:-1], axis=1)[:count]
    nodes = (" ".join(map(str, sorted(set(it.ravel().tolist())))) for it in ends)
    columns: Columns = {"fragment_nodes": Lookup.of(nodes, np.arange(count))}
    if graphs is None or graphs.smiles is None or graphs.chemistry is None:
        return columns
    from sdcli.data import chem

    fragments = []
    with progress("Writing fragments", count) as advance:
        for position, pairs in enumerate(ends):
            mol = chem.molecule_of(graphs, position)
            fragments.append("" if mol is None else chem.fragment_of(mol, pairs))
            advance()
    return columns | {"fragment": Lookup.of(fragments, np.arange(count))}


def _identity(masks: Masks, graphs: Graphs | None) -> Columns:
    columns: Columns = {"graph_id": masks.graph_id}
    if graphs is not None and graphs.names is not None:
        columns["id"] = Lookup.of(graphs.names, np.arange(len(masks)))
    if graphs is not None and graphs.line is not None:
        columns["line"] = graphs.line
    return columns


def _outcome(masks: Masks) -> Columns:
    names = _class_names(masks)
    columns: Columns = {}
    if masks.y is not None:
        columns["label"] = Lookup.of(names, masks.y) if (masks.y < len(names)).all() else masks.y
    if masks.logits is not None:
        columns["prediction"] = Lookup.of(names, predicted_classes(masks.logits))
        columns["probability"] = np.exp(log_probabilities(masks.logits)).max(1)
    return columns


def _class_names(masks: Masks) -> list[str]:
    """A model of the user's own may have more outputs than the data has names."""
    names = list(masks.header.class_names)
    count = len(names) if masks.logits is None else max(masks.logits.shape[1], 2)
    return names if len(names) == count else list(map(str, range(count)))
