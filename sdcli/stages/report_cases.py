"""Which graphs a report draws, and what it says of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sdcli.calibration import log_probabilities
from sdcli.errors import InputError
from sdcli.figures.cases import Case, picture_of
from sdcli.figures.drawing import readable
from sdcli.graphs import Array, segment_sums
from sdcli.stages.subject import Subject

MOST_CASES = 100


@dataclass(frozen=True)
class Shown:
    """What the cases of a report show."""

    panels: Mapping[str, Array]
    """E scores under each title."""
    interest: Array
    """E: graphs are ranked by its mean, and a large one is cut to where it is highest."""
    interest_name: str
    logits: Sequence[Array | None]
    """Before and after denoising, or just the one prediction."""


def named_rows(subject: Subject, graph_ids: Sequence[int], ids: Sequence[str]) -> list[int]:
    """The places in the mask file of the graphs that the user named."""
    masks, rows = subject.masks, []
    names = subject.selection.graphs.names if subject.selection else None
    among = f"among the {len(masks):,} graphs of the {masks.header.split} split"
    wider = "" if masks.header.split == "all" else ", or give --ckpt with --split all"
    for graph_id in graph_ids:
        if not len(found := np.flatnonzero(masks.graph_id == graph_id)):
            some = ", ".join(map(str, masks.graph_id[:3]))
            raise InputError(f"--graph-id {graph_id}: it is not {among}. Try {some}{wider}.")
        rows += found.tolist()
    if ids and names is None:
        raise InputError("--id: these graphs have no ids of their own. Use --graph-id, or --data.")
    known = list(names) if ids and names else []
    for wanted in map(str, ids):
        if wanted not in known:
            some = ", ".join(repr(readable(name, 30)) for name in known[:3])
            raise InputError(f"--id {wanted!r}: it is not {among}. Try {some}{wider}.")
        rows += [row for row, name in enumerate(known) if name == wanted]
    return list(dict.fromkeys(rows))


def mean_interest(shown: Shown, edge_ptr: Array) -> Array:
    """G. A graph without edges comes last."""
    counts = np.diff(edge_ptr)
    return np.where(counts > 0, segment_sums(shown.interest, edge_ptr) / counts.clip(1), -1)


def most_changed(shown: Shown, edge_ptr: Array, count: int, taken: Sequence[int]) -> list[int]:
    order = np.argsort(-mean_interest(shown, edge_ptr), kind="stable")
    return order[~np.isin(order, taken)][:count].tolist()


def case_at(subject: Subject, shown: Shown, row: int) -> Case:
    masks = subject.masks
    edges = slice(*masks.edge_ptr[row : row + 2])
    # The data's own elements are drawn, where the model's vocabulary may have only a `*`.
    whole = subject.selection.dataset.graphs if subject.selection else None
    graph = whole.with_ids(masks.graph_id[row : row + 1]) if whole else None
    picture = picture_of(
        masks.edge_index[:, edges],
        {title: scores[edges] for title, scores in shown.panels.items()},
        None if masks.truth is None else masks.truth[edges],
        shown.interest[edges],
        graph,
    )
    name = readable(graph.names[0]) if graph and graph.names else ""
    facts = [f"graph {masks.graph_id[row]}"] if name else []
    if masks.y is not None and masks.y[row] >= 0:
        facts.append(f"label: {_class_name(subject, int(masks.y[row]))}")
    facts += _predictions(subject, shown.logits, row)
    if edges.stop > edges.start:
        facts.append(f"mean {shown.interest_name} {shown.interest[edges].mean():.3f}")
    smiles = readable(graph.smiles[0], 600) if graph and graph.smiles else ""
    return Case(name or f"Graph {masks.graph_id[row]}", facts, smiles, picture)


def _predictions(subject: Subject, logits: Sequence[Array | None], row: int) -> list[str]:
    facts = []
    for when, known in zip(("predicted", "denoised"), logits, strict=False):
        if known is not None:
            chances = np.exp(log_probabilities(known[row : row + 1])[0])
            name = _class_name(subject, int(chances.argmax()))
            facts.append(f"{when}: {name} (p = {chances.max():.2f})")
    return facts


def _class_name(subject: Subject, place: int) -> str:
    names = subject.masks.header.class_names
    return readable(names[place], 40) if place < len(names) else str(place)
