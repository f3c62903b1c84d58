"""What `diagnose` and `report` look at: a mask file, a model on some graphs, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sdcli.calibration import DEFAULT_ETA, check_eta
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.masks import load_masks
from sdcli.places import StrPath
from sdcli.registry import RULES
from sdcli.stages.model_source import UserModel, open_model
from sdcli.stages.origin import Origin, trace_origin
from sdcli.stages.rule_choice import choose_rule
from sdcli.stages.selection import check_split, select_graphs


@dataclass(frozen=True)
class Subject(Origin):
    """Without a file, `masks` holds the chosen graphs, whose scores are yet to be computed."""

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
        return [self.masks.path, *(self.source.files if self.source else ()), *named, *read]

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
        loaded = load_masks(masks)
        check_split(loaded, split)
        subject = Subject(
            **vars(trace_origin(loaded, given, data, flags, threads, graphs_alone=True))
        )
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
