"""A trial run of a user's model, for faults that would give plausible but empty results."""

import numpy as np
import torch
from torch import Tensor

from sdcli.core.passes import Runner
from sdcli.core.user_adapter import UserExplainer
from sdcli.feedback import warn
from sdcli.graphs import Array, Graphs
from sdcli.models.batch import Batch

_GRAPHS = 32
_SAME, _NOISE = 1e-7, 1e-4


def probe(model: UserExplainer, graphs: Graphs, device: torch.device) -> None:
    """Run a few graphs, spread over the data, under ones twice and under random weights."""
    rows = np.flatnonzero(np.diff(graphs.edge_ptr))
    rows = rows if len(rows) else np.arange(len(graphs))
    sample = graphs.take(rows[np.linspace(0, len(rows) - 1, min(len(rows), _GRAPHS), dtype=int)])

    def work(batch: Batch, weights: Tensor) -> dict[str, Tensor | None]:
        ones = torch.ones_like(weights)
        return {
            "scores": model.explain(batch, ones),
            "scores_again": model.explain(batch, ones),
            "scores_weighted": model.explain(batch, weights),
            "logits": model.predict(batch, ones),
            "logits_weighted": model.predict(batch, weights),
        }

    weights = np.random.default_rng(0).random(sample.edge_count, np.float32)
    found = Runner(model, device).run(sample, work, "Trying the model", weights=weights)
    if sample.edge_count:
        _check_weights_matter(model.code.name, found)
    if "logits" in found and graphs.class_names:
        _check_classes(model.code.name, max(2, found["logits"].shape[1]), graphs.class_names)


def _check_weights_matter(name: str, found: dict[str, Array]) -> None:
    def moved(one: str, other: str) -> float:
        """Relative, since scores may all be tiny and logits large."""
        difference = float(np.abs(found[one] - found[other]).max())
        return difference and difference / float(np.abs([found[one], found[other]]).max())

    remedy = "Scale each message by edge_weight, for instance with sdcli.weighted_messages."
    if moved("scores", "scores_again") > _NOISE:
        warn(
            f"{name}: explain gives other scores each time on the same input, so a second pass "
            "measures that noise. Draw nothing at random when self.training is False."
        )
    elif moved("scores", "scores_weighted") <= _SAME + moved("scores", "scores_again"):
        warn(
            f"{name}: explain ignores edge_weight: it gives the same scores under random weights "
            f"as under ones, so denoising changes nothing. {remedy}"
        )
    if "logits" in found and moved("logits", "logits_weighted") <= _SAME:
        warn(
            f"{name}: predict ignores edge_weight: it gives the same logits under random weights "
            f"as under ones, so accuracy and fidelity say nothing about the masks. {remedy}"
        )


def _check_classes(name: str, classes: int, names: tuple[str, ...]) -> None:
    if classes != len(names):
        shown = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        warn(
            f"{name}: predict gives logits for {classes} classes, but the data has {len(names)} "
            f"({shown}). Its outputs are matched to those in order, so accuracy may be wrong; "
            "give labels of the model's classes, or --ignore-labels. The masks are not affected."
        )
