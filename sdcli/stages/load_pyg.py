"""Any data that sd reads, as PyG objects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource, load_data
from sdcli.data.splits import split_ids
from sdcli.data.vocabulary import with_vocabulary
from sdcli.errors import InputError, check_choice
from sdcli.graphs import Graphs
from sdcli.places import StrPath
from sdcli.stages.model_source import open_model
from sdcli.stages.selection import SPLITS, select_graphs

if TYPE_CHECKING:
    from torch_geometric.data import Data


def load_pyg(
    data: DataSource | None = None,
    *,
    ckpt: StrPath | None = None,
    vocabulary: Sequence[str] | None = None,
    split: str | None = None,
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> "list[Data]":
    """Graphs with `x`, `edge_index`, `graph_id` and, where known, `edge_attr`, `y` and `truth`.

    With `ckpt`, they are the graphs that `explain` would read, in that checkpoint's columns.
    For a model of your own, `vocabulary` orders the node categories. A missing label is -1.
    """
    if ckpt is not None:
        if vocabulary is not None:
            raise InputError("A checkpoint has its own vocabulary: give only one of the two.")
        return _data_list(select_graphs(open_model(ckpt), data, split, flags, threads).graphs)
    if data is None:
        raise InputError("No data was given. Name it, or a checkpoint that does.")
    check_choice("split", split or "all", SPLITS)
    dataset = load_data(data, flags, threads=threads)
    graphs = dataset.graphs
    if split is not None and split != "all":
        graphs = graphs.with_ids(split_ids(graphs)[split])
    if vocabulary is not None:
        graphs = with_vocabulary(graphs, vocabulary, dataset.name)
    return _data_list(graphs)


def _data_list(graphs: Graphs) -> "list[Data]":
    import torch
    from torch_geometric.data import Data

    items = []
    for row in range(len(graphs)):
        graph = graphs.take(slice(row, row + 1))
        arrays = {
            "x": graph.nodes.dense(graph.node_count),
            "edge_index": graph.global_edge_index(),
            "edge_attr": graph.edges.dense(graph.edge_count) if graph.edges.layout.width else None,
            "y": graph.y,
            "truth": graph.truth,
            "graph_id": graph.graph_id,
        }
        items.append(Data(**{k: torch.tensor(it) for k, it in arrays.items() if it is not None}))
    return items
