import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from sdcli import metrics
from sdcli.core.device import computing_on
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.masks import Masks, load_masks
from sdcli.graphs import Array
from sdcli.metrics import Undefined
from sdcli.places import StrPath
from sdcli.stages.model_source import UserModel, open_model
from sdcli.stages.origin import trace_origin
from sdcli.stages.requirements import Requirement

METRICS = (
    *("auc", "graph_auc", "acc", "spa", "fid_minus", "fid_plus", "esc"),
    *("class_auc", "balanced_acc"),
)


@dataclass(frozen=True)
class FileMetrics:
    """Fractions. A metric that is None has its cause in `reasons`."""

    path: Path | None
    graphs: int
    trained_graphs: int | None
    auc: float | None
    graph_auc: float | None
    acc: float | None
    spa: float | None
    fid_minus: float | None
    fid_plus: float | None
    esc: float | None
    class_auc: float | None
    balanced_acc: float | None
    reasons: dict[str, str]


@dataclass(frozen=True)
class Failure:
    path: Path | None
    requirement: str
    value: float | None


@dataclass(frozen=True)
class EvaluateResult:
    files: list[FileMetrics]
    mean: dict[str, float | None]
    """Over the files that have the metric, as is `std`, a population deviation."""
    std: dict[str, float | None]
    failed: list[Failure]
    """The requirements that were not met."""


def evaluate(
    masks: StrPath | Sequence[StrPath],
    *,
    ckpt: StrPath | None = None,
    data: DataSource | None = None,
    require: str | Sequence[str] = (),
    model: UserModel | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> EvaluateResult:
    """Measure mask files. Fidelity and `esc` run the model: `ckpt`, or the one each file names."""
    texts = [require] if isinstance(require, str) else require
    requirements = [Requirement.parse(part, METRICS) for text in texts for part in text.split(",")]
    paths = [masks] if isinstance(masks, str | os.PathLike) else list(masks)
    if not paths:
        raise InputError("No mask file was given.")
    files = []
    with computing_on(device, threads) as chosen:
        given = open_model(ckpt, model) if ckpt is not None or model is not None else None
        for path in paths:  # A wrong file should not wait for those before it.
            if given and not (loaded := load_masks(path)).header.members:
                given.check_made(loaded)
            elif len(paths) > 1:
                load_masks(path)
        for path in paths:
            loaded, passes = load_masks(path), None
            named = None if loaded.header.members else given
            origin = trace_origin(loaded, named, data, flags, threads, graphs_alone=False)
            if origin.source and origin.selection:
                origin.source.warn_if_adapted_otherwise(loaded.header.rule, loaded.header.eta)
                graphs = origin.selection.graphs
                passes = origin.source.runner(graphs, chosen).re_explain(graphs, loaded.score)
            files.append(measure(origin.masks, passes, origin.why_not))

    known = {
        key: [it for file in files if (it := getattr(file, key)) is not None] for key in METRICS
    }
    return EvaluateResult(
        files=files,
        mean={key: float(np.mean(values)) if values else None for key, values in known.items()},
        std={key: float(np.std(values)) if values else None for key, values in known.items()},
        failed=[
            Failure(file.path, str(bound), getattr(file, bound.metric))
            for file in files
            for bound in requirements
            if not bound.holds(getattr(file, bound.metric))
        ],
    )


def measure(
    masks: Masks, passes: dict[str, Array] | None = None, why_not: str = "the model was not run"
) -> FileMetrics:
    """`passes` are those of `Runner.re_explain`; without them, `why_not` is the reason given."""

    def rerun() -> dict[str, Array]:
        if passes is None:
            raise Undefined(why_not)
        return passes

    score, ptr, y = masks.score, masks.edge_ptr, masks.y
    logits = masks.logits if passes is None else passes.get("logits")
    definitions: dict[str, Callable[[], float]] = {
        "auc": lambda: metrics.edge_auc(score, masks.truth),
        "graph_auc": lambda: metrics.graph_auc(score, masks.truth, ptr),
        "acc": lambda: metrics.accuracy(logits, y),
        "spa": lambda: metrics.mean_over_graphs(score, ptr),
        "fid_minus": lambda: metrics.changed_share(logits, rerun().get("logits_again")),
        "fid_plus": lambda: metrics.changed_share(logits, rerun().get("logits_rest")),
        "esc": lambda: metrics.mean_over_graphs(np.abs(score - rerun()["again"]), ptr),
        "class_auc": lambda: metrics.class_auc(logits, y),
        "balanced_acc": lambda: metrics.balanced_accuracy(logits, y),
    }
    values: dict[str, float | None] = dict.fromkeys(METRICS)
    reasons = {}
    for key, definition in definitions.items():
        try:
            values[key] = definition()
        except Undefined as undefined:
            reasons[key] = str(undefined)
    trained = None if masks.trained is None else int(masks.trained.sum())
    if trained:
        warn(
            f"{masks.path}: {trained} of its {len(masks)} graphs trained the model, "
            "so these metrics flatter it."
        )
    return FileMetrics(masks.path, len(masks), trained, **values, reasons=reasons)
