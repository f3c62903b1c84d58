"""The TU collection's text format, in a folder or a zip: NAME_A.txt and its companions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sdcli.data.assembly import as_float32, assemble, categories, numbered
from sdcli.data.labels import SEVERAL_TASKS, Classes, encode_labels
from sdcli.data.reading import Reading
from sdcli.data.tu_files import TuFile, tu_files
from sdcli.errors import InputError
from sdcli.graphs import Array, Features, Graphs, Layout


def read(path: Path, reading: Reading) -> Graphs:
    files = tu_files(path, reading)
    if "graph_indicator" not in files:
        raise InputError(f"{path}: NAME_graph_indicator.txt is missing. Put it beside NAME_A.txt.")
    indicator, pairs = files["graph_indicator"], files["A"]
    owner = indicator.integers(1)[:, 0] - 1
    if not len(owner):
        raise InputError(f"{path}: {indicator.name} is empty, so there is no graph. Check it.")
    most = len(owner) + len(files["graph_labels"].lines if "graph_labels" in files else ())
    if (stray := (owner < 0) | (owner >= most)).any():
        raise indicator.fault(int(stray.argmax()), "graphs are numbered 1, 2, 3 and so on")
    count = max(int(owner.max()) + 1, most - len(owner))

    given = pairs.integers(2).T
    ends = np.where((given >= 1) & (given <= len(owner)), given - 1, -1)
    end_owner = np.append(owner, -1)[ends]
    edge_owner = np.where(end_owner[0] >= 0, *end_owner)
    outside = np.flatnonzero((ends < 0).any(0) | (end_owner[0] != end_owner[1]))
    for row in outside.tolist():
        reason = f"the edge from {given[0, row]} to {given[1, row]} points outside its graph"
        reading.reject_row(edge_owner, pairs.place, row, reason)
    ends[:, outside] = -1

    truth = None
    if marks := files.get("edge_gt"):
        truth = marks.integers(1)[:, 0] != 0
        marks.check_rows(len(truth), len(edge_owner), "edges")
    nodes = _features(files, "node", owner, reading)
    edges = _features(files, "edge", edge_owner, reading)
    y, class_names = _labels(files, count, reading)
    graphs = assemble(count, owner, ends, nodes, edges, truth)
    return replace(graphs, y=y, class_names=class_names)


def _features(files: dict[str, TuFile], what: str, owner: Array, reading: Reading) -> Features:
    chosen = str(reading.flags.get(f"{what}_columns", "labels,attributes"))
    kinds = set(chosen.replace(",", " ").split()) - {"none"}
    if f"{what}_columns" in reading.flags and any(f"{what}_{it}" not in files for it in kinds):
        raise InputError(
            f"{reading.source}: --{what}-columns {chosen} names no file of it. "
            "For TU data, give labels, attributes or none."
        )
    features = Features()
    if "attributes" in kinds and (file := files.get(f"{what}_attributes")):
        values = as_float32(file.numbers())
        file.check_rows(len(values), len(owner), f"{what}s")
        for row in np.flatnonzero(~np.isfinite(values).all(1)).tolist():
            reading.reject_row(owner, file.place, row, "a feature is NaN or infinite")
        features = numbered(values)
    if "labels" in kinds and (file := files.get(f"{what}_labels")) and len(owner):
        labels = file.integers()
        file.check_rows(len(labels), len(owner), f"{what}s")
        flat = labels.shape[1] == 1
        distinct, places = np.unique(labels, return_inverse=True, axis=None if flat else 0)
        names = ["|".join(map(str, np.atleast_1d(it).tolist())) for it in distinct]
        vocabulary, codes = categories(names, reading.source, what)
        layout = Layout(vocabulary, features.layout.columns)
        features = Features(layout, codes[places.reshape(-1)], features.values)
    return features


def _labels(files: dict[str, TuFile], count: int, reading: Reading) -> Classes:
    reading.label_advice = "Add NAME_graph_labels.txt."
    if "ignore_labels" in reading.flags:
        return None, ()
    file = files.get("graph_labels")
    if file is None:
        if "graph_attributes" in files:
            reading.refuse_labels("it has graph attributes, and regression is not supported yet")
        return None, ()
    cells = list(filter(None, (line.strip(" \t,;") for line in file.text.split("\n"))))
    file.check_rows(len(cells), count, "graphs")
    if any("," in cell for cell in cells):
        reading.refuse_labels(f"{file.name} has several columns, and {SEVERAL_TASKS}")
        return None, ()
    reading.label_place = file.place
    return encode_labels(cells, reading, file.name)
