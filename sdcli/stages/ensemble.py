from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix
from pathlib import Path

import numpy as np

from sdcli.calibration import mean_and_spread, mean_prediction, pairwise_difference
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.masks import MaskHeader, Masks, load_masks, save_masks
from sdcli.files.outputs import SUFFIX, name_part, number_part, plan_output
from sdcli.files.references import content_hash
from sdcli.graphs import Array
from sdcli.metrics import mean_over_graphs
from sdcli.places import StrPath


@dataclass(frozen=True)
class EnsembleResult:
    path: Path
    models: int
    graphs: int
    edges: int
    disagreement: float | None
    """The mean over pairs of models, and over graphs, of the mean absolute difference."""


def ensemble(
    masks: Sequence[StrPath], *, out: StrPath | None = None, out_dir: StrPath | None = None
) -> EnsembleResult:
    """Average several models' masks, and their class probabilities, over the same graphs."""
    if isinstance(masks, str | Path) or len(masks) < 2:
        raise InputError("An ensemble needs at least two mask files.")
    members = [load_masks(path) for path in masks]
    combined = combine(members)
    named = [it.path for m in members for it in (m.header.model, m.header.data) if it]
    path = plan_output(out, out_dir, _default_name(members, combined.header), [*masks, *named])
    save_masks(path, combined)
    disagreement = None
    if len(combined.score):
        differences = pairwise_difference([member.score for member in members])
        disagreement = mean_over_graphs(differences, combined.edge_ptr)
    return EnsembleResult(path, len(members), len(combined), len(combined.score), disagreement)


def combine(members: Sequence[Masks]) -> Masks:
    """The ensemble's masks, in memory."""
    base = members[0]
    for member in members[1:]:
        _check_same_graphs(base, member)
    makers = [it for m in members for it in m.header.members or [m.header.model] if it]
    if len({maker.explainer_hash for maker in makers}) < len(makers):
        warn("Some of these files come from the same model, which therefore counts more than once.")
    rules, etas = ({getattr(m.header, key) for m in members} for key in ("rule", "eta"))
    if len(rules) > 1:
        warn("These files were not all calibrated by the same rule.")
    rule = rules.pop() if len(rules) == 1 else "mixed"
    header = MaskHeader(
        stage="ensemble",
        data=base.header.data,
        split=base.header.split,
        class_names=base.header.class_names,
        rule=rule,
        eta=etas.pop() if len(etas) == 1 else None,
        members=tuple(makers),
    )
    score, spread = mean_and_spread([member.score for member in members])
    return replace(
        base,
        header=header,
        score=score,
        spread=spread,
        first=None,
        second=None,
        truth=_agreed(members, "truth", "true edges"),
        y=_agreed(members, "y", "labels"),
        logits=_mean_logits(members),
        trained=_trained_any(members),
        path=None,
    )


def _check_same_graphs(base: Masks, other: Masks) -> None:
    hashes = {it.header.data.graphs_hash for it in (base, other) if it.header.data}
    arrays = ("graph_id", "edge_ptr", "edge_index")
    if len(hashes) > 1 or not all(
        np.array_equal(getattr(base, a), getattr(other, a)) for a in arrays
    ):
        raise InputError(
            f"{other.path}: it scores other graphs ({_graphs_of(other)}) than {base.path} "
            f"({_graphs_of(base)}). Run every model on the same --data and --split."
        )
    if len({it.header.class_names for it in (base, other) if it.logits is not None}) > 1:
        raise InputError(f"{other.path}: its model has other classes than that of {base.path}.")


def _graphs_of(masks: Masks) -> str:
    name = masks.header.data.name if masks.header.data else "unnamed data"
    return f"{len(masks)} of {name}, split {masks.header.split}"


def _agreed(members: Sequence[Masks], name: str, what: str) -> Array | None:
    known = [array for member in members if (array := getattr(member, name)) is not None]
    if any(not np.array_equal(known[0], array) for array in known[1:]):
        warn(f"These files disagree on the {what}; the first file's are kept.")
    return known[0] if known else None


def _mean_logits(members: Sequence[Masks]) -> Array | None:
    logits = [member.logits for member in members if member.logits is not None]
    if len(logits) == len(members) and len({it.shape for it in logits}) == 1:
        return mean_prediction(logits)
    if logits:
        warn("Not every file holds a prediction over the same classes, so the ensemble has none.")
    return None


def _trained_any(members: Sequence[Masks]) -> Array | None:
    known = [member.trained for member in members if member.trained is not None]
    if not known:
        return None
    by_any = np.max(known, axis=0)
    if leaked := int((by_any != np.min(known, axis=0)).sum()):
        warn(f"{leaked} of these graphs were held out for one model but trained another.")
    return by_any


def _default_name(members: Sequence[Masks], header: MaskHeader) -> str:
    """`gsat-gin-3mr.ensemble5-1a2b3c.3mr-test.sd-eta1`; the hash tells sets of models apart."""
    names = [maker.name for maker in header.members]
    shared = commonprefix(names).removesuffix("seed")  # noqa: RUF071
    which = content_hash(sorted(content_hash([member.score]) for member in members))[:6]
    variant = header.rule or "raw"
    if header.eta is not None:
        variant += f"-eta{number_part(header.eta)}"
    graphs = f"{header.data.name if header.data else 'graphs'}-{header.split}"
    stem = f"{shared.rstrip('-_.')}.ensemble{len(members)}-{which}.{graphs}.{variant}"
    return name_part(stem) + SUFFIX
