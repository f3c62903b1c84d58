"""The model that a stage runs: a checkpoint, or a user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.checkpoint import Checkpoint, load_checkpoint
from sdcli.files.masks import Masks
from sdcli.files.references import ModelReference
from sdcli.graphs import Graphs
from sdcli.places import StrPath

if TYPE_CHECKING:
    import torch

    from sdcli.core.passes import Explainer, Runner

UserModel = str | Any
"""`package:function` that builds a model, or from Python the model itself."""


@dataclass(frozen=True)
class ModelSource:
    reference: ModelReference
    path: Path | None
    checkpoint: Checkpoint | None
    """None for a user's own model, which brings no data, split or vocabulary."""
    build: Callable[[Graphs, "torch.device"], "Explainer"]
    """Gets the graphs that the model is about to read."""
    code_file: str | None = None

    @property
    def files(self) -> tuple[StrPath | None, ...]:
        """What the model was read from, none of which an output may replace."""
        return self.path, self.code_file

    def __str__(self) -> str:
        return str(self.path or self.reference.name)

    def runner(self, graphs: Graphs, device: "torch.device") -> "Runner":
        from sdcli.core.passes import Runner

        return Runner(self.build(graphs, device), device)

    def check_made(self, masks: Masks) -> None:
        """Refuse another model's masks. A head adapted since does not make another model."""
        maker = masks.header.model
        if maker is None or maker.explainer_hash != self.reference.explainer_hash:
            origin = f"another model, {maker.name}" if maker else "no single model"
            raise InputError(
                f"{masks.path}: these masks come from {origin}, not from {self}. "
                "Give the checkpoint that made them, or explain again with this one."
            )

    def warn_if_adapted_otherwise(self, rule: str | None, eta: float | None) -> None:
        """Raw masks have no rule and no η."""
        header = self.checkpoint.header if self.checkpoint else None
        if header is None or header.eta is None or (header.rule, header.eta) == (rule, eta):
            return
        if not eta and not header.eta and {rule, header.rule} <= {None, "sd"}:
            return
        used = "raw masks" if eta is None else f"rule {rule} at η = {eta:g}"
        warn(
            f"{self}: its head was adapted to rule {header.rule} at η = {header.eta:g}, "
            f"but predicts from {used} here. The masks are not affected."
        )


def open_model(ckpt: StrPath | None, model: UserModel | None = None) -> ModelSource:
    """With `model`, `ckpt` is that model's weights file."""
    if model is not None:
        from sdcli.stages.user_model import open_user_model

        return open_user_model(model, ckpt)
    if ckpt is None:
        raise InputError("No model was given. Name a checkpoint with --ckpt.")
    checkpoint = load_checkpoint(ckpt)

    def build(graphs: Graphs, device: "torch.device") -> "Explainer":
        from sdcli.core.weights import build_model

        return build_model(checkpoint, device)

    return ModelSource(checkpoint.reference(), checkpoint.path, checkpoint, build)


def model_of_masks(masks: Masks) -> ModelSource:
    """The checkpoint that a mask file names, if it is still there and still the same."""
    maker = masks.header.model
    if maker is None:
        raise InputError(f"{masks.path}: these masks come from no single model.")
    if maker.code is not None or maker.path is None:
        raise InputError(
            f"{masks.path}: these masks come from your own model ({maker.code or maker.name}), "
            "which runs only when --model names it."
        )
    if not Path(maker.path).is_file():
        raise InputError(f"{masks.path}: its checkpoint {maker.path} is gone. Name it with --ckpt.")
    source = open_model(maker.path)
    if source.reference.explainer_hash != maker.explainer_hash:
        raise InputError(
            f"{masks.path}: {maker.path} is now another model. Name the right one with --ckpt."
        )
    return source
