"""The four benchmarks by name: found or downloaded, checked by their graphs, parsed once."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sdcli.data.reading import DataNotFoundError
from sdcli.errors import InputError, SdError
from sdcli.feedback import progress
from sdcli.files.outputs import atomic_write
from sdcli.files.pack import load_pack, save_pack
from sdcli.files.references import content_hash, graphs_hash, labels_hash
from sdcli.graphs import Graphs
from sdcli.places import cache_folder

_GITHUB, _RAW = "https://github.com", "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Benchmark:
    file: str
    reader: str
    """A function of `benchmark_files`."""
    digest: str
    """Of the graphs and labels, since copies of a file differ in their bytes."""
    url: str


BENCHMARKS = {
    "ba-2motifs": Benchmark(
        "BA-2motif.pkl",
        "read_ba_2motifs",
        "1cb030254e10d6de1587b98f22c2d875",
        f"{_GITHUB}/flyingdoog/PGExplainer/raw/master/dataset/BA-2motif.pkl",
    ),
    "3mr": Benchmark(
        "3MR.csv",
        "read_3mr",
        "a82900efe9ed889344ed1b5e6148f96c",
        f"{_RAW}/EdAguilarB/GNN_XAI/811a69def0b715a1bfb4c616e7c6394b6c515923"
        "/data/datasets/3MR/raw/3MR.csv",
    ),
    "benzene": Benchmark(
        "benzene_smiles.csv",
        "read_benzene",
        "34526329d6662517d0700af2f0e43eda",
        f"{_RAW}/google-research/graph-attribution/03e7495379df26a21395b25c6a14d92dc27fc3b0"
        "/data/benzene/benzene_smiles.csv",
    ),
    "mutagenicity": Benchmark(
        "Mutagenicity.zip",
        "read_mutagenicity",
        "86664dfc00d8f017ab982c1cbc380f6f",
        f"{_GITHUB}/flyingdoog/PGExplainer/raw/51edc7b3000e980635f68618af027ae24297f6e5"
        "/dataset/Mutagenicity.zip",
    ),
}


def digest_of(graphs: Graphs) -> str:
    return content_hash([graphs_hash(graphs), labels_hash(graphs)])[:32]


def local_files(name: str) -> list[Path]:
    """Where the benchmark's published file is looked for, in order."""
    folders = [os.environ.get("SD_DATA"), cache_folder()]
    return [Path(it).expanduser() / BENCHMARKS[name].file for it in folders if it]


def load_benchmark(name: str) -> Graphs:
    benchmark = BENCHMARKS[name]
    packed = cache_folder() / f"{name}-{benchmark.digest[:12]}.safetensors"
    with suppress(InputError, OSError):
        graphs = load_pack(packed)
        if digest_of(graphs) == benchmark.digest:
            return graphs
    graphs = _from_published_file(name)
    # The write is a rename, so jobs that race leave one whole pack; a failure only costs time.
    with suppress(SdError, OSError):
        packed.parent.mkdir(parents=True, exist_ok=True)
        save_pack(packed, graphs)
    return graphs


def _from_published_file(name: str) -> Graphs:
    *given, cached = local_files(name)
    for path in given:
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a closed folder)
            return _parse(name, path, str(path))
    if os.path.isfile(cached):  # noqa: PTH113
        with suppress(_WrongFileError):
            return _parse(name, cached, str(cached))
    with tempfile.TemporaryDirectory() as folder:
        download = _download(name, Path(folder))
        graphs = _parse(name, download, BENCHMARKS[name].url)
        with suppress(SdError, OSError):
            cached.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(cached) as temporary:
                temporary.write_bytes(download.read_bytes())
    return graphs


class _WrongFileError(InputError):
    pass


def _parse(name: str, path: Path, origin: str) -> Graphs:
    from sdcli.data import benchmark_files

    benchmark = BENCHMARKS[name]
    try:
        graphs: Graphs = getattr(benchmark_files, benchmark.reader)(path)
        if digest_of(graphs) != benchmark.digest:
            raise ValueError("it holds other graphs or labels")
    except SdError:
        raise
    except Exception as error:  # A foreign pickle or archive can fail in any way.
        raise _WrongFileError(
            f"{origin}: this is not the {name} benchmark ({error}). Put the published "
            f"{benchmark.file} in the folder SD_DATA; to read a file of your own, give its path."
        ) from error
    return graphs


def _download(name: str, folder: Path) -> Path:
    import pooch

    benchmark = BENCHMARKS[name]
    path = folder / benchmark.file
    try:
        with progress(f"Downloading {benchmark.file}", 1) as advance:
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(benchmark.url, str(path), None)
            advance()
    except OSError as error:
        places = local_files(name)
        other = "" if len(places) > 1 else ", or in a folder that SD_DATA names"
        raise DataNotFoundError(
            f"{name}: {benchmark.file} is not here, and its download failed "
            f"({type(error).__name__}). Fetch {benchmark.url} and put it at {places[0]}{other}."
        ) from error
    return path
