import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from sdcli.stages.model_source import ModelSource, UserModel, model_of_masks, open_model
from sdcli.stages.requirements import Requirement
from sdcli.stages.selection import Selection, graphs_of_masks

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
            source, selection, why_not = _model_and_graphs(loaded, given, data, flags, threads)
            if selection and (data is not None or flags):
                loaded = _with_labels(loaded, selection)
            if source and selection:
                source.warn_if_adapted_otherwise(loaded.header.rule, loaded.header.eta)
                runner = source.runner(selection.graphs, chosen)
                passes = runner.re_explain(selection.graphs, loaded.score)
            files.append(measure(loaded, passes, why_not))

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


def _model_and_graphs(
    masks: Masks,
    given: ModelSource | None,
    data: DataSource | None,
    flags: ReadFlags,
    threads: int | None,
) -> tuple[ModelSource | None, Selection | None, str]:
    """What the user named must work. What only the file names may be gone, for a stated reason."""
    source, why_not = None, ""
    if masks.header.model is None:
        why_not = "an ensemble is not one model" if masks.header.members else "there is no model"
    else:
        try:
            source = given or model_of_masks(masks)
        except InputError as error:
            why_not = str(error)
            warn(f"Fidelity and esc are left out. {error}")
    if source is None and data is None and not flags:
        return None, None, why_not
    try:
        return source, graphs_of_masks(masks, source, data, flags, threads), why_not
    except InputError as error:
        if given or data is not None or flags:
            raise
        warn(f"Fidelity and esc are left out. {error}")
        return None, None, str(error)


def _with_labels(masks: Masks, selection: Selection) -> Masks:
    """Labels and true edges from data that the user named replace those in the file."""
    graphs, y = selection.graphs, masks.y
    if graphs.y is not None and masks.header.class_names in ((), graphs.class_names):
        y = graphs.y
    return replace(masks, y=y, truth=masks.truth if graphs.truth is None else graphs.truth)
