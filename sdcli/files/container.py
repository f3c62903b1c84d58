"""A safetensors file whose one metadata key, `sd`, holds JSON with a kind and a format version."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sdcli.errors import InputError
from sdcli.files.outputs import atomic_write
from sdcli.graphs import Array
from sdcli.places import StrPath

FORMAT_VERSION = 1
KINDS = {
    "checkpoint": "a checkpoint",
    "masks": "a mask file",
    "data": "a data pack",
    "resume": "the state of an unfinished training run",
}

Header = TypeVar("Header")


def write_file(path: Path, kind: str, header: object, tensors: Mapping[str, Array | None]) -> None:
    fields = {"kind": kind, "format_version": FORMAT_VERSION, **msgspec.to_builtins(header)}
    arrays = {name: np.require(it, None, "C") for name, it in tensors.items() if it is not None}
    with atomic_write(path) as temporary:
        try:
            save_file(arrays, temporary, {"sd": json.dumps(fields, sort_keys=True)})
        except SafetensorError as error:
            raise OSError(str(error)) from error


@dataclass(frozen=True)
class Contents:
    """An open file. Each accessor checks what it returns, so a damaged file fails by name."""

    path: Path
    fields: dict[str, Any]
    handle: Any

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path}: the file is damaged ({cause}). Write it again.")

    def header(self, header_type: type[Header]) -> Header:
        try:
            return msgspec.convert(self.fields, header_type)
        except msgspec.ValidationError as error:
            raise self.damaged(f"metadata: {error}") from error

    def shapes(self) -> dict[str, list[int]]:
        return {name: self.handle.get_slice(name).get_shape() for name in self.handle.keys()}  # noqa: SIM118

    def any_tensor(self, name: str) -> Array:
        if name not in self.handle.keys():  # noqa: SIM118
            raise self.damaged(f"it has no tensor {name!r}")
        try:
            tensor: Array = self.handle.get_tensor(name)
        except (SafetensorError, TypeError, AttributeError) as error:
            raise self.damaged(f"tensor {name!r}: {error}") from error
        # The extremes are NaN or infinite if any value is, and need no array of flags.
        if tensor.dtype.kind == "f" and tensor.size:  # noqa: SIM102
            if not np.isfinite([tensor.min(), tensor.max()]).all():
                raise self.damaged(f"tensor {name!r} holds NaN or infinite values")
        return tensor

    def tensor(self, name: str, dtypes: str, *shape: int | None) -> Array:
        """The tensor `name`, of one of the space-separated `dtypes`; None is any length."""
        tensor = self.any_tensor(name)
        fits = tensor.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, tensor.shape, strict=True)
        )
        if not fits or tensor.dtype.name not in dtypes.split():
            raise self.damaged(
                f"tensor {name!r} is {tensor.dtype.name} {list(tensor.shape)}, "
                f"not {dtypes.replace(' ', ' or ')} {['any' if n is None else n for n in shape]}"
            )
        return tensor

    def optional(self, name: str, dtypes: str, *shape: int | None) -> Array | None:
        present = name in self.handle.keys()  # noqa: SIM118
        return self.tensor(name, dtypes, *shape) if present else None

    def pointers(self, name: str, segments: int) -> Array:
        ptr = self.tensor(name, "int64", segments + 1)
        if ptr[0] != 0 or (ptr[1:] < ptr[:-1]).any():
            raise self.damaged(f"tensor {name!r} does not ascend from 0")
        return ptr

    def check_range(self, name: str, tensor: Array | None, low: float, high: float) -> None:
        if tensor is not None and tensor.size and not low <= tensor.min() <= tensor.max() <= high:
            raise self.damaged(f"tensor {name!r} has values outside {low} to {high}")


@contextmanager
def open_file(path: StrPath, kind: str | None = None) -> Iterator[Contents]:
    """Open one of our files, and refuse any other kind, version or format."""
    path = Path(path)
    if not path.is_file():
        cause = "this is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {cause}. Check the path.")
    try:
        # Mapping the file would hold each tensor in memory twice.
        opened = safe_open(path, "numpy", backend="pread")
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error}). Check its permissions.") from error
    except SafetensorError as error:
        raise InputError(f"{path}: {_why_unreadable(path)}") from error
    with opened as handle:
        yield Contents(path, _checked_fields(path, handle.metadata(), kind), handle)


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(9)
    if start[8:] == b"{" or len(start) < 9:
        return "the file is cut off or damaged. Copy or write it again."
    if start.startswith((b"PK", b"\x80")):
        return "not a safetensors file. Convert a PyTorch checkpoint with `sd import`."
    return "not a safetensors file. Give a file that sd wrote."


def _checked_fields(path: Path, metadata: dict[str, str] | None, kind: str | None) -> Any:
    if not metadata or "sd" not in metadata:
        raise InputError(
            f"{path}: this safetensors file was not written by sd (it has no 'sd' metadata). "
            "For a model of your own, see --model."
        )
    try:
        fields = json.loads(metadata["sd"])
        found, version = str(fields["kind"]), int(fields["format_version"])
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise InputError(f"{path}: its 'sd' metadata is damaged. Write it again.") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: format version {version} is newer than this sd reads "
            f"({FORMAT_VERSION}). Upgrade sd."
        )
    if found not in KINDS or version < 1:
        raise InputError(f"{path}: unknown kind {found!r}, version {version}. Upgrade sd.")
    if kind not in (None, found):
        raise InputError(f"{path}: this is {KINDS[found]}, but {KINDS[str(kind)]} is needed here.")
    return fields
