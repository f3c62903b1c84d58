"""The checkpoint: weights, and all else that it takes to run them on new graphs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from sdcli.files.container import open_file, write_file
from sdcli.files.outputs import stem_of
from sdcli.files.references import DataReference, ModelReference, content_hash
from sdcli.graphs import PARTS, Array, Schema
from sdcli.places import StrPath
from sdcli.settings import Architecture, Training

EXPLAINER = ("encoder.", "scorer.")
HEADS = ("heads.",)
_STATISTICS = "statistics."


class Kept(Struct, frozen=True):
    """The epoch whose weights were kept. -1 is the weights that the run began with."""

    epoch: int
    valid_acc: float | None
    valid_loss: float | None


class CheckpointHeader(Struct, frozen=True, kw_only=True):
    stage: str
    """train, import, adapt, select-eta or finetune."""
    architecture: Architecture
    training: Training
    schema: Schema
    data: DataReference | None
    """None for an imported model whose data is not known."""
    kept: Kept | None = None
    eta: Annotated[float, Meta(ge=0)] | None = None
    """The η, and below it the rule, that the head was adapted to."""
    rule: str | None = None
    eta_curve: tuple[tuple[float, float], ...] = ()
    """Each η that was tried, with its validation accuracy."""
    parent: ModelReference | None = None
    run_hash: str | None = None
    """All that went into the training run, so that --resume can tell that it is done."""


@dataclass(frozen=True)
class Checkpoint:
    header: CheckpointHeader
    weights: dict[str, Array]
    split: dict[str, Array]
    """The graph ids of each part of its data; empty if that is not known."""
    fingerprints: Array | None = None
    """int64: those of its training graphs, which tell them in any other file."""
    statistics: dict[str, Array] = field(default_factory=dict)
    """What calibration rules need to know of its training graphs."""
    path: Path | None = field(default=None, compare=False)

    def reference(self) -> ModelReference:
        shape, schema = self.header.architecture, self.header.schema
        reads = [
            shape.backbone,
            shape.aggregation,
            schema.nodes.vocabulary,
            schema.edges.vocabulary,
        ]
        return ModelReference(
            name=stem_of(self.path) if self.path else shape.method,
            path=str(self.path.resolve()) if self.path else None,
            explainer_hash=self._hash(EXPLAINER, reads),
            head_hash=self._hash(HEADS, [shape.pooling]),
        )

    def _hash(self, prefixes: tuple[str, ...], settings: object) -> str:
        names = sorted(name for name in self.weights if name.startswith(prefixes))
        return content_hash([settings, names, *(self.weights[name] for name in names)])


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    header = replace(
        checkpoint.header,
        data=checkpoint.header.data and checkpoint.header.data.stored_in(path),
        parent=checkpoint.header.parent and checkpoint.header.parent.stored_in(path),
    )
    split = {f"split.{part}": ids for part, ids in checkpoint.split.items()}
    statistics = {_STATISTICS + name: array for name, array in checkpoint.statistics.items()}
    tensors = {
        **checkpoint.weights,
        **split,
        **statistics,
        "split.fingerprints": checkpoint.fingerprints,
    }
    write_file(path, "checkpoint", header, tensors)


def load_checkpoint(path: StrPath) -> Checkpoint:
    """Read a checkpoint's settings and weights, as NumPy arrays."""
    with open_file(path, "checkpoint") as file:
        header = file.header(CheckpointHeader)
        names = [name for name in file.shapes() if name.startswith(EXPLAINER + HEADS)]
        parts = PARTS if header.data else ()
        return Checkpoint(
            header=replace(
                header,
                data=header.data and header.data.read_from(file.path),
                parent=header.parent and header.parent.read_from(file.path),
            ),
            weights={name: file.any_tensor(name) for name in names},
            split={part: file.tensor(f"split.{part}", "int64", None) for part in parts},
            fingerprints=file.optional("split.fingerprints", "int64", None),
            statistics={
                name.removeprefix(_STATISTICS): file.any_tensor(name)
                for name in file.shapes()
                if name.startswith(_STATISTICS)
            },
            path=file.path,
        )
