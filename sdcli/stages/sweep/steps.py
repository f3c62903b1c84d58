"""One call of a stage, and the record by which a later sweep knows that it is done."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sdcli.files.outputs import atomic_write
from sdcli.files.references import content_hash

MODELS, MASKS, RECORDS = "models", "masks", "steps"


@dataclass(frozen=True)
class Step:
    stage: str
    name: str
    """Tells this step from any other of its stage, in any study."""
    inputs: tuple[Path, ...]
    output: Path | None
    options: dict[str, Any]
    data_hash: str
    data: dict[str, Any] = field(default_factory=dict)
    """The stage's `data` and reading flags. Only `data_hash` counts, so the files may move."""

    @property
    def id(self) -> str:
        return f"{self.name}.{self.stage}"

    def key(self) -> str:
        """Stands for all that the result depends on. The inputs must exist."""
        inputs = [file_hash(path) for path in self.inputs]
        return content_hash([self.stage, self.options, self.data_hash, inputs])

    def output_hash(self) -> str | None:
        return file_hash(self.output) if self.output and self.output.is_file() else None


class Record(Struct, frozen=True):
    key: str
    output_hash: str | None
    measured: list[dict[str, Any]]
    """Cells of result rows: one set for a model, one for each subset of an ensemble."""
    warnings: list[str]


@dataclass(frozen=True)
class Ending:
    """How a step ended: done (before this sweep), ran, failed or blocked."""

    state: str
    record: Record | None = None
    error: str | None = None


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_path(folder: Path, step: Step) -> Path:
    return folder / RECORDS / f"{step.id}.json"


def fresh_record(folder: Path, step: Step) -> Record | None:
    """The step's record, if its inputs, options and output are still what they were."""
    try:
        record = msgspec.json.decode(record_path(folder, step).read_bytes(), type=Record)
        fresh = record.key == step.key() and record.output_hash == step.output_hash()
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    return record if fresh else None


def save_record(folder: Path, step: Step, record: Record) -> None:
    with atomic_write(record_path(folder, step)) as temporary:
        temporary.write_bytes(msgspec.json.encode(record))
