"""The text files of a TU dataset, in a folder or a zip, as numbers."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from sdcli.data import limits
from sdcli.data.formats import tu_edge_files
from sdcli.data.reading import Reading, listed, quoted
from sdcli.data.text import SPLIT_ADVICE, decode, read_text
from sdcli.errors import InputError
from sdcli.graphs import Array

_EDGES = "_a.txt"
_PARTS = (
    *("A", "graph_indicator", "graph_labels", "graph_attributes", "edge_gt"),
    *("node_labels", "node_attributes", "edge_labels", "edge_attributes"),
)


@dataclass
class TuFile:
    source: str
    name: str
    text: str

    @cached_property
    def lines(self) -> list[int]:
        """The line of each row; blank lines hold none."""
        return [n for n, line in enumerate(self.text.split("\n"), 1) if line.strip(" \t,;")]

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.source}: {self.place(row)}: {cause}. Mend that line.")

    def check_rows(self, found: int, wanted: int, noun: str) -> None:
        if found != wanted:
            raise InputError(
                f"{self.source}: {self.name} has {found:,} lines for {wanted:,} {noun}. "
                "Give it one line for each."
            )

    def numbers(self, width: int | None = None) -> Array:
        text = self.text.replace(",", " ").replace(";", " ")
        try:
            with warnings.catch_warnings(action="ignore"):  # NumPy warns of an empty file.
                matrix = np.loadtxt(io.StringIO(text), ndmin=2, comments=None)
            if width in (None, matrix.shape[1]) or not len(matrix):
                return matrix.reshape(len(matrix), width or matrix.shape[1])
        except ValueError:
            pass
        for row, cells in enumerate(filter(None, map(str.split, text.split("\n")))):
            width = width or len(cells)
            try:
                np.array(cells, np.float64).reshape(width)
            except ValueError:
                wanted = "one number" if width == 1 else f"{width} numbers"
                raise self.fault(row, f"{quoted(' '.join(cells))} is not {wanted}") from None
        raise InputError(f"{self.source}: {self.name} is no table of numbers. Check the file.")

    def integers(self, width: int | None = None) -> Array:
        matrix = self.numbers(width)
        whole = ((matrix == matrix.round()) & (np.abs(matrix) < 2**53)).all(1)
        if not whole.all():
            raise self.fault(int(whole.argmin()), "whole numbers are needed here")
        return matrix.astype(np.int64)


def tu_files(path: Path, reading: Reading) -> dict[str, TuFile]:
    """Each file that is there, by the end of its name: `A`, `node_labels` and so on."""
    return (
        _from_zip(path)
        if path.suffix.lower() == ".zip" and path.is_file()
        else _from_folder(path, reading)
    )


def _companions(path: Path, names: list[str], load: Callable[[str], str]) -> dict[str, TuFile]:
    found = [it for it in names if it.lower().endswith(_EDGES)]
    if len(found) != 1:
        cause = f"several TU datasets ({listed(found)})" if found else "no NAME_A.txt"
        raise InputError(f"{path}: it holds {cause}. Give one dataset in the TU format.")
    stem, by_case = found[0][: -len(_EDGES)], {name.lower(): name for name in names}
    present = {part: by_case.get(f"{stem}_{part}.txt".lower()) for part in _PARTS}
    return {
        part: TuFile(str(path), PurePosixPath(name).name, load(name))
        for part, name in present.items()
        if name is not None
    }


def _from_folder(path: Path, reading: Reading) -> dict[str, TuFile]:
    edge_files = tu_edge_files(path)
    others = [it for it in edge_files[0].parent.iterdir() if not it.name.lower().endswith(_EDGES)]

    def load(name: str) -> str:
        reading.files.append(Path(name))
        return read_text(Path(name))

    return _companions(path, [it.as_posix() for it in (*edge_files, *others)], load)


def _from_zip(path: Path) -> dict[str, TuFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            limits.check_limit(path, "files", len(members), limits.ZIP_MEMBERS, "Zip one dataset.")
            # zipfile stops at the size that a member declares, so this sum is a true bound.
            texts = [it for it in members if it.filename.lower().endswith(".txt")]
            size, most = (
                sum(it.file_size for it in texts),
                limits.unpacked_limit(path.stat().st_size),
            )
            limits.check_limit(path, "unpacked bytes", size, most, SPLIT_ADVICE)
            names = [it.filename for it in texts if "/._" not in f"/{it.filename}"]
            return _companions(
                path, names, lambda it: decode(_member(archive, it), f"{path}: {it}")
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path}: cannot unpack it ({error}). Copy it again, or unpack it."
        ) from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    # A read with no size would unpack all that is there before it cuts to the declared size.
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size + 1)
