"""How a file names its inputs: by place, to find them, and by content hash, to check them."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from sdcli.graphs import Array, Graphs


def content_hash(parts: Iterable[object]) -> str:
    """SHA-256 over arrays, with their types and shapes, and over anything that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.name}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(msgspec.json.encode(part, order="sorted"))
    return digest.hexdigest()


def graphs_hash(graphs: Graphs) -> str:
    """Covers what a model reads, and neither labels, true edges nor the user's ids."""
    parts: list[object] = [graphs.graph_id, graphs.node_ptr, graphs.edge_ptr, graphs.edge_index]
    for features in (graphs.nodes, graphs.edges):
        parts += [features.layout.vocabulary, features.codes, features.values]
    return content_hash(parts)


def labels_hash(graphs: Graphs) -> str:
    labels: list[Array | None] = [graphs.y, graphs.truth]
    return content_hash([*labels, graphs.class_names])


class Reference(Struct, frozen=True, kw_only=True):
    name: str
    path: str | None = None
    """Absolute in memory; on disk, relative to the file that holds the reference."""

    def stored_in(self, file: Path) -> Self:
        if self.path is None:
            return self
        try:
            relative = os.path.relpath(Path(self.path).resolve(), file.resolve().parent)
        except ValueError:  # Another drive, on Windows.
            return self
        return replace(self, path=Path(relative).as_posix())

    def read_from(self, file: Path) -> Self:
        if self.path is None:
            return self
        return replace(self, path=os.path.normpath(file.resolve().parent / self.path))


class DataReference(Reference, frozen=True, kw_only=True):
    graphs_hash: str
    labels_hash: str
    builtin: bool = False
    """`name` is a benchmark's or `demo`. Graphs given from Python have neither that nor a path."""
    flags: dict[str, str | bool] = field(default_factory=dict)
    """The reading flags that turn the file into these graphs."""


class ModelReference(Reference, frozen=True, kw_only=True):
    explainer_hash: str
    """The encoder and the scorer, which decide every mask."""
    head_hash: str
    code: str | None = None
    """The --model that ran a user's weights. It is shown in messages and never imported."""
