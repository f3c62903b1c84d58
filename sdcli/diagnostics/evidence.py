"""What a diagnosis is drawn from: the two passes, and whatever else the model could give."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sdcli.diagnostics.context import score_change
from sdcli.errors import InputError
from sdcli.graphs import Array
from sdcli.metrics import Undefined

GROUPS = ("all", "true", "other")


@dataclass(frozen=True)
class Thresholds:
    tolerance: float = 0.1
    """An edge whose Δs is over this counts as context-driven."""
    threshold: float = 0.5
    """Any other is stable-high from this first score up, and stable-low under it."""
    confidence: float = 0.5
    """Proposition 1's q."""
    epsilon: float = 0.05
    """The shift in probability that Propositions 3 and 4 are asked to keep to."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < 1:
                raise InputError(f"--{name} must be above 0 and below 1, not {value}.")


@dataclass(frozen=True)
class Sampled:
    """Predictions under random 0/1 masks, for Proposition 4."""

    graphs: int
    draws: int
    shifts: dict[float, Array]
    """For each η and each of these graphs, the shift in the mean of f over the draws."""


@dataclass(frozen=True)
class Evidence:
    edge_ptr: Array
    edge_index: Array
    first: Array
    second: Array
    rule: str
    eta: float
    scores: dict[float, Array]
    """The denoised scores at each η, `eta` among them, in ascending order."""
    truth: Array | None = None
    y: Array | None = None
    first_logits: Array | None = None
    logits: dict[float, Array] = field(default_factory=dict)
    gradient: Array | None = None
    """E: that of f at `first`."""
    sampled: Sampled | None = None
    why_not: str = "the model was not run"
    """Why any of the last four is missing."""

    @cached_property
    def change(self) -> Array:
        return score_change(self.first, self.second)

    def group(self, name: str) -> Array:
        """E: which edges belong to this one of GROUPS."""
        if name == "all":
            return np.ones(len(self.first), bool)
        if self.truth is None:
            raise Undefined("the data marks no true edges")
        return self.truth == (name == "true")

    def true_edges(self) -> Array:
        """E, where there are edges of both kinds to compare."""
        true = self.group("true")
        if true.all() or not true.any():
            raise Undefined("the edges are all true or all not")
        return true
