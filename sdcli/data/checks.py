"""A `Graphs` from a caller is trusted no more than a file: the kernels index memory with it."""

from dataclasses import replace

import numpy as np

from sdcli.data.assembly import as_float32
from sdcli.errors import InputError
from sdcli.graphs import PARTS, UNKNOWN, Array, Features, Graphs


def checked_graphs(graphs: Graphs, source: str) -> Graphs:
    """The same graphs, in the dtypes that the rest of the program counts on."""

    def fail(cause: str) -> InputError:
        return InputError(f"{source}: {cause}. Check how these graphs were built.")

    def integers(name: str, array: Array, dtype: type, shape: tuple[int, ...], *span: int) -> Array:
        array = np.asarray(array)
        if array.shape != shape or (array.size and array.dtype.kind not in "iub"):
            raise fail(f"{name} is {array.dtype} {list(array.shape)}, not integers {list(shape)}")
        if array.size and not span[0] <= array.min() <= array.max() <= span[1]:
            raise fail(f"{name} has values outside {span[0]} to {span[1]}")
        return array.astype(dtype, copy=False)

    def offsets(name: str, array: Array) -> Array:
        ptr = integers(name, array, np.int64, (count + 1,), 0, 2**62)
        if ptr[0] or (ptr[1:] < ptr[:-1]).any():
            raise fail(f"{name} does not ascend from 0")
        return ptr

    def features(name: str, given: Features, rows: int) -> Features:
        layout, codes, values = given.layout, given.codes, given.values
        if (codes is None) == bool(layout.vocabulary) or (values is None) == bool(layout.columns):
            raise fail(f"the {name} features do not fit their layout")
        if codes is not None:
            last = min(len(layout.vocabulary), 2**15) - 1
            codes = integers(f"{name} codes", codes, np.int16, (rows,), UNKNOWN, last)
        if values is not None:
            values = values if values.dtype == np.uint8 else as_float32(values)
            if values.shape != (rows, len(layout.columns)):
                raise fail(f"the {name} features have shape {list(values.shape)}")
            if values.size and not np.isfinite([values.min(), values.max()]).all():
                raise fail(f"the {name} features hold NaN or infinite values")
        return Features(layout, codes, values)

    def optional(name: str, dtype: type, rows: int, *span: int) -> Array | None:
        array = getattr(graphs, name)
        return None if array is None else integers(name, array, dtype, (rows,), *span)

    count = len(graphs)
    node_ptr, edge_ptr = offsets("node_ptr", graphs.node_ptr), offsets("edge_ptr", graphs.edge_ptr)
    nodes, edges = int(node_ptr[-1]), int(edge_ptr[-1])
    graph_id = integers("graph_id", graphs.graph_id, np.int64, (count,), 0, graphs.row_count - 1)
    for name, rows in (("names", count), ("smiles", count), ("node_names", nodes)):
        if (texts := getattr(graphs, name)) is not None and len(texts) != rows:
            raise fail(f"{name} holds {len(texts):,} texts, not {rows:,}")
    result = replace(
        graphs,
        node_ptr=node_ptr,
        edge_ptr=edge_ptr,
        edge_index=integers("edge_index", graphs.edge_index, np.int32, (2, edges), 0, 2**31 - 1),
        nodes=features("node", graphs.nodes, nodes),
        edges=features("edge", graphs.edges, edges),
        graph_id=graph_id,
        y=optional("y", np.int64, count, UNKNOWN, len(graphs.class_names) - 1),
        truth=optional("truth", np.uint8, edges, 0, 1),
        part=optional("part", np.int64, count, 0, len(PARTS) - 1),
        line=optional("line", np.int64, count, 0, 2**62),
        atom_order=optional("atom_order", np.int32, nodes, 0, 2**31 - 1),
    )
    if (stray := result.graph_with_stray_edge()) is not None:
        raise fail(f"an edge of graph {graph_id[stray]} points outside its graph")
    # `take` may have put graphs out of order, or repeated them; then their places are their ids.
    if (np.diff(graph_id) <= 0).any():
        return replace(result, graph_id=np.arange(count, dtype=np.int64), row_count=count)
    return result
