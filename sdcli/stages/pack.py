from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from sdcli.data.flags import ReadFlags
from sdcli.data.reading import Skipped
from sdcli.data.source import DataSource, data_name, load_data
from sdcli.feedback import warn
from sdcli.files.outputs import SUFFIX, name_part, plan_output
from sdcli.files.pack import save_pack
from sdcli.graphs import PARTS, Layout
from sdcli.places import StrPath


@dataclass(frozen=True)
class PackResult:
    """Give `path` to any --data, or read it with `load_pack`."""

    path: Path
    graphs: int
    nodes: int
    edges: int
    """Directed edges."""
    node_features: int
    edge_features: int
    node_layout: Layout
    """The categories and the numeric columns that make up those features."""
    edge_layout: Layout
    classes: dict[str, int]
    """The graphs in each class, in the order of the class numbers."""
    unlabelled: int
    true_edges: int | None
    split: dict[str, int] | None
    """The graphs in each part, where a column or the scaffolds decide."""
    skipped: tuple[Skipped, ...]


def pack(
    data: DataSource,
    *,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> PackResult:
    """Parse `data` once, and store the graphs in a file that loads at once."""
    name = name_part(data_name(data)).removesuffix(".data")
    path = plan_output(out, out_dir, f"{name}.data{SUFFIX}")
    dataset = load_data(data, flags, threads=threads)
    plan_output(path, None, "", dataset.files)
    graphs = dataset.graphs
    y = np.zeros(0, np.int64) if graphs.y is None else graphs.y[graphs.y >= 0]
    if not len(y) and not flags.get("ignore_labels"):
        warn(f"{dataset.name}: no labels were found, so the pack cannot serve for training.")
    if graphs.truth is not None and not graphs.truth.any():
        warn(f"{dataset.name}: no edge is marked as true.")
    save_pack(path, graphs)
    sizes = np.bincount(y, minlength=len(graphs.class_names)).tolist()
    part = graphs.part
    return PackResult(
        path=path,
        graphs=len(graphs),
        nodes=graphs.node_count,
        edges=graphs.edge_count,
        node_features=graphs.nodes.layout.width,
        edge_features=graphs.edges.layout.width,
        node_layout=graphs.nodes.layout,
        edge_layout=graphs.edges.layout,
        classes=dict(zip(graphs.class_names, sizes, strict=True)),
        unlabelled=len(graphs) - len(y),
        true_edges=None if graphs.truth is None else int(np.count_nonzero(graphs.truth)),
        split=None if part is None else {it: int((part == n).sum()) for n, it in enumerate(PARTS)},
        skipped=dataset.skipped,
    )
