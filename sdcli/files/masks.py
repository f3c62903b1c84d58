"""The mask file: a score for each edge of some graphs, and where those scores came from."""

from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sdcli.files.container import open_file, write_file
from sdcli.files.references import DataReference, ModelReference
from sdcli.graphs import UNKNOWN, Array
from sdcli.places import StrPath


class MaskHeader(Struct, frozen=True, kw_only=True):
    stage: str
    """explain, denoise or ensemble."""
    data: DataReference | None
    """None when two passes came from elsewhere without their graphs."""
    split: str
    class_names: tuple[str, ...] = ()
    model: ModelReference | None = None
    eta: float | None = None
    rule: str | None = None
    members: tuple[ModelReference, ...] = ()
    """The models of an ensemble."""


@dataclass(frozen=True)
class Masks:
    """G graphs, E directed edges, C logits (1 for two classes)."""

    header: MaskHeader
    graph_id: Array
    edge_ptr: Array
    edge_index: Array
    score: Array
    first: Array | None = None
    second: Array | None = None
    truth: Array | None = None
    y: Array | None = None
    logits: Array | None = None
    trained: Array | None = None
    """int64, G: 1 where the graph was in the model's training split."""
    spread: Array | None = None
    """float32, E: each edge's standard deviation across an ensemble's models."""
    path: Path | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.graph_id)


def save_masks(path: Path, masks: Masks) -> None:
    header = replace(
        masks.header,
        data=masks.header.data and masks.header.data.stored_in(path),
        model=masks.header.model and masks.header.model.stored_in(path),
        members=tuple(member.stored_in(path) for member in masks.header.members),
    )
    values = {it.name: getattr(masks, it.name) for it in fields(masks)}
    write_file(path, "masks", header, {k: v for k, v in values.items() if type(v) is np.ndarray})


def load_masks(path: StrPath) -> Masks:
    """Read a mask file and check that its arrays fit together."""
    with open_file(path, "masks") as file:
        header = file.header(MaskHeader)
        graph_id = file.tensor("graph_id", "int64", None)
        count = len(graph_id)
        edge_ptr = file.pointers("edge_ptr", count)
        edges = int(edge_ptr[-1])
        masks = Masks(
            header=replace(
                header,
                data=header.data and header.data.read_from(file.path),
                model=header.model and header.model.read_from(file.path),
                members=tuple(member.read_from(file.path) for member in header.members),
            ),
            graph_id=graph_id,
            edge_ptr=edge_ptr,
            edge_index=file.tensor("edge_index", "int32", 2, edges),
            score=file.tensor("score", "float32", edges),
            first=file.optional("first", "float32", edges),
            second=file.optional("second", "float32", edges),
            truth=file.optional("truth", "uint8", edges),
            y=file.optional("y", "int64", count),
            logits=file.optional("logits", "float32", count, None),
            trained=file.optional("trained", "int64", count),
            spread=file.optional("spread", "float32", edges),
            path=file.path,
        )
        for name in ("score", "first", "second", "truth", "trained"):
            file.check_range(name, getattr(masks, name), 0, 1)
        file.check_range("y", masks.y, UNKNOWN, np.inf)
        file.check_range("edge_index", masks.edge_index, 0, np.inf)
    return masks
