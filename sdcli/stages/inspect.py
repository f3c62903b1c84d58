from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sdcli.files.checkpoint import load_checkpoint
from sdcli.files.container import open_file
from sdcli.files.masks import load_masks
from sdcli.files.pack import load_pack
from sdcli.graphs import Array
from sdcli.places import StrPath


@dataclass(frozen=True)
class InspectResult:
    path: Path
    kind: str
    format_version: int
    counts: dict[str, Any]
    metadata: dict[str, Any]
    """The rest of the file's `sd` JSON, as it is stored."""
    tensors: dict[str, list[int]]


def inspect(file: StrPath) -> InspectResult:
    """Check a checkpoint, mask file or data pack, and say what it holds."""
    with open_file(file) as contents:
        metadata, shapes = dict(contents.fields), contents.shapes()
    kind, version = metadata.pop("kind"), metadata.pop("format_version")
    counts: dict[str, Any] = {}
    if kind == "checkpoint":
        checkpoint = load_checkpoint(file)
        learned = [
            it for name, it in checkpoint.weights.items() if name.endswith(("weight", "bias"))
        ]
        counts["parameters"] = sum(array.size for array in learned)
        counts |= {f"{part}_graphs": len(ids) for part, ids in checkpoint.split.items()}
    elif kind == "masks":
        masks = load_masks(file)
        counts = {"graphs": len(masks), "edges": len(masks.score)}
        counts |= _label_counts(masks.truth, masks.y, masks.header.class_names)
    elif kind == "data":
        graphs = load_pack(file)
        counts = {"graphs": len(graphs), "nodes": graphs.node_count, "edges": graphs.edge_count}
        counts |= _label_counts(graphs.truth, graphs.y, graphs.class_names)
    return InspectResult(Path(file), kind, version, counts, metadata, shapes)


def _label_counts(truth: Array | None, y: Array | None, names: tuple[str, ...]) -> dict[str, Any]:
    return {
        "true_edges": None if truth is None else int(np.count_nonzero(truth)),
        "classes": None if y is None else {it: int((y == i).sum()) for i, it in enumerate(names)},
    }
