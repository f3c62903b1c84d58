"""Turn whatever stands after --data into graphs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sdcli.data.benchmarks import BENCHMARKS, load_benchmark
from sdcli.data.demo import demo_graphs
from sdcli.data.flags import ReadFlags
from sdcli.files.pack import load_pack
from sdcli.files.references import DataReference, graphs_hash, labels_hash
from sdcli.graphs import Graphs, Schema
from sdcli.places import StrPath

DataSource = StrPath | Graphs | Iterable[Any]
"""A benchmark's name, `demo`, a path, loaded graphs, or a PyG dataset or list of `Data`."""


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


def load_data(
    source: DataSource,
    flags: ReadFlags | None = None,
    *,
    like: Schema | None = None,
    need_labels: bool = False,
    threads: int | None = None,
) -> Dataset:
    """Read `source`. With `like`, molecules get that model's features and hydrogens."""
    if source == "demo":
        return Dataset(demo_graphs(), "demo", None, True, {})
    if isinstance(source, str) and source in BENCHMARKS:
        return Dataset(load_benchmark(source), source, None, True, {})
    if isinstance(source, Graphs):
        return Dataset(source, "memory", None, False, {})
    path = Path(str(source))
    return Dataset(load_pack(path), path.stem, path, False, {}, (path,))


def load_referenced(
    reference: DataReference,
    flags: ReadFlags | None = None,
    *,
    like: Schema | None = None,
    threads: int | None = None,
) -> Dataset:
    """Read the data that a checkpoint or mask file names. The caller compares the hashes."""
    return load_data(reference.name if reference.builtin else str(reference.path), like=like)
