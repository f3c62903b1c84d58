"""Denoising two passes that were computed elsewhere. It needs no model, and no torch."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sdcli.calibration import DEFAULT_ETA, check_eta, self_denoise
from sdcli.data.flags import ReadFlags, checked_flags, option
from sdcli.data.passes import GivenPasses, PassesSource, read_passes
from sdcli.data.reading import quoted
from sdcli.data.source import Dataset, DataSource, load_data
from sdcli.data.splits import split_ids
from sdcli.errors import InputError, check_choice
from sdcli.feedback import warn
from sdcli.files.masks import MaskHeader, Masks
from sdcli.files.outputs import SUFFIX, name_part, number_part, plan_output
from sdcli.graphs import Array, Graphs, owners, pointers
from sdcli.places import StrPath
from sdcli.stages.results import MasksResult, write_masks
from sdcli.stages.selection import SPLITS


@dataclass(frozen=True)
class _Placed:
    """The graphs of the mask file, and which of the given rows is each of their edges."""

    split: str
    graph_id: Array
    edge_ptr: Array
    edge_index: Array
    rows: Array
    y: Array | None = None
    truth: Array | None = None


def denoise_given(
    passes: PassesSource,
    data: DataSource | None,
    split: str | None,
    eta: float | None,
    out: StrPath | None,
    out_dir: StrPath | None,
    threads: int | None,
    flags: ReadFlags,
) -> MasksResult:
    eta = check_eta(DEFAULT_ETA if eta is None else eta)
    if split is not None:
        check_choice("split", split, SPLITS)
    if data is None and (idle := [*checked_flags(flags), *(["split"] if split else [])]):
        raise InputError(f"{option(idle[0])} applies to the graphs. Give them with --data.")
    given = read_passes(passes)
    dataset = None if data is None else load_data(data, flags, threads=threads)
    placed = _alone(given) if dataset is None else _on_graphs(given, dataset, split)
    stem = given.path.name.removesuffix(".gz").rsplit(".", 1)[0] if given.path else "passes"
    stem += f".{dataset.name}-{placed.split}" if dataset else ""
    inputs = (given.path, *(dataset.files if dataset else ()))
    path = plan_output(out, out_dir, name_part(f"{stem}.sd-eta{number_part(eta)}") + SUFFIX, inputs)
    header = MaskHeader(
        stage="denoise",
        data=dataset.reference if dataset else None,
        split=placed.split,
        class_names=dataset.graphs.class_names if dataset else (),
        rule="sd",
        eta=eta,
    )
    first, second = given.first[placed.rows], given.second[placed.rows]
    masks = Masks(
        header=header,
        graph_id=placed.graph_id,
        edge_ptr=placed.edge_ptr,
        edge_index=placed.edge_index,
        score=self_denoise(first, second, eta),
        first=first,
        second=second,
        truth=placed.truth if given.truth is None else given.truth[placed.rows],
        y=placed.y,
    )
    return write_masks(path, masks)


def _alone(given: GivenPasses) -> _Placed:
    graph = np.zeros(len(given.first), np.int64) if given.graph is None else given.graph
    graph_id, owner = _in_order_of_appearance(graph)
    if graph_id.dtype != np.int64:
        warn(
            f"{given.source}: without --data, its graph ids become numbers in order of appearance, "
            f"from 0 for {quoted(str(graph_id[0]))}."
        )
        graph_id = np.arange(len(graph_id), dtype=np.int64)
    rows, edge_ptr = np.argsort(owner, kind="stable"), pointers(np.bincount(owner))
    if given.ends is not None:
        return _Placed("all", graph_id, edge_ptr, given.ends[:, rows], rows)
    # Each edge gets a node of its own, so that no two are ever taken for one bond.
    place = (np.arange(len(rows)) - edge_ptr[owner[rows]]).astype(np.int32)
    return _Placed("all", graph_id, edge_ptr, np.stack([place, place]), rows)


def _in_order_of_appearance(values: Array) -> tuple[Array, Array]:
    """The distinct values, and each value's place among them."""
    distinct, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return distinct[order], np.argsort(order)[places]


def _on_graphs(given: GivenPasses, dataset: Dataset, split: str | None) -> _Placed:
    whole = dataset.graphs
    parts = {"all": whole.graph_id, **split_ids(whole)}
    graph = None if given.graph is None else _graph_ids(given, given.graph, dataset)
    if split is None and graph is not None:
        parts["subset"] = _in_order_of_appearance(graph)[0]
        listed, with_edges = np.sort(parts["subset"]), whole.graph_id[np.diff(whole.edge_ptr) > 0]
        fitting = (
            name
            for name, ids in parts.items()
            if np.array_equal(np.intersect1d(ids, with_edges), listed)
        )
        split = next(fitting, "subset")
    split = split or "all"
    graphs = whole.with_ids(parts[split])
    rows = _rows_of_edges(given, graph, graphs, f"{dataset.name} ({split})")
    return _Placed(
        split, graphs.graph_id, graphs.edge_ptr, graphs.edge_index, rows, graphs.y, graphs.truth
    )


def _graph_ids(given: GivenPasses, graph: Array, dataset: Dataset) -> Array:
    """Numbers are places in the data if they all can be; else they are the user's ids, as text."""
    graphs = dataset.graphs
    known = np.isin(graph, graphs.graph_id) if graph.dtype == np.int64 else None
    if known is not None and known.all():
        return graph
    ids: dict[str, int] = {}
    for name, graph_id in zip(graphs.names or (), graphs.graph_id.tolist(), strict=False):
        ids[name] = -1 if name in ids else graph_id
    distinct, places = np.unique(graph, return_inverse=True)
    found = np.array([ids.get(str(it), -1) for it in distinct], np.int64)[places]
    if (found < 0).any():
        by_place = known is not None and known.sum() >= (found >= 0).sum()
        row = int(np.argmin(known if by_place and known is not None else found >= 0))
        raise InputError(
            f"{given.source}, {given.place(row)}: {quoted(str(graph[row]))} names no single graph "
            f"of {dataset.name}. Give each graph's 0-based place in the data, or its unique id."
        )
    return found


def _rows_of_edges(given: GivenPasses, graph: Array | None, graphs: Graphs, name: str) -> Array:
    """Rows that name their graph and ends may come in any order; others follow the data's."""
    wanted = graphs.graph_id[owners(graphs.edge_ptr)]
    if graph is None:
        if len(given.first) != len(wanted):
            raise InputError(
                f"{given.source}: it has {len(given.first):,} rows, but {name} has {len(wanted):,} "
                "directed edges. Give a row for each, or add a graph column, or check --split."
            )
        graph = wanted
    _check_counts(given, graph, graphs, name)
    if given.ends is None:
        order, wanted_order = (np.argsort(it, kind="stable") for it in (graph, wanted))
    else:
        order = np.lexsort((*given.ends[::-1], graph))
        wanted_order = np.lexsort((*graphs.edge_index[::-1], wanted))
    rows = order[np.argsort(wanted_order)]
    if given.ends is not None and (differs := (given.ends[:, rows] != graphs.edge_index)).any():
        graph_id = wanted[differs.any(0).argmax()]
        spare = Counter(map(tuple, graphs.edge_index[:, wanted == graph_id].T.tolist()))
        for row in np.flatnonzero(graph == graph_id).tolist():
            source, target = given.ends[:, row].tolist()
            spare[source, target] -= 1
            if spare[source, target] < 0:
                raise InputError(
                    f"{given.source}, {given.place(row)}: graph {graph_id} of {name} has no edge "
                    f"from {source} to {target}, or no other. Number each graph's nodes from 0."
                )
    return rows


def _check_counts(given: GivenPasses, graph: Array, graphs: Graphs, name: str) -> None:
    if not (inside := np.isin(graph, graphs.graph_id)).all():
        row = int(inside.argmin())
        raise InputError(
            f"{given.source}, {given.place(row)}: graph {graph[row]} is not in {name}. "
            "Check --split, or leave it out."
        )
    ordered, edges = np.sort(graph), np.diff(graphs.edge_ptr)
    counts = ordered.searchsorted(graphs.graph_id, "right") - ordered.searchsorted(graphs.graph_id)
    if (counts != edges).any():
        at = int((counts != edges).argmax())
        graph_id = graphs.graph_id[at]
        start = f", from {given.place(int((graph == graph_id).argmax()))}" if counts[at] else ""
        raise InputError(
            f"{given.source}: graph {graph_id} has {counts[at]:,} rows{start}, but {edges[at]:,} "
            f"directed edges in {name}. Give a row for each edge, in both directions of a bond."
        )
