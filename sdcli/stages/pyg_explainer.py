"""A checkpoint under `torch_geometric.explain.Explainer`, with its metrics and plots."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.explain import ExplainerAlgorithm, Explanation
from torch_geometric.explain.algorithm.utils import clear_masks
from torch_geometric.nn import SimpleConv

from sdcli.calibration import check_eta
from sdcli.core.passes import Runner
from sdcli.core.pyg_input import PygInput, read_tensors
from sdcli.errors import InputError
from sdcli.places import StrPath
from sdcli.registry import RULES
from sdcli.stages.model_source import UserModel, open_model
from sdcli.stages.rule_choice import build_rule, choose_rule

_SETTINGS = {
    "edge_mask_type": "object",
    "node_mask_type": None,
    "mode": "multiclass_classification",
    "task_level": "graph",
    "return_type": "raw",
}


class PygModel(nn.Module):
    """A checkpoint, or `model` with its weights, as a classifier that PyG can call and mask.

    It always runs in evaluation mode, on the device of its input.
    """

    def __init__(self, ckpt: StrPath | None = None, *, model: UserModel | None = None) -> None:
        super().__init__()
        self._source = open_model(ckpt, model)
        self._runners: dict[torch.device, Runner] = {}
        # PyG hands its masks to `MessagePassing` layers only, so this one receives them for ours.
        self._mask_inlet = SimpleConv()

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Tensor:
        """G × classes logits. Under a mask M, the whole model runs on it: P(E(G, M)).

        Two classes get two columns, since PyG's `unfaithfulness` takes a softmax over them.
        """
        try:
            logits = self._predict(*self._read(x, edge_index, edge_attr, batch))
        except BaseException:
            clear_masks(self)  # PyG would leave them for the next call.
            raise
        if logits is None:
            raise InputError(f"{self._source}: PyG needs predictions. Give it a predict method.")
        return nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits

    def _predict(self, given: PygInput, runner: Runner) -> Tensor | None:
        model, checkpoint = runner.model, self._source.checkpoint
        batch = given.batch(model.needs_reverse)
        if self._mask_inlet.explain:
            ones = batch.x.new_ones(batch.edge_count, 1)
            mask = self._mask_inlet.explain_message(ones, batch.node_count)[given.edge_order, 0]
            return model.predict(batch, model.explain(batch, mask), mask)
        if checkpoint is None or checkpoint.header.eta is None:
            return model.predict(batch, model.explain(batch))
        # An adapted head has learnt to read calibrated masks.
        name, eta = choose_rule(self._source, None, None)
        rule = build_rule(name, self._source, runner)
        return model.predict(batch, rule.score(rule.passes(batch), eta))

    def _read(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None, batch: Tensor | None
    ) -> tuple[PygInput, Runner]:
        checkpoint = self._source.checkpoint
        schema = checkpoint.header.schema if checkpoint else None
        given = read_tensors(x, edge_index, edge_attr, batch, schema)
        if x.device not in self._runners:
            self._runners[x.device] = self._source.runner(given.graphs, x.device)
        return given, self._runners[x.device]


class SelfDenoisingExplainer(ExplainerAlgorithm):  # type: ignore[misc]
    """The scores of `denoise` as the `edge_mask` of a `PygModel`, beside `first` and `second`.

    `eta` and `rule` default as they do there.
    """

    def __init__(self, eta: float | None = None, rule: str | None = None) -> None:
        super().__init__()
        if rule is not None:
            RULES.check(rule)
        self.eta, self.rule = None if eta is None else check_eta(eta), rule

    def forward(
        self,
        model: nn.Module,
        x: Tensor,
        edge_index: Tensor,
        *,
        target: Tensor | None = None,
        index: int | Tensor | None = None,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Any:
        """The model explains itself, so neither `target` nor `index` changes a score."""
        if not isinstance(model, PygModel):
            raise InputError(
                f"SelfDenoisingExplainer cannot run a {type(model).__name__}. Give Explainer "
                "sdcli.PygModel(ckpt), or sdcli.PygModel(model=your_model)."
            )
        given, runner = model._read(x, edge_index, edge_attr, batch)
        rule, eta = choose_rule(model._source, self.rule, self.eta)
        results = build_rule(rule, model._source, runner).denoise(given.graphs, eta)
        passes = {name: given.as_given(results[name]) for name in ("first", "second")}
        return Explanation(edge_mask=given.as_given(results["score"]), **passes)

    def supports(self) -> bool:
        """Raises where PyG expects False, since PyG's own error would not say what to change."""
        found = vars(self.explainer_config) | vars(self.model_config)
        for name, wanted in _SETTINGS.items():
            if (value := getattr(found[name], "value", None)) != wanted:
                raise ValueError(f"SelfDenoisingExplainer needs {name}={wanted!r}, not {value!r}.")
        return True
