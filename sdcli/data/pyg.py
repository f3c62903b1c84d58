"""A PyG dataset, batch or list of `Data`, read through its attributes with no import of PyG."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sdcli.data.assembly import as_float32, numbered
from sdcli.data.labels import SEVERAL_TASKS, encode_labels
from sdcli.data.parts import SPLIT_NAMES, parts_from_cells, splits_by_column
from sdcli.data.reading import NODE_LEVEL, Reading
from sdcli.errors import InputError
from sdcli.graphs import Array, Features, Graphs, Texts, pointers

_TRUTH_NAMES = ("truth", "edge_mask", "edge_gt")


@dataclass
class _Graph:
    size: int
    ends: Array
    x: Array | None = None
    edge_attr: Array | None = None
    truth: Array | None = None


def read(source: Any, reading: Reading) -> Graphs:
    items, flags = _items(source), reading.flags
    for key in ("label_column", "id_column", "truth_column", "split_column"):
        if key in flags and not any(hasattr(it, str(flags.get(key))) for it in items):
            raise InputError(f"{reading.source}: no graph has {flags.get(key)!r}. Check {key}.")
    parts = []
    for row, item in enumerate(items):
        try:
            parts.append(_graph(item, reading))
        except (ValueError, TypeError) as error:
            reading.reject(row, _place(row), str(error))
            parts.append(_Graph(0, np.zeros((2, 0), np.int32)))
    sizes, edges = [it.size for it in parts], [it.ends.shape[1] for it in parts]
    truth = None
    if any(it.truth is not None for it in parts):
        marks = [np.zeros(it.ends.shape[1]) if it.truth is None else it.truth for it in parts]
        truth = (np.concatenate(marks) != 0).astype(np.uint8)
    ids = _texts(items, (flags.get("id_column", "name"),))
    graphs = Graphs(
        node_ptr=pointers(np.array(sizes)),
        edge_ptr=pointers(np.array(edges)),
        edge_index=np.concatenate([it.ends for it in parts], axis=1),
        nodes=_features([it.x for it in parts], sizes, "x", reading),
        edges=_features([it.edge_attr for it in parts], edges, "edge_attr", reading),
        graph_id=np.arange(len(items), dtype=np.int64),
        row_count=len(items),
        truth=truth,
        names=Texts.of(ids) if any(ids) else None,
    )
    if splits_by_column(reading):
        names = (flags["split_column"],) if "split_column" in flags else SPLIT_NAMES
        graphs = replace(graphs, part=parts_from_cells(_texts(items, names), _place, reading))
    reading.label_advice = "Give each graph a `y`."
    y, class_names = encode_labels(_labels(items, sizes, reading), reading, "y")
    return replace(graphs, y=y, class_names=class_names)


def _place(row: int) -> str:
    return f"graph {row}"


def _items(source: Any) -> list[Any]:
    if hasattr(type(source), "to_data_list"):
        source = source.to_data_list()
    elif hasattr(type(source), "edge_index") or hasattr(type(source), "node_types"):
        source = [source]
    iterable = hasattr(source, "__iter__") or hasattr(source, "__getitem__")
    items = list(source) if iterable else [source]
    if not items:
        raise InputError("The data holds no graph. Give at least one.")
    for item in items:
        if hasattr(type(item), "node_types"):
            raise InputError("Heterogeneous graphs are not supported. Use to_homogeneous().")
        if not hasattr(item, "edge_index"):
            raise InputError(
                f"The data holds a {type(item).__name__}, not a PyG Data. Give a path, a "
                "benchmark's name, or a dataset or list of Data."
            )
        if hasattr(type(item), "to_data_list"):
            raise InputError("The data holds batches of graphs. Give the dataset, not its loader.")
    return items


def _array(value: Any) -> Array:
    if hasattr(value, "detach"):
        value = value.detach().cpu().to_dense()
        # NumPy has no bfloat16.
        value = (value.float() if value.is_floating_point() else value).numpy()
    return np.asarray(value)


def _graph(item: Any, reading: Reading) -> _Graph:
    if item.edge_index is None and any(hasattr(item, name) for name in ("adj_t", "adj")):
        raise ValueError("it has a sparse adjacency but no edge_index")
    ends = np.zeros((2, 0)) if item.edge_index is None else _array(item.edge_index)
    ends = ends if ends.size else np.zeros((2, 0), np.int32)
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError(f"edge_index is {ends.dtype} {list(ends.shape)}, not integers [2, E]")
    size = getattr(item, "num_nodes", None)
    if size is None:
        size = ends.max(initial=-1) + 1 if getattr(item, "x", None) is None else len(item.x)
    if (outside := ((ends < 0) | (ends >= size)).any(0)).any():
        raise ValueError(f"edge {outside.argmax()} points outside its graph of {size} nodes")
    graph = _Graph(int(size), ends.astype(np.int32))
    if reading.flags.get("node_columns") != "none":
        graph.x = _matrix(item, "x", graph.size)
    if reading.flags.get("edge_columns") != "none":
        graph.edge_attr = _matrix(item, "edge_attr", ends.shape[1])
    named = reading.flags.get("truth_column")
    for name in (named,) if named else _TRUTH_NAMES:
        if (marks := _matrix(item, name, ends.shape[1])) is not None:
            if marks.shape[1] != 1 or not np.isin(marks, (0, 1)).all():
                raise ValueError(f"{name} must be 0 or 1 for each edge")
            graph.truth = marks[:, 0]
            break
    return graph


def _matrix(item: Any, name: str, rows: int) -> Array | None:
    value = getattr(item, name, None)
    if value is None or not rows:
        return None
    matrix = as_float32(_array(value))
    if matrix.ndim not in (1, 2) or len(matrix) != rows:
        raise ValueError(f"{name} has shape {list(matrix.shape)}, not {rows} rows")
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} holds NaN or infinite values")
    return matrix if matrix.ndim == 2 else matrix[:, None]


def _features(blocks: list[Array | None], rows: list[int], name: str, reading: Reading) -> Features:
    width = next((block.shape[1] for block in blocks if block is not None), 0)
    filled = []
    for row, (block, count) in enumerate(zip(blocks, rows, strict=True)):
        found = 0 if block is None else block.shape[1]
        if count and found != width:
            reading.reject(row, _place(row), f"{name} has width {found}, not {width}")
        if block is None or found != width:
            block = np.zeros((count, width), np.float32)
        filled.append(block)
    return numbered(np.concatenate(filled))


def _texts(items: list[Any], names: tuple[str, ...]) -> list[str]:
    values = [next((getattr(it, n) for n in names if hasattr(it, n)), None) for it in items]
    return ["" if it is None else str(_array(it).squeeze()) for it in values]


def _labels(items: list[Any], sizes: list[int], reading: Reading) -> list[str]:
    if "ignore_labels" in reading.flags:
        return []
    name = reading.flags.get("label_column", "y")
    values = [_array(getattr(it, name, None)).reshape(-1) for it in items]
    if wide := [row for row, it in enumerate(values) if len(it) > 1]:
        per_node = all(len(values[row]) == sizes[row] for row in wide)
        cause = NODE_LEVEL if per_node else SEVERAL_TASKS
        reading.refuse_labels(f"graph {wide[0]} has {len(values[wide[0]])} labels, and {cause}")
        return []
    return ["" if not len(it) or it[0] is None else str(it[0]) for it in values]
