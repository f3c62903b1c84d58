"""The built-in dataset, in the style of BA-2motifs.

Each graph is a 20-node preferential-attachment tree joined to a five-node motif: a cycle in
class 0, a house in class 1. All nodes look alike, so only the edges tell the classes apart.
"""

import numpy as np

from sdcli.data.hashing import scramble
from sdcli.graphs import Features, Graphs, Layout, pointers

GRAPHS, TREE_NODES, MOTIF_NODES, FEATURES = 1000, 20, 5, 10
_CYCLE = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
_ROOF = (1, 4)
_SEED = 2025


def demo_graphs() -> Graphs:
    size = TREE_NODES + MOTIF_NODES
    every = np.arange(GRAPHS)
    y = every % 2
    # NumPy's generators may change their streams between versions; a hash of a counter cannot.
    bits = scramble((_SEED << 32) + np.arange(GRAPHS * TREE_NODES)) >> np.uint64(1)
    draws = bits.astype(np.int64).reshape(TREE_NODES, GRAPHS)

    adjacency = np.zeros((GRAPHS, size, size), bool)
    adjacency[:, 0, 1] = True
    # A uniform draw from the ends of all edges so far picks a node in proportion to its degree.
    ends = np.zeros((GRAPHS, 2 * TREE_NODES), np.int64)
    ends[:, 1] = 1
    for node in range(2, TREE_NODES):
        filled = 2 * (node - 1)
        chosen = ends[every, draws[node] % filled]
        adjacency[every, node, chosen] = True
        ends[:, filled], ends[:, filled + 1] = node, chosen

    motif = adjacency[:, TREE_NODES:, TREE_NODES:]
    for one, other in _CYCLE:
        motif[:, one, other] = True
    motif[y == 1, *_ROOF] = True
    adjacency[every, draws[0] % TREE_NODES, TREE_NODES] = True

    graph, source, target = np.nonzero(adjacency | adjacency.transpose(0, 2, 1))
    return Graphs(
        node_ptr=np.arange(GRAPHS + 1, dtype=np.int64) * size,
        edge_ptr=pointers(np.bincount(graph)),
        edge_index=np.stack([source, target]).astype(np.int32),
        nodes=Features(
            Layout(columns=tuple(f"x{column}" for column in range(FEATURES))),
            values=np.full((GRAPHS * size, FEATURES), 0.1, np.float32),
        ),
        graph_id=every.astype(np.int64),
        row_count=GRAPHS,
        y=y.astype(np.int64),
        class_names=("cycle", "house"),
        truth=((source >= TREE_NODES) & (target >= TREE_NODES)).astype(np.uint8),
    )
