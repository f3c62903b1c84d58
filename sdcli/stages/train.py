from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from msgspec import structs

from sdcli.core.device import computing_on, seed_torch
from sdcli.core.training import ModelTask
from sdcli.data.fingerprints import fingerprints
from sdcli.data.flags import ReadFlags
from sdcli.data.source import Dataset, DataSource, load_data
from sdcli.data.splits import split_ids
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.checkpoint import Checkpoint, CheckpointHeader
from sdcli.files.outputs import SUFFIX, name_part, plan_output
from sdcli.files.references import content_hash
from sdcli.graphs import Graphs
from sdcli.models.model import Model
from sdcli.places import StrPath
from sdcli.registry import METHODS
from sdcli.settings import Architecture, Training, resolve_settings
from sdcli.stages.fitting import TrainResult, fit_and_save

Config = StrPath | Mapping[str, Any]


def train(
    data: DataSource,
    *,
    method: str | None = None,
    backbone: str | None = None,
    scorer: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    beta: float | None = None,
    size_penalty: float | None = None,
    config: Config | None = None,
    resume: bool = False,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> TrainResult:
    """Train a self-interpretable GNN and write its checkpoint.

    `config` is a YAML file or a mapping of settings. With `resume`, a killed run goes on where
    it was, and a finished one is left as it is.
    """
    options = {
        "method": method,
        "backbone": backbone,
        "scorer": scorer,
        "seed": seed,
        "epochs": epochs,
        "beta": beta,
        "size_penalty": size_penalty,
    }
    resolve_settings(None, config, options)  # A wrong setting should not wait for the data.
    with computing_on(device, threads) as chosen:
        dataset = load_data(data, flags, need_labels=True, threads=threads)
        architecture, training = settings_for(dataset, config, options)
        name = default_name(dataset, architecture, training)
        config_file = None if isinstance(config, Mapping) else config
        path = plan_output(out, out_dir, name, (*dataset.files, config_file))

        draft = draft_checkpoint(dataset, "train", architecture, training)
        learn, valid = (dataset.graphs.with_ids(draft.split[part]) for part in ("train", "valid"))
        _check_trainable(dataset, learn, valid)
        header = structs.replace(draft.header, run_hash=run_hash(dataset, architecture, training))
        draft = replace(draft, header=header)

        seed_torch(training.seed, chosen)
        model = Model(architecture, header.schema).to(chosen)
        task = ModelTask(model, METHODS.load(architecture.method)(training), learn, valid)
        return replace(fit_and_save(task, draft, path, resume), skipped=dataset.skipped)


def settings_for(
    dataset: Dataset | None, config: Config | None, options: Mapping[str, Any]
) -> tuple[Architecture, Training]:
    """Every setting, with the defaults that depend on the method or the data filled in."""
    preset = dataset.name if dataset and dataset.builtin else None
    # A mean over neighbours that all look alike is the same everywhere, and teaches nothing.
    blind = dataset is not None and _all_nodes_alike(dataset.graphs)
    defaults = {"backbones": {"sage": {"aggregation": "sum"}}} if blind else None
    architecture, training = resolve_settings(preset, config, options, defaults)
    default_beta = METHODS.load(architecture.method).default_beta
    if default_beta is None and training.beta is not None:
        warn(f"{architecture.method} has no β, so beta is ignored. See --size-penalty.")
    if default_beta is None or training.beta is None:
        training = structs.replace(training, beta=default_beta)
    return architecture, training


def draft_checkpoint(
    dataset: Dataset, stage: str, architecture: Architecture, training: Training
) -> Checkpoint:
    """All that a checkpoint says about its data, with no weights yet."""
    graphs, split = dataset.graphs, split_ids(dataset.graphs)
    header = CheckpointHeader(
        stage=stage,
        architecture=architecture,
        training=training,
        schema=graphs.schema,
        data=dataset.reference,
    )
    return Checkpoint(header, {}, split, np.unique(fingerprints(graphs.with_ids(split["train"]))))


def run_hash(dataset: Dataset, architecture: Architecture, training: Training) -> str:
    """All that decides what training gives."""
    reference, split = dataset.reference, split_ids(dataset.graphs)
    inputs = [reference.graphs_hash, reference.labels_hash, *split.values()]
    return content_hash([architecture, training, *inputs])


def changed_settings(
    dataset: Dataset, architecture: Architecture, training: Training
) -> dict[str, Any]:
    """The settings, other than method, backbone and seed, that differ from the preset's."""
    named = {"method": architecture.method, "backbone": architecture.backbone}
    usual = settings_for(dataset, None, named | {"seed": training.seed})
    return {
        key: value
        for chosen, preset in zip((architecture, training), usual, strict=True)
        for key, value in structs.asdict(chosen).items()
        if value != getattr(preset, key)
    }


def default_name(dataset: Dataset, architecture: Architecture, training: Training) -> str:
    """`gsat-gin-3mr-seed0`, with any setting but the epochs that differs from the preset's."""
    changed = [
        f"-{value}" if key == "scorer" else f"-{key}{value}"
        for key, value in changed_settings(dataset, architecture, training).items()
        if key != "epochs"
    ]
    stem = f"{architecture.method}-{architecture.backbone}-{dataset.name}{''.join(changed)}"
    return f"{name_part(stem)}-seed{training.seed}{SUFFIX}"


def _all_nodes_alike(graphs: Graphs) -> bool:
    arrays = (graphs.nodes.codes, graphs.nodes.values)
    return all(array is None or bool((array == array[:1]).all()) for array in arrays)


def _check_trainable(dataset: Dataset, learn: Graphs, valid: Graphs) -> None:
    if any(part.y is None or (part.y < 0).any() for part in (learn, valid)):
        raise InputError(
            f"{dataset.name}: training needs a label for every graph. "
            "Name their column with --label-column."
        )
    if learn.y is None or len(np.unique(learn.y)) < 2:
        raise InputError(
            f"{dataset.name}: its {len(learn)} training graphs do not hold two classes. "
            "Check the label column, or give more graphs."
        )
    if not len(valid):
        warn(f"{dataset.name} has no validation graphs, so the last epoch is kept.")
