"""`adapt` and `select-eta`, which is `adapt` over a grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from msgspec import structs

from sdcli.calibration import best_eta, check_eta
from sdcli.core.adaptation import adapt_heads
from sdcli.core.device import computing_on
from sdcli.core.passes import Runner
from sdcli.core.weights import build_model, weights_of
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.errors import InputError
from sdcli.files.checkpoint import save_checkpoint
from sdcli.files.outputs import SUFFIX, number_part, plan_output
from sdcli.places import StrPath
from sdcli.settings import ETA_GRID, resolve_settings
from sdcli.stages.model_source import ModelSource, open_model
from sdcli.stages.rule_choice import build_rule, choose_rule
from sdcli.stages.selection import training_graphs

ADAPT_EPOCHS = 10


@dataclass(frozen=True)
class GridPoint:
    eta: float
    valid_acc: float | None
    valid_loss: float | None
    kept_epoch: int
    """-1 where no epoch beat the unadapted head."""


@dataclass(frozen=True)
class AdaptResult:
    path: Path
    rule: str
    eta: float
    valid_acc: float | None
    grid: list[GridPoint]


def adapt(
    ckpt: StrPath,
    *,
    eta: float | None = None,
    rule: str | None = None,
    data: DataSource | None = None,
    epochs: int = ADAPT_EPOCHS,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> AdaptResult:
    """SD*: write a checkpoint whose head is fine-tuned on the calibrated training masks."""
    source = open_model(ckpt)
    rule, eta = choose_rule(source, rule, eta)
    job = _Job("adapt", f"adapted-{rule}-eta{number_part(eta)}", rule, [eta], epochs)
    return _run(job, source, data, flags, out, out_dir, device, threads)


def select_eta(
    ckpt: StrPath,
    *,
    grid: Sequence[float] = ETA_GRID,
    rule: str | None = None,
    data: DataSource | None = None,
    epochs: int = ADAPT_EPOCHS,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> AdaptResult:
    """Adapt once for each η, and write the checkpoint with the best validation accuracy."""
    etas = sorted({check_eta(eta) for eta in grid})
    if not etas:
        raise InputError("--grid is empty. Give values of η, such as 0,0.5,1.")
    source = open_model(ckpt)
    rule, _ = choose_rule(source, rule, None)
    job = _Job("select-eta", f"selected-{rule}", rule, etas, epochs)
    return _run(job, source, data, flags, out, out_dir, device, threads)


@dataclass(frozen=True)
class _Job:
    stage: str
    variant: str
    rule: str
    grid: list[float]
    epochs: int


def _run(
    job: _Job,
    source: ModelSource,
    data: DataSource | None,
    flags: ReadFlags,
    out: StrPath | None,
    out_dir: StrPath | None,
    device: str,
    threads: int | None,
) -> AdaptResult:
    parent = source.checkpoint
    assert parent is not None
    _, training = resolve_settings(
        None, structs.asdict(parent.header.training), {"epochs": job.epochs}
    )
    with computing_on(device, threads) as chosen:
        dataset, train, valid = training_graphs(source, data, flags, threads)
        name = f"{source.reference.name}.{job.variant}{SUFFIX}"
        path = plan_output(out, out_dir, name, (source.path, *dataset.files))
        if len(job.grid) > 1 and not len(valid):
            raise InputError(
                f"{dataset.name}: it has no validation graphs to choose η on. Use adapt."
            )
        model = build_model(parent, chosen)
        rule = build_rule(job.rule, source, Runner(model, chosen))
        adapted = adapt_heads(model, rule, train, valid, job.grid, training)

    accuracy = {eta: kept.valid_acc or 0.0 for eta, (kept, _) in adapted.items()}
    eta = best_eta(accuracy)
    kept, head = adapted[eta]
    header = structs.replace(
        parent.header,
        stage=job.stage,
        data=parent.header.data and dataset.reference,
        kept=kept,
        eta=eta,
        rule=job.rule,
        eta_curve=tuple(accuracy.items()) if len(valid) else (),
        parent=source.reference,
        run_hash=None,
    )
    head_weights = {f"heads.{model.head_name}.{key}": it for key, it in weights_of(head).items()}
    save_checkpoint(path, replace(parent, header=header, weights=parent.weights | head_weights))
    points = [
        GridPoint(at, it.valid_acc, it.valid_loss, it.epoch) for at, (it, _) in adapted.items()
    ]
    return AdaptResult(path, job.rule, eta, kept.valid_acc, points)
