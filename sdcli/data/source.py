"""Turn whatever stands after --data into graphs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from sdcli.data.benchmarks import BENCHMARKS, load_benchmark, local_files
from sdcli.data.checks import checked_graphs
from sdcli.data.demo import demo_graphs
from sdcli.data.finish import finish, warn_if_one_way
from sdcli.data.flags import PATH_FLAGS, ReadFlags, checked_flags
from sdcli.data.formats import NODES_AND_EDGES, PARSED, PYG, TU, format_of, name_of
from sdcli.data.reading import DataNotFoundError, Reading, Skipped
from sdcli.errors import InputError
from sdcli.files.references import DataReference, graphs_hash, labels_hash
from sdcli.graphs import Graphs, Schema
from sdcli.places import StrPath

DataSource = StrPath | Graphs | Iterable[Any]
"""A benchmark's name, `demo`, a path, loaded graphs, or a PyG dataset or list of `Data`."""

BUILTIN = (*BENCHMARKS, "demo")
_MEMORY = "memory"


@dataclass(frozen=True)
class Dataset:
    """Graphs as they were read, and how to read them again."""

    graphs: Graphs
    name: str
    path: Path | None
    builtin: bool
    flags: dict[str, str | bool]
    files: tuple[Path, ...] = ()
    """Every file that was read, none of which an output may replace."""
    skipped: tuple[Skipped, ...] = ()

    @cached_property
    def reference(self) -> DataReference:
        return DataReference(
            name=self.name,
            path=None if self.path is None else str(self.path.resolve()),
            builtin=self.builtin,
            flags=self.flags,
            graphs_hash=graphs_hash(self.graphs),
            labels_hash=labels_hash(self.graphs),
        )


def builtin_name(source: object) -> str | None:
    """A name spelled exactly wins over a file of that name; `./3mr` is the file."""
    if isinstance(source, str) and source in BUILTIN:
        return source
    if isinstance(source, str | os.PathLike) and not os.path.lexists(source):
        name = str(source).lower().replace("_", "-")
        return name if name in BUILTIN else None
    return None


def data_name(source: DataSource) -> str:
    """What `Dataset.name` will be, known before any reading."""
    if not isinstance(source, str | os.PathLike):
        return _MEMORY
    return builtin_name(source) or name_of(_path(source))


def load_data(
    source: DataSource,
    flags: ReadFlags | None = None,
    *,
    like: Schema | None = None,
    need_labels: bool = False,
    threads: int | None = None,
) -> Dataset:
    """Read `source`. With `like`, molecules get that model's features and hydrogens."""
    if threads is not None and threads < 1:
        raise InputError(f"--threads must be 1 or more, not {threads}.")
    builtin, path = builtin_name(source), None
    reading = Reading(builtin or _MEMORY, checked_flags(flags), like, need_labels, threads)
    if builtin == "demo":
        graphs = PARSED.read(demo_graphs(), reading)
    elif builtin:
        reading.files += local_files(builtin)
        graphs = PARSED.read(load_benchmark(builtin), reading)
    elif isinstance(source, str | os.PathLike):
        path = _path(source)
        graphs = _read_path(path, reading)
    elif isinstance(source, Graphs):
        graphs = PARSED.read(checked_graphs(source, _MEMORY), reading)
    else:
        graphs = PYG.read(source, reading)
    graphs = finish(graphs, reading)
    return Dataset(
        graphs,
        data_name(source),
        path,
        builtin is not None,
        cast(dict[str, str | bool], dict(sorted(reading.flags.items()))),
        tuple(dict.fromkeys(filter(os.path.isfile, reading.files))),
        tuple(reading.skipped),
    )


def _path(source: StrPath) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on a name like ~a.csv)


def _read_path(path: Path, reading: Reading) -> Graphs:
    reading.source = str(path)
    reading.files.append(path)
    try:
        if not path.exists():
            raise DataNotFoundError(
                f"{path}: no such file or folder. Give a path, or one of: {', '.join(BUILTIN)}."
            )
        found = format_of(path, reading.flags)
        graphs = found.read(path, reading)
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    if found in (TU, NODES_AND_EDGES) and "undirected" not in reading.flags:
        warn_if_one_way(graphs, str(path))
    return graphs


def load_referenced(
    reference: DataReference,
    flags: ReadFlags | None = None,
    *,
    like: Schema | None = None,
    threads: int | None = None,
    moved_to: DataSource | None = None,
) -> Dataset:
    """Read the data that a checkpoint or mask file names. The caller compares the hashes.

    `flags` override the recorded ones. `moved_to` is the same data in another place or form, such
    as its pack: it gets those of the recorded flags that apply to it.
    """
    source = _recorded_place(reference) if moved_to is None else moved_to
    given = checked_flags(flags)
    recorded: dict[str, Any] = dict(checked_flags(reference.flags))
    overridden = {key for key, value in (flags or {}).items() if value is not None}
    for group in (
        {"split_by", "split_column"},
        {"label_column", "ignore_labels"},
        {"ignore_labels", "skip_unlabelled"},
    ):
        if group & set(given):
            overridden |= group
    found = PARSED if builtin_name(source) or isinstance(source, Graphs) else PYG
    if isinstance(source, str | os.PathLike) and found is PYG and os.path.exists(_path(source)):  # noqa: PTH110
        path = _path(source)
        found = format_of(path, cast(ReadFlags, recorded | given))
        folder = path if path.is_dir() else path.parent
        recorded |= {key: str(folder / recorded[key]) for key in PATH_FLAGS if key in recorded}
    if found is PARSED and moved_to is not None:
        # A pack was made with its columns already chosen.
        overridden |= {
            key for key in ("node_columns", "edge_columns") if recorded.get(key) != "none"
        }
    kept = {key: it for key, it in recorded.items() if found.takes(key) and key not in overridden}
    return load_data(source, cast(ReadFlags, kept | given), like=like, threads=threads)


def _recorded_place(reference: DataReference) -> StrPath:
    if reference.builtin:
        if reference.name not in BUILTIN:
            raise DataNotFoundError(f"No built-in data is named {reference.name!r}. Give --data.")
        return reference.name
    if reference.path is None:
        raise DataNotFoundError(
            "The graphs were given from Python, so no file holds them. Give them with --data."
        )
    if not os.path.exists(reference.path):  # noqa: PTH110
        raise DataNotFoundError(
            f"{reference.path}: the data is no longer there. Give its new place with --data."
        )
    return Path(reference.path)
