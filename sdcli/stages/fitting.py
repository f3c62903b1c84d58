"""What `train` and `finetune` share: a run that survives being killed, and its result."""

from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from sdcli.core.loop import fit
from sdcli.core.rules.population import measure_statistics
from sdcli.core.training import ModelTask
from sdcli.core.weights import weights_of
from sdcli.data.reading import Skipped
from sdcli.errors import InputError
from sdcli.files.checkpoint import Checkpoint, CheckpointHeader, load_checkpoint, save_checkpoint
from sdcli.files.resume import ResumeFile


@dataclass(frozen=True)
class TrainResult:
    path: Path
    method: str
    backbone: str
    scorer: str
    data: str | None
    seed: int
    epochs: int
    kept_epoch: int
    valid_acc: float | None
    valid_loss: float | None
    skipped: tuple[Skipped, ...] = ()
    """The rows that --skip-invalid left out."""


def fit_and_save(task: ModelTask, draft: Checkpoint, path: Path, resume: bool) -> TrainResult:
    """`draft` is the checkpoint to write, but for its weights and its kept epoch."""
    assert draft.header.run_hash is not None
    unfinished = ResumeFile(path.with_name(f"{path.name}.resume"), draft.header.run_hash)
    if resume and (finished := _finished_header(path, unfinished.run_hash)):
        return _result(path, finished)
    state = unfinished.load() if resume and unfinished.path.exists() else None
    kept = fit(task, draft.header.training, "Training", state, unfinished.save)
    header = structs.replace(draft.header, kept=kept)
    weights, statistics = (
        weights_of(task.module),
        measure_statistics(task.module, task.train_graphs),
    )
    save_checkpoint(path, replace(draft, header=header, weights=weights, statistics=statistics))
    unfinished.path.unlink(missing_ok=True)
    return _result(path, header)


def _finished_header(path: Path, run_hash: str) -> CheckpointHeader | None:
    try:
        header = load_checkpoint(path).header
    except InputError:
        return None
    return header if header.run_hash == run_hash else None


def _result(path: Path, header: CheckpointHeader) -> TrainResult:
    assert header.kept is not None
    return TrainResult(
        path=path,
        method=header.architecture.method,
        backbone=header.architecture.backbone,
        scorer=header.architecture.scorer,
        data=header.data.name if header.data else None,
        seed=header.training.seed,
        epochs=header.training.epochs,
        kept_epoch=header.kept.epoch,
        valid_acc=header.kept.valid_acc,
        valid_loss=header.kept.valid_loss,
    )
