"""Any graph, drawn with a layout that depends on its edges alone."""

from collections.abc import Sequence

import numpy as np

from sdcli.figures.drawing import (
    BOND,
    INK,
    MARGIN,
    Label,
    Mark,
    Skeleton,
    circle,
    edge_path,
    polyline,
    readable,
)
from sdcli.graphs import Array

_STEPS = 200
_DOT, _DISC = 0.09 * BOND, 0.24 * BOND


def network_skeleton(nodes: int, edge_index: Array, names: Sequence[str] | None) -> Skeleton:
    """`names` label the nodes. An edge that has no reverse gets an arrowhead."""
    points = layout(nodes, edge_index) * BOND
    points += 1.4 * MARGIN - points.min(axis=0)
    directed = set(map(tuple, edge_index.T.tolist()))
    lines = sorted({(min(pair), max(pair)) for pair in directed})
    radius = _DISC if names else _DOT
    arrows = [
        _arrowhead(points[one], points[other], radius)
        for one, other in sorted(directed)
        if (other, one) not in directed
    ]
    discs = " ".join(circle(point, radius) for point in points)
    marks = [
        Mark(" ".join(edge_path(points, *line) for line in lines), INK, width=1.3),
        Mark(" ".join(arrows), fill=INK),
        Mark(discs, INK, "#ffffff", 1.0) if names else Mark(discs, fill=INK),
    ]
    labels = [
        Label(
            round(points[node, 0], 1), round(points[node, 1], 1), text, 11 if len(text) < 3 else 7
        )
        for node, text in enumerate(readable(name, 4) for name in names or ())
    ]
    width, height = points.max(axis=0) + 1.4 * MARGIN
    return Skeleton(width, height, points, [mark for mark in marks if mark.path], labels)


def layout(nodes: int, edge_index: Array) -> Array:
    """N × 2, by stress majorisation: distances on paper follow those in the graph."""
    from scipy.sparse.csgraph import shortest_path

    joined = np.zeros((nodes, nodes))
    joined[*edge_index] = 1
    far = shortest_path(joined, directed=False, unweighted=True)
    far[np.isinf(far)] = far[np.isfinite(far)].max() / 2 + 2
    centring = np.eye(nodes) - 1 / nodes
    values, vectors = np.linalg.eigh(-centring @ far**2 @ centring / 2)
    # Nodes with the same neighbours start on one spot, and a nudge lets them part.
    points = 0.1 * np.sin(np.outer(np.arange(nodes), [2.4, 1.1, 3.7, 0.5]))
    leading = (vectors * np.sqrt(values.clip(0)))[:, :-5:-1]
    points[:, : leading.shape[1]] += leading
    weights = np.divide(1, far**2, out=np.zeros_like(far), where=far > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10, hermitian=True)
    for step in range(_STEPS):
        # Two spare dimensions let rings untwist, and are then pressed flat.
        points[:, 2:] *= max(0, 1 - 2 * step / _STEPS) ** 0.25
        apart = np.linalg.norm(points[:, None] - points, axis=2).clip(1e-9)
        pull = weights * far / apart
        points = solve @ (pull.sum(axis=1, keepdims=True) * points - pull @ points)
    points = points[:, :2] @ np.linalg.eigh(points[:, :2].T @ points[:, :2])[1][:, ::-1]
    # A crowded graph, such as a star, is enlarged until its nodes have room.
    nearest = (np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(nodes)).min(axis=1)
    return points * np.clip(0.75 / max(float(np.median(nearest)), 0.01), 1, 6)


def surroundings(edge_index: Array, interest: Array, most_nodes: int, most_edges: int) -> Array:
    """The edges of a small part of a graph, grown outwards from its most interesting edge."""
    order = np.argsort(-interest, kind="stable")
    names, ends = np.unique(edge_index[:, order], return_inverse=True)
    ends = ends.reshape(2, -1)
    inside = np.zeros(len(names), bool)
    inside[ends[:, 0]] = True
    while (room := most_nodes - int(inside.sum())) > 0:
        source_in, target_in = inside[ends]
        reached = np.where(source_in, ends[1], ends[0])[source_in != target_in]
        if not len(reached):
            break
        inside[reached[np.sort(np.unique(reached, return_index=True)[1])[:room]]] = True
    among = np.flatnonzero(inside[ends].all(axis=0))
    # The cut keeps or drops both directions together, or it would seem to make one-way edges.
    low, high = np.sort(ends[:, among], axis=0)
    _, seen_at, pair = np.unique(low << 32 | high, return_index=True, return_inverse=True)
    return np.sort(order[among[np.isin(pair, np.argsort(seen_at)[:most_edges])]])


def _arrowhead(start: Array, end: Array, gap: float) -> str:
    along = (end - start) / max(float(np.linalg.norm(end - start)), 1e-9)
    tip, across = end - gap * along, np.array([-along[1], along[0]]) * 0.075 * BOND
    base = tip - 0.2 * BOND * along
    return polyline(tip, base + across, base - across) + " Z"
