import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import torch
from msgspec import structs

from sdcli.core.device import computing_on
from sdcli.core.rules.population import measure_statistics
from sdcli.core.weights import build_model
from sdcli.data.flags import ReadFlags
from sdcli.data.source import Dataset, DataSource, load_data
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.checkpoint import Checkpoint, CheckpointHeader, save_checkpoint
from sdcli.files.outputs import SUFFIX, name_part, plan_output
from sdcli.graphs import Array, Layout, Schema
from sdcli.places import StrPath
from sdcli.registry import METHODS
from sdcli.stages.foreign import Foreign, our_weights, read_foreign
from sdcli.stages.train import draft_checkpoint, settings_for

_METHOD_WORDS = {"att": "gat", "size": "smgnn", **{name: name for name in METHODS.entries}}
_DATA_WORDS = {
    "ba[_-]?2motifs?": "ba-2motifs",
    "3?mr": "3mr",
    "benzene": "benzene",
    "mutag(?:enicity)?": "mutagenicity",
}


@dataclass(frozen=True)
class Imported:
    path: Path
    source: Path
    layout: str
    method: str
    scorer: str
    data: str | None
    seed: int | None
    inferred: dict[str, str]
    """What was not given, and what it was read from."""


@dataclass(frozen=True)
class ImportResult:
    files: list[Imported]


def import_checkpoint(
    files: StrPath | Sequence[StrPath],
    *,
    data: DataSource | None = None,
    method: str | None = None,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> ImportResult:
    """Convert the paper's authors' `.pth` files, or the original GSAT repository's `.pt` files.

    Nothing is written unless every file can be converted.
    """
    paths = [Path(it) for it in ([files] if isinstance(files, str | os.PathLike) else files)]
    if method is not None:
        METHODS.check(method)
    # Either half of a pair brings the other, so a pair may have been read twice.
    models = list({it.files: it for it in map(read_foreign, paths)}.values())
    if not models or (out is not None and len(models) > 1):
        raise InputError("--out is for one model, and at least one is needed. See --out-dir.")
    given = None if data is None else load_data(data, flags, threads=threads)
    inputs = [*(file for model in models for file in model.files), *(given.files if given else ())]

    converted: dict[Path, tuple[Checkpoint, Imported]] = {}
    for foreign in models:
        with computing_on(device, threads) as chosen:
            checkpoint, report = _convert(foreign, given, method, flags, chosen)
        path = plan_output(out, out_dir, name_part(foreign.stem) + SUFFIX, inputs)
        if path in converted:
            raise InputError(
                f"{foreign.files[0]} and {converted[path][1].source} would both be written to "
                f"{path}. Import them one at a time, with --out."
            )
        converted[path] = checkpoint, replace(report, path=path)
    for path, (checkpoint, _) in converted.items():
        save_checkpoint(path, checkpoint)
    return ImportResult([report for _, report in converted.values()])


def _convert(
    foreign: Foreign,
    dataset: Dataset | None,
    method: str | None,
    flags: ReadFlags,
    device: torch.device,
) -> tuple[Checkpoint, Imported]:
    file, inferred = foreign.files[0], {"scorer": "the shapes"}
    if method is None:
        method, inferred["method"] = _infer_method(foreign)
    _check_head(foreign, method)
    if dataset is None and (name := _named_benchmark(foreign.stem)):
        dataset, inferred["data"] = load_data(name, flags), "the file's name"
    seed_match = re.search(r"(?:_|seed)([0-9]{1,9})$", foreign.stem)
    seed = int(seed_match[1]) if seed_match and foreign.layout == "authors" else None
    if seed is not None:
        inferred["seed"] = "the file's name"

    try:
        weights = our_weights(foreign, method)
        options, widths = _shape_of(weights), _schema_of(weights)
    except (KeyError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{file}: not a GIN with linear feature encoders in a known layout "
            f"(missing or misshapen: {error}). For another model, see --model."
        ) from error
    head = "linear" if foreign.has_linear_head else "block"
    settings = settings_for(dataset, None, options | {"method": method, "seed": seed, "head": head})
    if dataset is None:
        warn(f"{file}: its data is not known, so every command will need --data.")
        header = CheckpointHeader(
            stage="import", architecture=settings[0], training=settings[1], schema=widths, data=None
        )
        checkpoint = Checkpoint(header, weights, {})
    else:
        draft = draft_checkpoint(dataset, "import", *settings)
        header = structs.replace(draft.header, schema=_fitted(dataset, widths, file))
        checkpoint = replace(draft, header=header, weights=weights)
        if foreign.layout != "authors":
            warn(f"{file}: its own split is not known, so sd's test graphs may have trained it.")
    model = build_model(replace(checkpoint, path=file), device)
    if dataset is not None and len(checkpoint.split["train"]):
        train = dataset.graphs.with_ids(checkpoint.split["train"])
        checkpoint = replace(checkpoint, statistics=measure_statistics(model, train))
    data = dataset.name if dataset else None
    report = Imported(file, file, foreign.layout, method, options["scorer"], data, seed, inferred)
    return checkpoint, report


def _infer_method(foreign: Foreign) -> tuple[str, str]:
    if foreign.layout != "authors":
        return "gsat", "the layout"
    for word in re.split(r"[^a-z]+", foreign.stem.lower()):
        if word in _METHOD_WORDS:
            return _METHOD_WORDS[word], "the file's name"
    if foreign.trained("csi_fc_out"):
        return "cal", "the trained heads"
    raise InputError(
        f"{foreign.files[0]}: its name does not tell the method. Give --method {METHODS}."
    )


def _check_head(foreign: Foreign, method: str) -> None:
    head = "csi_fc_out" if method == "cal" else "fc_out"
    if not foreign.trained(head) and not (foreign.has_linear_head and method != "cal"):
        raise InputError(
            f"{foreign.files[0]}: it is not a trained {method} model, as its head {head} is "
            "missing or was never trained. Give the right --method."
        )


def _named_benchmark(stem: str) -> str | None:
    for pattern, name in _DATA_WORDS.items():
        if re.search(rf"(?<![a-z0-9]){pattern}(?![a-z])", stem.lower()):
            return name
    return None


def _shape_of(weights: dict[str, Array]) -> dict[str, Any]:
    hidden = len(weights["encoder.embed.weight"])
    return {
        "hidden": hidden,
        "layers": len(
            {name.split(".")[2] for name in weights if name.startswith("encoder.layers")}
        ),
        "scorer": "edge" if weights["scorer.wide.weight"].shape[1] == 2 * hidden else "node",
    }


def _schema_of(weights: dict[str, Array]) -> Schema:
    """Nameless columns and classes, as many as the weights have."""

    def columns(name: str) -> Layout:
        width = weights[name].shape[1] if name in weights else 0
        return Layout(columns=tuple(f"x{index}" for index in range(width)))

    logits = max(len(it) for name, it in weights.items() if re.match(r"heads\.\w+\.out\.", name))
    return Schema(
        nodes=columns("encoder.embed.weight"),
        edges=columns("encoder.layers.0.edge.weight"),
        class_names=tuple(map(str, range(max(2, logits)))),
    )


def _fitted(dataset: Dataset, widths: Schema, file: Path) -> Schema:
    """The data's names for the columns and classes that the weights have."""
    schema = dataset.graphs.schema
    schema = structs.replace(
        schema,
        edges=schema.edges if widths.edges.width else Layout(),
        class_names=schema.class_names or widths.class_names,
    )
    for what, wanted, found in (
        ("node features", widths.nodes.width, schema.nodes.width),
        ("edge features", widths.edges.width, schema.edges.width),
        ("classes", len(widths.class_names), len(schema.class_names)),
    ):
        if wanted != found:
            raise InputError(
                f"{file}: the model has {wanted} {what}, but {dataset.name} has {found}. "
                "Give --data the graphs that trained it."
            )
    return schema
