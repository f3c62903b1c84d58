"""The graphs that a stage works on: found, checked, cut to a split and fitted to the model."""

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sdcli.data.conform import conform
from sdcli.data.fingerprints import fingerprints
from sdcli.data.flags import ReadFlags
from sdcli.data.source import Dataset, DataSource, load_data, load_referenced
from sdcli.data.splits import split_ids
from sdcli.errors import InputError, check_choice
from sdcli.files.checkpoint import Checkpoint
from sdcli.files.masks import MaskHeader, Masks
from sdcli.files.outputs import SUFFIX, name_part, plan_output
from sdcli.files.references import DataReference
from sdcli.graphs import PARTS, Array, Graphs, Schema
from sdcli.places import StrPath
from sdcli.stages.model_source import ModelSource

SPLITS = (*PARTS, "all")


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    split: str
    graphs: Graphs
    """The split's graphs, in the model's vocabulary and class numbering."""
    trained: Array | None
    """1 for each of them that trained the model; None where that is not known."""

    def plan_masks(
        self,
        source: ModelSource,
        variant: str,
        out: StrPath | None,
        out_dir: StrPath | None,
        *other_inputs: StrPath | None,
    ) -> Path:
        """By default, `gsat.3mr-test.sd-eta0.5.safetensors`."""
        name = name_part(f"{source.reference.name}.{self.dataset.name}-{self.split}.{variant}")
        inputs = (*source.files, *self.dataset.files, *other_inputs)
        return plan_output(out, out_dir, name + SUFFIX, inputs)

    def masks(
        self,
        source: ModelSource,
        stage: str,
        results: dict[str, Array],
        rule: str | None = None,
        eta: float | None = None,
    ) -> Masks:
        graphs = self.graphs
        header = MaskHeader(
            stage=stage,
            data=self.dataset.reference,
            split=self.split,
            class_names=graphs.class_names,
            model=source.reference,
            rule=rule,
            eta=eta,
        )
        return Masks(
            header=header,
            graph_id=graphs.graph_id,
            edge_ptr=graphs.edge_ptr,
            edge_index=graphs.edge_index,
            score=results["score"],
            first=results.get("first"),
            second=results.get("second"),
            truth=graphs.truth,
            y=graphs.y,
            logits=results.get("logits"),
            trained=self.trained,
        )


def select_graphs(
    source: ModelSource,
    data: DataSource | None,
    split: str | None,
    flags: ReadFlags,
    threads: int | None,
) -> Selection:
    """By default, the test split of the model's own data, and all of any other."""
    if split is not None:
        check_choice("split", split, SPLITS)
    checkpoint = source.checkpoint
    own = checkpoint.header.data if checkpoint else None
    dataset = find_data(own, str(source), data, flags, _schema(source), threads)
    is_own = _is_own(checkpoint, dataset)
    split = split or ("test" if is_own else "all")
    if split == "all":
        graph_id = dataset.graphs.graph_id
    else:
        graph_id = (checkpoint.split if checkpoint and is_own else split_ids(dataset.graphs))[split]
    if not len(graph_id):
        raise InputError(f"{dataset.name}: its {split} split has no graphs. Use --split all.")
    return _selection(source, dataset, split, graph_id)


def graphs_of_masks(
    masks: Masks,
    source: ModelSource | None,
    data: DataSource | None,
    flags: ReadFlags,
    threads: int | None,
) -> Selection:
    """The graphs that `masks` scores, in its order."""
    named = masks.header.data
    dataset = find_data(named, str(masks.path), data, flags, _schema(source), threads)
    selection = _selection(source, dataset, masks.header.split, masks.graph_id)
    graphs = selection.graphs
    if (named and named.graphs_hash != dataset.reference.graphs_hash) or not (
        np.array_equal(graphs.edge_ptr, masks.edge_ptr)
        and np.array_equal(graphs.edge_index, masks.edge_index)
    ):
        raise InputError(
            f"{masks.path}: these masks were made on other graphs than {dataset.name} holds. "
            "Give the data that they came from, or explain again on this."
        )
    return selection


def check_split(masks: Masks, split: str | None) -> None:
    if split not in (None, masks.header.split):
        raise InputError(
            f"{masks.path}: it holds the {masks.header.split} split, not {split}. "
            "Drop --split, or give --ckpt without the mask file."
        )


def training_graphs(
    source: ModelSource, data: DataSource | None, flags: ReadFlags, threads: int | None
) -> tuple[Dataset, Graphs, Graphs]:
    """A checkpoint's own data, and its training and validation graphs. Never its test graphs."""
    checkpoint = source.checkpoint
    assert checkpoint is not None
    schema = checkpoint.header.schema
    dataset = find_data(checkpoint.header.data, str(source), data, flags, schema, threads)
    if checkpoint.header.data and not _is_own(checkpoint, dataset):
        raise InputError(
            f"{dataset.name}: these are not the graphs that trained {source}. "
            f"Give --data the place of {checkpoint.header.data.name}."
        )
    split = checkpoint.split or split_ids(dataset.graphs)
    train, valid = (
        conform(dataset.graphs.with_ids(split[part]), schema, dataset.name) for part in PARTS[:2]
    )
    if any(part.y is None or (part.y < 0).any() for part in (train, valid)):
        raise InputError(
            f"{dataset.name}: every training and validation graph needs one of the labels "
            f"{', '.join(schema.class_names)}. Name their column with --label-column."
        )
    return dataset, train, valid


def find_data(
    named: DataReference | None,
    named_by: str,
    data: DataSource | None,
    flags: ReadFlags,
    like: Schema | None,
    threads: int | None,
) -> Dataset:
    """`data` if given; else what a file names, which must not have changed since."""
    if data is not None:
        return _given_data(named, data, flags, like, threads)
    if named is None:
        raise InputError(f"{named_by}: it names no data. Give the graphs with --data.")
    dataset = load_referenced(named, flags, like=like, threads=threads)
    if dataset.reference.graphs_hash != named.graphs_hash:
        raise InputError(
            f"{dataset.path or dataset.name}: its graphs changed after {named_by} was written. "
            "Restore them, or name the file with --data to use it as new data."
        )
    return dataset


def _given_data(
    named: DataReference | None,
    data: DataSource,
    flags: ReadFlags,
    like: Schema | None,
    threads: int | None,
) -> Dataset:
    # A file that may have only moved is first read with the flags that it had before.
    if named and named.flags and isinstance(data, str | os.PathLike):
        with suppress(InputError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            moved = load_referenced(named, flags, like=like, threads=threads, moved_to=data)
            if moved.reference.graphs_hash == named.graphs_hash:
                return moved
    return load_data(data, flags, like=like, threads=threads)


def _selection(
    source: ModelSource | None, dataset: Dataset, split: str, graph_id: Array
) -> Selection:
    graphs = dataset.graphs.with_ids(graph_id)
    checkpoint = source.checkpoint if source else None
    if checkpoint is None:
        return Selection(dataset, split, graphs, None)
    graphs = conform(graphs, checkpoint.header.schema, dataset.name)
    if _is_own(checkpoint, dataset):
        trained = np.isin(graphs.graph_id, checkpoint.split["train"])
    elif checkpoint.fingerprints is not None:
        trained = np.isin(fingerprints(graphs), checkpoint.fingerprints)
    else:
        return Selection(dataset, split, graphs, None)
    return Selection(dataset, split, graphs, trained.astype(np.int64))


def _is_own(checkpoint: Checkpoint | None, dataset: Dataset) -> bool:
    own = checkpoint.header.data if checkpoint else None
    return own is not None and own.graphs_hash == dataset.reference.graphs_hash


def _schema(source: ModelSource | None) -> Schema | None:
    return source.checkpoint.header.schema if source and source.checkpoint else None
