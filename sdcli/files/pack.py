"""The data pack: a parsed dataset, stored as the flat arrays that it is in memory."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from sdcli.files.container import Contents, open_file, write_file
from sdcli.graphs import PARTS, UNKNOWN, Array, Features, Graphs, Layout, Schema, Texts
from sdcli.places import StrPath

_TEXTS = ("names", "smiles", "node_names")


class PackHeader(Struct, frozen=True):
    schema: Schema
    row_count: int


def save_pack(path: Path, graphs: Graphs) -> None:
    tensors: dict[str, Array | None] = {
        name: getattr(graphs, name)
        for name in ("graph_id", "node_ptr", "edge_ptr", "edge_index", "y", "truth", "part", "line")
    }
    tensors["atom_order"] = graphs.atom_order
    for name, features in (("node", graphs.nodes), ("edge", graphs.edges)):
        tensors |= {f"{name}_codes": features.codes, f"{name}_values": features.values}
    for name in _TEXTS:
        if (texts := getattr(graphs, name)) is not None:
            tensors |= {name: texts.buffer, f"{name}_ptr": texts.ptr}
    write_file(path, "data", PackHeader(graphs.schema, graphs.row_count), tensors)


def load_pack(path: StrPath) -> Graphs:
    """Read a data pack and check that its arrays fit together."""
    with open_file(path, "data") as file:
        header = file.header(PackHeader)
        graph_id = file.tensor("graph_id", "int64", None)
        count = len(graph_id)
        node_ptr, edge_ptr = file.pointers("node_ptr", count), file.pointers("edge_ptr", count)
        nodes, edges = int(node_ptr[-1]), int(edge_ptr[-1])
        graphs = Graphs(
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            edge_index=file.tensor("edge_index", "int32", 2, edges),
            nodes=_features(file, "node", header.schema.nodes, nodes),
            edges=_features(file, "edge", header.schema.edges, edges),
            graph_id=graph_id,
            row_count=header.row_count,
            chemistry=header.schema.chemistry,
            y=file.optional("y", "int64", count),
            class_names=header.schema.class_names,
            truth=file.optional("truth", "uint8", edges),
            part=file.optional("part", "int64", count),
            line=file.optional("line", "int64", count),
            names=_texts(file, "names", count),
            smiles=_texts(file, "smiles", count),
            node_names=_texts(file, "node_names", nodes),
            atom_order=file.optional("atom_order", "int32", nodes),
        )
        _check(file, graphs)
    return graphs


def _features(file: Contents, name: str, layout: Layout, rows: int) -> Features:
    codes = file.tensor(f"{name}_codes", "int16", rows) if layout.vocabulary else None
    file.check_range(f"{name}_codes", codes, UNKNOWN, len(layout.vocabulary) - 1)
    values = None
    if layout.columns:
        values = file.tensor(f"{name}_values", "float32 uint8", rows, len(layout.columns))
    return Features(layout, codes, values)


def _texts(file: Contents, name: str, count: int) -> Texts | None:
    buffer = file.optional(name, "uint8", None)
    return None if buffer is None else Texts(buffer, file.pointers(f"{name}_ptr", count))


def _check(file: Contents, graphs: Graphs) -> None:
    file.check_range("graph_id", graphs.graph_id, 0, graphs.row_count - 1)
    file.check_range("y", graphs.y, UNKNOWN, len(graphs.class_names) - 1)
    file.check_range("truth", graphs.truth, 0, 1)
    file.check_range("part", graphs.part, 0, len(PARTS) - 1)
    if (np.diff(graphs.graph_id) <= 0).any():
        raise file.damaged("tensor 'graph_id' does not ascend")
    # The kernels index memory with these numbers.
    if graphs.graph_with_stray_edge() is not None:
        raise file.damaged("an edge points outside its graph")
