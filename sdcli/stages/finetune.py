import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from msgspec import structs

from sdcli.calibration import mean_and_spread
from sdcli.core.device import computing_on
from sdcli.core.finetuning import FinetuneTask
from sdcli.core.weights import build_model
from sdcli.data.flags import ReadFlags
from sdcli.data.source import Dataset, DataSource
from sdcli.errors import InputError
from sdcli.files.container import open_file
from sdcli.files.masks import load_masks
from sdcli.files.outputs import SUFFIX, number_part, plan_output
from sdcli.files.references import content_hash
from sdcli.graphs import Array, Graphs, gather_segments
from sdcli.places import StrPath
from sdcli.registry import METHODS
from sdcli.settings import resolve_settings
from sdcli.stages.fitting import TrainResult, fit_and_save
from sdcli.stages.model_source import open_model
from sdcli.stages.selection import training_graphs

FINETUNE_EPOCHS = 100
CONSISTENCY_WEIGHT = 1.0
DISTILLATION_WEIGHT = 10.0


def finetune(
    ckpt: StrPath,
    *,
    teacher: StrPath | Sequence[StrPath] = (),
    weight: float | None = None,
    epochs: int = FINETUNE_EPOCHS,
    seed: int | None = None,
    data: DataSource | None = None,
    resume: bool = False,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> TrainResult:
    """Self-consistency training (SC), or with `teacher`, distilling an ensemble into this model.

    Each teacher is a checkpoint, or a mask file that covers the training split. They are averaged.
    """
    teachers = (
        list(teacher) if isinstance(teacher, Sequence) and type(teacher) is not str else [teacher]
    )
    usual = DISTILLATION_WEIGHT if teachers else CONSISTENCY_WEIGHT
    weight = usual if weight is None else weight
    if not (math.isfinite(weight) and weight >= 0):
        raise InputError(f"--weight must be a finite number, 0 or more, not {weight}.")
    with computing_on(device, threads) as chosen:
        source = open_model(ckpt)
        parent = source.checkpoint
        assert parent is not None
        options = {"epochs": epochs, "seed": seed}
        _, training = resolve_settings(None, structs.asdict(parent.header.training), options)
        dataset, train, valid = training_graphs(source, data, flags, threads)
        variant = "distilled" if teachers else "sc"
        variant += f"-weight{number_part(weight)}" if weight != usual else ""
        variant += f"-seed{seed}" if seed is not None else ""
        name = f"{source.reference.name}.{variant}{SUFFIX}"
        path = plan_output(out, out_dir, name, (ckpt, *dataset.files, *teachers))

        masks = [_teacher_mask(Path(it), dataset, train, chosen) for it in teachers]
        aim = mean_and_spread(masks)[0] if masks else None
        made_from = [source.reference.explainer_hash, source.reference.head_hash, train.y, valid.y]
        header = structs.replace(
            parent.header,
            stage="finetune",
            training=training,
            data=parent.header.data and dataset.reference,
            eta=None,
            rule=None,
            eta_curve=(),
            parent=source.reference,
            run_hash=content_hash(
                [*made_from, dataset.reference.graphs_hash, training, aim, weight]
            ),
        )
        objective = METHODS.load(header.architecture.method)(training)
        task = FinetuneTask(build_model(parent, chosen), objective, train, valid, aim, weight)
        return fit_and_save(task, replace(parent, header=header), path, resume)


def _teacher_mask(path: Path, dataset: Dataset, train: Graphs, device: torch.device) -> Array:
    """A score for each edge of the training graphs."""
    with open_file(path) as file:
        is_checkpoint = file.fields["kind"] == "checkpoint"
    if is_checkpoint:
        model = open_model(path)
        named = model.checkpoint and model.checkpoint.header.data
    else:
        masks = load_masks(path)
        named = masks.header.data
    if not named or named.graphs_hash != dataset.reference.graphs_hash:
        raise InputError(f"{path}: this teacher comes from other graphs than {dataset.name}.")
    if is_checkpoint:
        return model.runner(train, device).explain(train)["first"]
    if not np.isin(train.graph_id, masks.graph_id).all():
        raise InputError(
            f"{path}: it does not cover the training graphs. Make it with --split train."
        )
    order = np.argsort(masks.graph_id)
    rows = order[np.searchsorted(masks.graph_id, train.graph_id, sorter=order)]
    return masks.score[gather_segments(masks.edge_ptr, rows)[1]]
