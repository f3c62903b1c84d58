"""Small seeded datasets, awkward graphs included."""

import numpy as np

from sdcli.graphs import Features, Graphs, Layout, pointers

AWKWARD = {
    "one node": (1, []),
    "no edges": (4, []),
    "a lone self-loop": (1, [(0, 0)]),
    "a self-loop": (3, [(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)]),
    "repeated edges": (3, [(0, 1), (1, 0), (0, 1), (1, 2), (2, 1), (1, 0), (0, 1)]),
    "one-way edges": (4, [(0, 1), (1, 2), (2, 1), (3, 2)]),
    "unsorted edges": (4, [(3, 2), (0, 1), (2, 1), (2, 3), (1, 2), (1, 0)]),
}


def graphs_of(shapes, seed=0, width=10, edge_width=0, classes=2):
    """`shapes` lists each graph's node count and edges. Features, labels and truth are drawn."""
    rng = np.random.default_rng(seed)
    node_ptr = pointers(np.array([nodes for nodes, _ in shapes]))
    edge_ptr = pointers(np.array([len(edges) for _, edges in shapes]))
    ends = np.array([edge for _, edges in shapes for edge in edges], np.int32).reshape(-1, 2)

    def features(rows, columns):
        if not columns:
            return Features()
        layout = Layout(columns=tuple(f"x{column}" for column in range(columns)))
        return Features(layout, values=rng.normal(size=(rows, columns)).astype(np.float32))

    return Graphs(
        node_ptr=node_ptr,
        edge_ptr=edge_ptr,
        edge_index=np.ascontiguousarray(ends.T),
        nodes=features(node_ptr[-1], width),
        edges=features(edge_ptr[-1], edge_width),
        graph_id=np.arange(len(shapes)),
        row_count=len(shapes),
        y=np.arange(len(shapes)) % classes,
        class_names=("cycle", "house", "grid", "star")[:classes],
        truth=rng.integers(0, 2, edge_ptr[-1]).astype(np.uint8),
    )


def random_shapes(count, seed=0, most_nodes=12):
    """Undirected graphs with their edges in no order."""
    rng = np.random.default_rng(seed)
    shapes = []
    for nodes in rng.integers(4, most_nodes + 1, count).tolist():
        pairs = {(node, int(rng.integers(node))) for node in range(1, nodes)} | {(nodes - 1, 0)}
        edges = sorted(pairs | {(b, a) for a, b in pairs})
        shapes.append((nodes, [edges[place] for place in rng.permutation(len(edges))]))
    return shapes


def mixed_graphs(count=20, seed=0, **options):
    """Ordinary graphs with the awkward ones among them, and one without edges last."""
    shapes = random_shapes(count, seed)
    return graphs_of([*shapes[:3], *AWKWARD.values(), *shapes[3:], (2, [])], seed, **options)
