"""A 64-bit number for each graph, by which a model knows its training graphs in any file."""

import numpy as np

from sdcli.data.hashing import scramble
from sdcli.graphs import Array, Graphs, segment_sums, spans

_NODES_AT_ONCE = 1 << 14


def fingerprints(graphs: Graphs) -> Array:
    """int64, G. It ignores labels, ids, the order of the graphs and the order of their edges."""
    pieces = [_of_piece(graphs.take(span)) for span in spans(graphs.node_ptr, _NODES_AT_ONCE)]
    return np.concatenate([np.zeros(0, np.uint64), *pieces]).view(np.int64)


def _of_piece(graphs: Graphs) -> Array:
    place = np.arange(graphs.node_count) - np.repeat(graphs.node_ptr[:-1], np.diff(graphs.node_ptr))
    nodes = (~place << 16).astype(np.uint64)
    if graphs.nodes.codes is not None:
        nodes += graphs.nodes.codes.astype(np.uint64)
    if graphs.nodes.values is not None:
        bits = graphs.nodes.values.astype(np.float32).view(np.uint32)
        nodes += bits @ scramble(np.arange(1, bits.shape[1] + 1))
    source, target = graphs.edge_index.astype(np.int64)
    edges = (source + 1) << 32 | target
    return segment_sums(scramble(nodes), graphs.node_ptr, np.uint64) + segment_sums(
        scramble(edges), graphs.edge_ptr, np.uint64
    )
