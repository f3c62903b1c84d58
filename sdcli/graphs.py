"""A dataset as a few flat arrays, with no Python object for each graph.

G counts graphs, N nodes and E directed edges, all graphs laid end to end.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Array = NDArray[Any]

PARTS = ("train", "valid", "test")
UNKNOWN = -1
"""A missing label, or a category that has no column."""


def pointers(counts: Array) -> Array:
    """Sizes [2, 3] become the offsets [0, 2, 5]."""
    ptr = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=ptr[1:])
    return ptr


def owners(ptr: Array) -> Array:
    """Offsets [0, 2, 5] become each item's segment, [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))


def gather_segments(ptr: Array, segments: Array | slice) -> tuple[Array, Array | slice]:
    """The offsets of the chosen segments laid end to end, and the items that fill them."""
    if isinstance(segments, slice):
        start, stop, _ = segments.indices(len(ptr) - 1)
        return ptr[start : stop + 1] - ptr[start], slice(int(ptr[start]), int(ptr[stop]))
    counts = ptr[segments + 1] - ptr[segments]
    new_ptr = pointers(counts)
    return new_ptr, np.repeat(ptr[segments] - new_ptr[:-1], counts) + np.arange(new_ptr[-1])


def segment_sums(values: Array, ptr: Array, dtype: type[np.generic] = np.float64) -> Array:
    """The sum over each segment; 0 for an empty one."""
    sums = np.zeros(len(ptr) - 1, dtype)
    filled = ptr[1:] > ptr[:-1]
    if filled.any():
        sums[filled] = np.add.reduceat(values, ptr[:-1][filled], dtype=dtype)
    return sums


def spans(ptr: Array, budget: int) -> Iterator[slice]:
    """Runs of segments that hold at most `budget` items, or one segment that holds more."""
    start = 0
    while start < len(ptr) - 1:
        stop = max(int(np.searchsorted(ptr, ptr[start] + budget, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop


@dataclass(frozen=True)
class Texts:
    """Many strings as one UTF-8 buffer."""

    buffer: Array
    ptr: Array

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        encoded = [string.encode(errors="replace") for string in strings]
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), pointers(sizes))

    def __len__(self) -> int:
        return len(self.ptr) - 1

    def __getitem__(self, index: int) -> str:
        return self.buffer[self.ptr[index] : self.ptr[index + 1]].tobytes().decode(errors="replace")

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def take(self, rows: Array | slice) -> "Texts":
        ptr, items = gather_segments(self.ptr, rows)
        return Texts(self.buffer[items], ptr)


class Layout(Struct, frozen=True):
    """What the columns of a feature matrix mean: one-hot categories first, then numbers."""

    vocabulary: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.vocabulary) + len(self.columns)


@dataclass(frozen=True)
class Features:
    """The features of all nodes, or of all edges. Categories stay as codes until a batch is cut."""

    layout: Layout = field(default_factory=Layout)
    codes: Array | None = None
    """int16 places in the vocabulary, or UNKNOWN; None when there is no vocabulary."""
    values: Array | None = None
    """float32 or uint8, a column for each name in the layout; None when there are none."""

    def take(self, rows: Array | slice) -> "Features":
        return Features(self.layout, _pick(self.codes, rows), _pick(self.values, rows))

    def dense(self, rows: int) -> Array:
        """The float32 matrix, rows × width, that a model reads."""
        matrix = np.zeros((rows, self.layout.width), np.float32)
        if self.codes is not None:
            known = np.flatnonzero(self.codes >= 0)
            matrix[known, self.codes[known]] = 1
        if self.values is not None:
            matrix[:, len(self.layout.vocabulary) :] = self.values
        return matrix


class Chemistry(Struct, frozen=True):
    """How molecules became graphs. The node vocabulary of such data holds element symbols."""

    hydrogens: bool = False
    features: str = "elements"


class Schema(Struct, frozen=True):
    """What a model must know to read more graphs of the same kind."""

    nodes: Layout
    edges: Layout = Layout()
    chemistry: Chemistry | None = None
    class_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Graphs:
    node_ptr: Array
    """int64, G + 1."""
    edge_ptr: Array
    """int64, G + 1."""
    edge_index: Array
    """int32, 2 × E: source and target, numbered within the graph, in the input's order."""
    nodes: Features
    graph_id: Array
    """int64, G: the 0-based place in the input. It ascends, with a gap at each skipped row."""
    row_count: int
    """How many graphs the input held before any was skipped."""
    edges: Features = field(default_factory=Features)
    chemistry: Chemistry | None = None
    y: Array | None = None
    """int64, G: places in `class_names`, or UNKNOWN."""
    class_names: tuple[str, ...] = ()
    truth: Array | None = None
    """uint8, E: 1 on the edges of the true explanation."""
    part: Array | None = None
    """int64, G: places in PARTS, where the input or its scaffolds decide the split."""
    line: Array | None = None
    """int64, G: the 1-based line of the user's file on which each graph starts."""
    names: Texts | None = None
    """G: the user's ids."""
    smiles: Texts | None = None
    """G."""
    node_names: Texts | None = None
    """N: the user's node ids."""
    atom_order: Array | None = None
    """int32, N: each node's place among its SMILES's atoms, where the input had its own order."""

    def __len__(self) -> int:
        return len(self.graph_id)

    @property
    def node_count(self) -> int:
        return int(self.node_ptr[-1])

    @property
    def edge_count(self) -> int:
        return int(self.edge_ptr[-1])

    @property
    def schema(self) -> Schema:
        return Schema(self.nodes.layout, self.edges.layout, self.chemistry, self.class_names)

    def take(self, rows: Array | slice) -> "Graphs":
        """The graphs at these positions, in this order. A slice copies no large array."""
        node_ptr, nodes = gather_segments(self.node_ptr, rows)
        edge_ptr, edges = gather_segments(self.edge_ptr, rows)
        return replace(
            self,
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            edge_index=self.edge_index[:, edges],
            nodes=self.nodes.take(nodes),
            edges=self.edges.take(edges),
            graph_id=self.graph_id[rows],
            y=_pick(self.y, rows),
            truth=_pick(self.truth, edges),
            part=_pick(self.part, rows),
            line=_pick(self.line, rows),
            names=None if self.names is None else self.names.take(rows),
            smiles=None if self.smiles is None else self.smiles.take(rows),
            node_names=None if self.node_names is None else self.node_names.take(nodes),
            atom_order=_pick(self.atom_order, nodes),
        )

    def with_ids(self, graph_id: Array) -> "Graphs":
        """The graphs of a whole dataset that have these ids, in this order, skipped rows aside."""
        if np.array_equal(graph_id, self.graph_id):
            return self
        return self.take(np.searchsorted(self.graph_id, graph_id[np.isin(graph_id, self.graph_id)]))

    def global_edge_index(self) -> Array:
        """int64, 2 × E, with nodes numbered across all graphs."""
        return self.edge_index + np.repeat(self.node_ptr[:-1], np.diff(self.edge_ptr))

    def graph_with_stray_edge(self) -> int | None:
        """The position of the first graph with an edge that points outside it."""
        filled = np.flatnonzero(np.diff(self.edge_ptr))
        if not len(filled):
            return None
        # Read as unsigned, a negative node is too high as well.
        ends = self.edge_index.view(np.uint32)
        highest = np.maximum.reduceat(ends, self.edge_ptr[filled], axis=1)
        stray = (highest >= np.diff(self.node_ptr)[filled].clip(max=2**31)).any(0)
        return int(filled[stray.argmax()]) if stray.any() else None


def _pick(array: Array | None, rows: Array | slice) -> Array | None:
    return None if array is None else array[rows]
