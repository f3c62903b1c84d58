"""The input formats. To add one, write a module with `read(path, reading)` and list it here."""

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdcli.data.flags import ReadFlags, option
from sdcli.data.reading import DataNotFoundError, Reading
from sdcli.errors import InputError
from sdcli.graphs import Graphs

_ANY = ("skip_invalid", "skip_unlabelled", "ignore_labels", "split_by")
_CHEMISTRY = ("hydrogens", "atom_features", "truth_smarts")
_COLUMNS = ("label_column", "id_column", "split_column")
_GRAPH = ("undirected", "node_columns", "edge_columns")
_MOLECULES = (*_CHEMISTRY, *_COLUMNS, "smiles_column")


@dataclass(frozen=True)
class Format:
    module: str
    title: str
    flags: tuple[str, ...]
    """The flags that have an effect on it, beside those that all formats take."""
    endings: tuple[str, ...] = ()

    def takes(self, key: str) -> bool:
        return key in _ANY or key in self.flags

    def read(self, source: Any, reading: Reading) -> Graphs:
        refused = [option(key) for key, on in reading.flags.items() if on and not self.takes(key)]
        if reading.flags.get("split_by") == "scaffold" and not self.takes("truth_smarts"):
            refused.append("--split-by scaffold")
        if self in (PARSED, PYG):
            chosen = {key: reading.flags.get(key, "none") for key in _GRAPH[1:]}
            refused += [f"{option(key)} {it}" for key, it in chosen.items() if it != "none"]
        if refused:
            raise InputError(
                f"{reading.source}: {' and '.join(refused)} cannot apply to {self.title}. "
                "Leave that out."
            )
        graphs: Graphs = importlib.import_module(f"sdcli.data.{self.module}").read(source, reading)
        return graphs


_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".txt")
PARSED = Format(
    "parsed", "graphs that are already parsed", (*_CHEMISTRY, *_GRAPH), (".safetensors",)
)
PYG = Format("pyg", "PyG data", (*_GRAPH, *_COLUMNS, "truth_column"))
TU = Format("tu", "TU data", _GRAPH, (".zip", "_a.txt"))
NODES_AND_EDGES = Format(
    "node_edge_csv", "tables of nodes and edges", (*PYG.flags, "edge_table", "graph_table")
)
MOLECULE_TABLE = Format("molecule_table", "a table of molecules", _MOLECULES, _TABLE_ENDINGS)
FORMATS = (
    PARSED,
    TU,
    MOLECULE_TABLE,
    Format("smi", "a SMILES file", _MOLECULES, (".smi", ".smiles", ".ism", ".cxsmiles")),
    Format("sdf", "an SDF file", (*_CHEMISTRY, *_COLUMNS), (".sdf", ".sd", ".mol")),
    Format("node_link", "node-link JSON", PYG.flags, (".json", ".jsonl", ".ndjson")),
)


def format_of(path: Path, flags: ReadFlags) -> Format:
    if path.is_dir():
        if tu_edge_files(path):
            return TU
        if table_beside(path, "nodes"):
            return NODES_AND_EDGES
        raise InputError(
            f"{path}: this folder holds neither NAME_A.txt nor nodes.csv. Name a file in it."
        )
    if not path.is_file():
        raise DataNotFoundError(f"{path}: this is not a regular file. Save the data in one.")
    name = path.name.lower().removesuffix(".gz")
    found = next((it for it in FORMATS if name.endswith(it.endings)), None)
    if found is MOLECULE_TABLE and "smiles_column" not in flags:
        paired = table_beside(path, "nodes") and table_beside(path, "edges")
        if paired or "edge_table" in flags or "graph_table" in flags:
            return NODES_AND_EDGES
    if found is not None:
        return found
    with path.open("rb") as file:
        if file.read(9)[7:] == b"\0{":
            return PARSED
    endings = ", ".join(it.endings[0] for it in FORMATS)
    advice = "Save it as CSV." if name.endswith((".xlsx", ".xls", ".ods", ".parquet")) else ""
    if name.endswith((".pt", ".pth", ".pkl", ".pickle")):
        advice = "A pickle can run code, so load it in Python and give the graphs to sdcli.pack."
    raise InputError(f"{path}: unknown format. {advice or f'The endings read are {endings}.'}")


def name_of(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def tu_edge_files(path: Path) -> list[Path]:
    """NAME_A.txt: the file itself, or the nearest in the folder, such as PyG's NAME/raw/."""
    if not path.is_dir():
        return [path]
    for depth in range(3):
        if found := sorted(path.glob("*/" * depth + "[!.]*_[Aa].txt")):
            return found
    return []


def table_beside(path: Path, role: str) -> Path | None:
    """`edges.csv` for `nodes.csv` or for their folder; `a_edges.csv` for `a_nodes.csv`."""
    if path.is_dir():
        pattern = re.compile(rf"(?i)(.*[_. -])?{role}\.(csv|tsv)(\.gz)?")
        found = [it for it in path.iterdir() if pattern.fullmatch(it.name) and it.name[0] != "."]
        if len(found) > 1:
            raise InputError(f"{path}: it holds several tables of {role}. Name the nodes' file.")
        return found[0] if found else None
    match = re.fullmatch(r"(?is)(.*)(nodes|edges)(.*)", path.name)
    spellings = (role, role.title(), role.upper())
    names = [f"{match[1]}{it}{match[3]}" for it in spellings] if match else []
    return next(filter(Path.is_file, map(path.with_name, names)), None)
