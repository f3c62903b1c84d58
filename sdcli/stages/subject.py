"""What `diagnose` and `report` look at: a mask file, a model on some graphs, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sdcli.calibration import DEFAULT_ETA, check_eta
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.masks import Masks, load_masks
from sdcli.places import StrPath
from sdcli.registry import RULES
from sdcli.stages.evaluate import _with_labels as with_labels
from sdcli.stages.model_source import ModelSource, UserModel, model_of_masks, open_model
from sdcli.stages.rule_choice import choose_rule
from sdcli.stages.selection import Selection, graphs_of_masks, select_graphs


@dataclass(frozen=True)
class Subject:
    masks: Masks
    """The file; without one, the chosen graphs, whose scores are yet to be computed."""
    source: ModelSource | None
    """None unless both the model and its graphs are at hand."""
    selection: Selection | None
    why_not: str = ""
    """Why there is no `source`."""

    @property
    def has_two_passes(self) -> bool:
        stored = self.masks.first is not None and self.masks.second is not None
        return stored or self.source is not None

    @property
    def files(self) -> list[StrPath | None]:
        """Every input, none of which an output may replace."""
        header = self.masks.header
        named = [it.path for it in (header.data, header.model, *header.members) if it]
        read = self.selection.dataset.files if self.selection else ()
        return [self.masks.path, self.source.path if self.source else None, *named, *read]

    @property
    def trained_graphs(self) -> int:
        return 0 if self.masks.trained is None else int(self.masks.trained.sum())

    def choose(self, rule: str | None, eta: float | None) -> tuple[str, float]:
        """What was asked for, else the mask file's own, else what `denoise` would take."""
        header = self.masks.header
        rule = rule or header.rule
        if eta is None and rule == header.rule:
            eta = header.eta
        if self.source:
            return choose_rule(self.source, rule, eta)
        rule, eta = rule or "sd", check_eta(DEFAULT_ETA if eta is None else eta)
        if rule != "sd" and (rule, eta) != (header.rule, header.eta):
            RULES.check(rule)
            raise InputError(
                f"{self.masks.path}: rule {rule} at η = {eta:g} needs the model, but "
                f"{self.why_not}. Give --ckpt or --data, or drop --rule and --eta."
            )
        return rule, eta


def open_subject(
    masks: StrPath | None,
    ckpt: StrPath | None,
    model: UserModel | None,
    data: DataSource | None,
    split: str | None,
    flags: ReadFlags,
    threads: int | None,
) -> Subject:
    """What the user named must work. What only the file names may be gone, for a stated reason."""
    if masks is None and ckpt is None and model is None:
        raise InputError("Nothing to look at. Give a mask file, or a checkpoint with --ckpt.")
    given = open_model(ckpt, model) if ckpt is not None or model is not None else None
    if masks is not None:
        subject = _of_file(load_masks(masks), given, data, split, flags, threads)
    else:
        assert given is not None
        chosen = select_graphs(given, data, split, flags, threads)
        blank = {"score": np.zeros(chosen.graphs.edge_count, np.float32)}
        subject = Subject(chosen.masks(given, "explain", blank), given, chosen)
    named = subject.masks.path or (subject.selection and subject.selection.dataset.name)
    if not len(subject.masks.score):
        raise InputError(f"{named}: these graphs have no edges, so there are no scores to look at.")
    if subject.trained_graphs:
        warn(
            f"{named}: {subject.trained_graphs} of its {len(subject.masks)} graphs trained the "
            "model, so these figures flatter it."
        )
    return subject


def eta_grid(grid: Sequence[float], eta: float) -> list[float]:
    return sorted({eta, *map(check_eta, grid)})


def _of_file(
    masks: Masks,
    source: ModelSource | None,
    data: DataSource | None,
    split: str | None,
    flags: ReadFlags,
    threads: int | None,
) -> Subject:
    header, why_not = masks.header, ""
    if split not in (None, header.split):
        raise InputError(
            f"{masks.path}: it holds the {header.split} split, not {split}. "
            "Drop --split, or give only --ckpt."
        )
    insists = source is not None or data is not None or bool(flags)
    if source:
        source.check_made(masks)
    elif header.model is None:
        why_not = "an ensemble is not one model" if header.members else "there is no model"
    else:
        try:
            source = model_of_masks(masks)
        except InputError as error:
            why_not = "the model is not at hand"
            warn(f"All that needs the model is left out. {error}")
    if header.data is None and not insists:
        return Subject(masks, None, None, why_not or "the graphs are not at hand")
    try:
        selection = graphs_of_masks(masks, source, data, flags, threads)
    except InputError as error:
        if insists:
            raise
        warn(f"All that needs the graphs is left out. {error}")
        return Subject(masks, None, None, why_not or "the graphs are not at hand")
    if data is not None or flags:
        masks = with_labels(masks, selection)
    return Subject(masks, source, selection, why_not)
