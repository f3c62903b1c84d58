"""Which graphs train, validate and test."""

import numpy as np

from sdcli.graphs import PARTS, Array, Graphs

SPLIT_SEED = 2025


def random_split(count: int) -> dict[str, Array]:
    """The authors' 80/10/10 split. It ignores the training seed, so models can be ensembled."""
    order = np.arange(count, dtype=np.int64)
    np.random.RandomState(SPLIT_SEED).shuffle(order)
    train, valid = int(0.8 * count), int(0.1 * count)
    return dict(zip(PARTS, np.split(order, [train, train + valid]), strict=True))


def split_ids(graphs: Graphs) -> dict[str, Array]:
    """The graph ids of each part: the data's own split, or else the random one."""
    if graphs.part is not None:
        return {name: graphs.graph_id[graphs.part == code] for code, name in enumerate(PARTS)}
    # Skipped rows take part in the draw, so that skipping one moves no other graph.
    drawn = random_split(graphs.row_count)
    return {name: ids[np.isin(ids, graphs.graph_id)] for name, ids in drawn.items()}
