"""What each kind of step does: the stage of that name, on the step's files."""

import random
from collections.abc import Callable
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any

from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.checkpoint import load_checkpoint
from sdcli.files.masks import load_masks
from sdcli.stages.adapt import adapt, select_eta
from sdcli.stages.denoise import denoise
from sdcli.stages.diagnose import diagnose
from sdcli.stages.ensemble import combine, ensemble
from sdcli.stages.evaluate import METRICS, FileMetrics, evaluate, measure
from sdcli.stages.explain import explain
from sdcli.stages.finetune import finetune
from sdcli.stages.sweep.steps import Step
from sdcli.stages.train import train

MOST_SUBSETS = 1000

Measured = list[dict[str, Any]]


def act(step: Step, device: str, threads: int) -> Measured:
    """Write the step's output, and return the cells that it gives to result rows."""
    shared: dict[str, Any] = step.data | {"device": device, "threads": threads}
    if step.output:
        shared |= {"out": step.output}
    first, *others = step.inputs or [Path()]
    match step.stage:
        case "train":
            _resuming(step, lambda: train(config=step.options["config"], resume=True, **shared))
        case "finetune":
            options = step.options | shared
            _resuming(step, lambda: finetune(first, teacher=others, resume=True, **options))
        case "select-eta":
            select_eta(first, **step.options, **shared)
        case "adapt":
            adapt(first, **step.options, **shared)
        case "explain":
            explain(first, **step.options, **shared)
        case "denoise":
            options = dict(step.options)
            if others:  # The first checkpoint keeps its own head, and takes the second's η.
                options["eta"] = load_checkpoint(others[0]).header.eta
            denoise(first, **options, **shared)
        case "evaluate":
            metrics = evaluate(first, ckpt=others[0], **shared).files[0]
            return [_cells(metrics, load_masks(first).header.eta)]
        case "diagnose":
            return [_correlations(first, others[0], shared)]
        case "ensemble":
            return _ensembles(step)
    return []


def is_adoptable(step: Step) -> bool:
    """Whether `train` or `finetune`, run by hand, has already written this step's output."""
    if step.stage not in ("train", "finetune") or len(step.inputs) > 1 or step.output is None:
        return False
    try:
        header = load_checkpoint(step.output).header
        if step.stage == "train":
            return header.run_hash == step.options["run_hash"]
        parent = load_checkpoint(step.inputs[0]).reference()
    except InputError:
        return False
    return (
        header.parent is not None
        and header.parent.explainer_hash == parent.explainer_hash
        and header.training.epochs == step.options["epochs"]
    )


def subsets(count: int, size: int) -> list[tuple[int, ...]]:
    """All of them, or where they are too many, a fixed random sample."""
    if comb(count, size) <= MOST_SUBSETS:
        return list(combinations(range(count), size))
    warn(f"{count} models have too many subsets of {size}, so {MOST_SUBSETS} are drawn at random.")
    generator = random.Random(0)
    drawn: set[tuple[int, ...]] = set()
    while len(drawn) < MOST_SUBSETS:
        drawn.add(tuple(sorted(generator.sample(range(count), size))))
    return sorted(drawn)


def _resuming(step: Step, fit: Callable[[], object]) -> None:
    """A killed run goes on where it was, unless its inputs have changed since."""
    unfinished = Path(f"{step.output}.resume")
    try:
        fit()
    except InputError as error:
        if not str(error).startswith(f"{unfinished}:"):
            raise
        unfinished.unlink()
        fit()


def _ensembles(step: Step) -> Measured:
    ensemble(step.inputs, out=step.output)
    members = [load_masks(path) for path in step.inputs]
    measured = []
    for subset in subsets(len(members), step.options["size"]):
        combined = combine([members[place] for place in subset])
        measured.append(_cells(measure(combined), combined.header.eta) | {"members": subset})
    return measured


def _cells(metrics: FileMetrics, eta: float | None) -> dict[str, Any]:
    return {key: getattr(metrics, key) for key in METRICS} | {"eta_used": eta}


def _correlations(masks: Path, ckpt: Path, shared: dict[str, Any]) -> dict[str, Any]:
    found = diagnose(masks, ckpt=ckpt, grid=(), **shared).correlations
    return {
        f"{kind}_{edges}": getattr(found[edges], kind)
        for edges in found
        for kind in ("pearson", "spearman", "kendall")
    }
