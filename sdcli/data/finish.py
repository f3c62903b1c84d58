"""What every format gets after its reader: rows left out, defaults, and the last checks."""

from dataclasses import replace

import numpy as np

from sdcli.data import limits
from sdcli.data.assembly import constant, one_way_edges, with_reverse_edges
from sdcli.data.reading import NO_LABEL, Reading, quoted
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.graphs import Array, Graphs


def finish(graphs: Graphs, reading: Reading) -> Graphs:
    flags, source = reading.flags, reading.source
    if not len(graphs):
        raise InputError(f"{source}: it holds no graph. Check the data.")
    limits.check_limit(source, "nodes", graphs.node_count, limits.NODES, "Split the data.")
    if flags.get("split_by") == "column" and graphs.part is None:
        raise InputError(f"{source}: it has no split column. Leave out --split-by column.")

    def reject(marked: Array, reason: str) -> None:
        for row in np.flatnonzero(marked).tolist():
            graph_id = int(graphs.graph_id[row])
            place = f"graph {graph_id}" if graphs.line is None else f"line {graphs.line[row]}"
            if reason == NO_LABEL and reading.label_place is not None:
                place = reading.label_place(row)
            reading.reject(graph_id, place, reason)

    reject(np.diff(graphs.node_ptr) == 0, "the graph has no node")
    if (reading.need_labels or "skip_unlabelled" in flags) and len(reading.rejected) < len(graphs):
        if graphs.y is None:
            advice = "Leave out --ignore-labels." if "ignore_labels" in flags else None
            raise InputError(f"{source}: it has no labels. {advice or reading.label_advice}")
        reject(graphs.y < 0, NO_LABEL)
    reading.report(len(graphs))
    if any(it.reason == NO_LABEL for it in reading.skipped):
        flags["skip_unlabelled"] = True
    if reading.rejected:
        graphs = graphs.take(np.flatnonzero(~np.isin(graphs.graph_id, list(reading.rejected))))

    if reading.need_labels and reading.like is None:
        _check_classes(graphs, source)
    if not graphs.nodes.layout.width:
        graphs = replace(graphs, nodes=constant(graphs.node_count))
    return with_reverse_edges(graphs) if "undirected" in flags else graphs


def warn_if_one_way(graphs: Graphs, source: str) -> None:
    """For formats that cannot say whether their edges are directed."""
    proper = np.count_nonzero(graphs.edge_index[0] != graphs.edge_index[1])
    if proper and np.count_nonzero(one_way_edges(graphs)) == proper:
        warn(
            f"{source}: no edge has its reverse, so the graphs are read as directed. "
            "If the file lists each undirected edge once, give --undirected."
        )


def _check_classes(graphs: Graphs, source: str) -> None:
    if graphs.y is not None and graphs.y.min() == graphs.y.max():
        raise InputError(
            f"{source}: every label is {quoted(graphs.class_names[graphs.y[0]])}. "
            "Training needs at least two classes."
        )
