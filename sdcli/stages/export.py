from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from sdcli.data.flags import ReadFlags, checked_flags
from sdcli.data.reading import DataNotFoundError
from sdcli.data.source import Dataset, DataSource, load_data, load_referenced
from sdcli.errors import InputError, check_choice
from sdcli.feedback import warn
from sdcli.files.masks import Masks, load_masks
from sdcli.files.outputs import number_part, plan_output, stem_of
from sdcli.graphs import Graphs
from sdcli.places import StrPath
from sdcli.stages import export_tables as tables
from sdcli.stages.export_csv import write_csv

ROWS = ("edge", "bond", "atom", "node", "graph")
"""What a row can stand for. `atom` and `node` are the same."""

_LACKING = "The table has no ids, symbols or SMILES."


@dataclass(frozen=True)
class ExportResult:
    path: Path
    per: str
    rows: int
    graphs: int
    columns: tuple[str, ...]


def export(
    masks: StrPath,
    *,
    per: str = "edge",
    top_k: int | None = None,
    threshold: float | None = None,
    data: DataSource | None = None,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> ExportResult:
    """Write a mask file as a CSV, with a row for each edge, bond, atom or graph.

    `top_k` and `threshold` choose each graph's rows, or for graphs, the bonds of the fragment.
    """
    check_choice("--per", per, ROWS)
    if top_k is not None and top_k < 1:
        raise InputError(f"--top-k must be 1 or more, not {top_k}.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be from 0 to 1, as scores are, not {threshold}.")
    scored = load_masks(masks)
    name = f"{stem_of(masks)}.{per}s"
    name += "" if top_k is None else f"-top{top_k}"
    name += "" if threshold is None else f"-min{number_part(threshold)}"
    path = plan_output(out, out_dir, f"{name}.csv", [masks])
    dataset = _find_data(scored, data, checked_flags(flags), threads)
    named = (scored.header.data, scored.header.model, *scored.header.members)
    plan_output(
        path, None, "", [*(it.path for it in named if it), *(dataset.files if dataset else ())]
    )
    graphs = None if dataset is None else _graphs_of(scored, dataset)

    if per == "graph":
        columns, rows = tables.graph_columns(scored, graphs, top_k, threshold), len(scored)
    else:
        if per in ("atom", "node"):
            items = tables.nodes_of(scored, graphs)
        else:
            items = tables.bonds_of(scored) if per == "bond" else tables.edges_of(scored)
        items = items.best(top_k, threshold)
        columns, rows = tables.item_columns(items, scored, graphs), len(items.graph)
    write_csv(path, columns, rows)
    return ExportResult(path, per, rows, len(scored), tuple(columns))


def _find_data(
    masks: Masks, data: DataSource | None, flags: ReadFlags, threads: int | None
) -> Dataset | None:
    named = masks.header.data
    if named is None:
        if data is not None:
            return load_data(data, flags, threads=threads)
        warn(f"{masks.path}: it names no data; give that with --data. {_LACKING}")
        return None
    try:
        return load_referenced(named, flags, threads=threads, moved_to=data)
    except DataNotFoundError as error:
        if data is not None:
            raise
        warn(f"{error} {_LACKING}")
        return None


def _graphs_of(masks: Masks, dataset: Dataset) -> Graphs:
    named, graphs = masks.header.data, dataset.graphs.with_ids(masks.graph_id)
    same = named is None or named.graphs_hash == dataset.reference.graphs_hash
    for name in ("graph_id", "edge_ptr", "edge_index"):
        same = same and np.array_equal(getattr(graphs, name), getattr(masks, name))
    if not same:
        raise InputError(
            f"{dataset.path or dataset.name}: these are not the graphs that {masks.path} scores. "
            "Give those with --data, or explain this data again."
        )
    return graphs
