"""Graphs that need no parsing: a pack, a benchmark or a `Graphs`. Flags still take effect."""

from dataclasses import replace
from pathlib import Path

from sdcli.data.reading import Reading
from sdcli.data.recipes import remake
from sdcli.files.pack import load_pack
from sdcli.graphs import Features, Graphs


def read(source: Path | Graphs, reading: Reading) -> Graphs:
    graphs, flags = load_pack(source) if isinstance(source, Path) else source, reading.flags
    reading.label_advice = "Pack the data again with --label-column."
    if flags.get("split_by") == "random":
        graphs = replace(graphs, part=None)
    if "ignore_labels" in flags:
        graphs = replace(graphs, y=None, class_names=())
    graphs = remake(graphs, reading)
    if "node_columns" in flags:
        graphs = replace(graphs, nodes=Features(), chemistry=None)
    if "edge_columns" in flags:
        graphs = replace(graphs, edges=Features())
    return graphs
