"""The models of a study: their data, their names, and how each comes to exist."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from msgspec import structs

from sdcli.data.flags import PATH_FLAGS, ReadFlags, checked_flags
from sdcli.data.source import BUILTIN, Dataset, builtin_name, load_data
from sdcli.data.splits import split_ids
from sdcli.errors import InputError
from sdcli.files.checkpoint import load_checkpoint
from sdcli.files.outputs import SUFFIX, name_part, stem_of
from sdcli.files.references import content_hash
from sdcli.settings import Architecture, Training
from sdcli.stages.selection import find_data
from sdcli.stages.sweep.rows import SweepRow, pairs_text
from sdcli.stages.sweep.steps import MODELS, Step, file_hash
from sdcli.stages.sweep.study import Point
from sdcli.stages.train import changed_settings, default_name, run_hash, settings_for


@dataclass(frozen=True)
class Source:
    """Graphs as the steps need them: a name, a hash, and what to hand to a stage."""

    name: str
    hash: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Run:
    point: Point
    path: Path
    name: str
    """What the names of all files made from this model begin with."""
    training: Step | None
    learned: Source
    """The graphs that trained it, and below, those that it explains."""
    shown: Source
    row: SweepRow
    """The cells that describe the model."""


class Runs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: set[Path] = set()
        """All that was read, none of which an output may replace."""
        self._datasets: dict[str, Dataset] = {}

    def of(self, point: Point) -> Run:
        return self._given(point, point.ckpt) if point.ckpt else self._trained(point)

    def with_size_penalty(self, run: Run) -> Run | None:
        """The model that SC* starts from. Only `gat` and `cal` have one."""
        if run.row.method not in ("gat", "cal"):
            return None
        if run.training is None:
            raise InputError(f"{run.path}: sc* trains a model of its own. Use sc, or drop ckpt.")
        if run.training.options["config"]["size_penalty"]:
            return run
        penalty = 0.5 if run.learned.name == "ba-2motifs" else 0.05
        change = {"method": "smgnn"} if run.row.method == "gat" else {"size_penalty": penalty}
        settings = run.point.settings | {"beta": None} | change
        return self._trained(replace(run.point, settings=settings))

    def _trained(self, point: Point) -> Run:
        data, flags = _located(point)
        assert data is not None
        if (key := repr((data, flags))) not in self._datasets:
            self._datasets[key] = load_data(data, flags, need_labels=True)
        dataset = self._datasets[key]
        source = self._source(dataset, {"data": data, **flags})
        architecture, training = settings_for(dataset, point.settings, {})
        changed = changed_settings(dataset, architecture, training)

        # `train` leaves these two out of its names, and a grid may vary them.
        extra = f"-epochs{training.epochs}" if "epochs" in changed else ""
        extra += f"-read{content_hash([point.flags])[:6]}" if point.flags else ""
        stem, _, seed = stem_of(default_name(dataset, architecture, training)).rpartition("-")
        name = f"{stem}{extra}-{seed}"
        path = self.folder / MODELS / f"{name}{SUFFIX}"
        config = structs.asdict(architecture) | structs.asdict(training)
        options = {"config": config, "run_hash": run_hash(dataset, architecture, training)}
        step = Step("train", name, (), path, options, source.hash, source.arguments)
        row = _row(name, dataset, architecture, training, changed | point.flags)
        return Run(point, path, name, step, source, source, row)

    def _given(self, point: Point, path: Path) -> Run:
        header = load_checkpoint(path).header
        self.files.add(path)
        data, flags = _located(point)
        if (key := repr((header.data, header.schema, data, flags))) not in self._datasets:
            self._datasets[key] = find_data(
                header.data, str(path), data, flags, header.schema, None
            )
        dataset = self._datasets[key]
        learned = shown = self._source(dataset, {"data": data, **flags})
        changed = changed_settings(dataset, header.architecture, header.training) | point.flags
        if header.data and header.data.graphs_hash != dataset.reference.graphs_hash:
            learned = Source(header.data.name, header.data.labels_hash, {})
            changed["trained_on"] = header.data.name
        if header.stage != "train":
            changed["from"] = header.stage
        # Checkpoints from different folders often have the same name.
        is_ours = path.parent == self.folder / MODELS
        name = name_part(stem_of(path)) + ("" if is_ours else f"-{file_hash(path)[:6]}")
        row = _row(name, dataset, header.architecture, header.training, changed)
        return Run(point, path, name, None, learned, shown, row)

    def _source(self, dataset: Dataset, arguments: dict[str, Any]) -> Source:
        self.files.update(dataset.files)
        reference, split = dataset.reference, split_ids(dataset.graphs)
        digest = content_hash([reference.graphs_hash, reference.labels_hash, *split.values()])
        return Source(dataset.name, digest, arguments)


def _located(point: Point) -> tuple[str | None, ReadFlags]:
    """Paths become absolute, since a worker has a current folder of its own."""

    def absolute(text: object) -> str:
        return str(point.folder / Path(str(text)).expanduser())

    given = checked_flags(point.flags)
    flags = {key: absolute(it) if key in PATH_FLAGS else it for key, it in given.items()}
    data = point.data
    if data is not None and data not in BUILTIN:
        path = absolute(data)
        data = path if Path(path).exists() else builtin_name(data) or path
    return data, cast(ReadFlags, flags)


def _row(
    name: str, dataset: Dataset, shape: Architecture, training: Training, changed: dict[str, Any]
) -> SweepRow:
    return SweepRow(
        data=dataset.name,
        backbone=shape.backbone,
        method=shape.method,
        settings=pairs_text(changed),
        seed=str(training.seed),
        beta=training.beta,
        model=name,
    )
