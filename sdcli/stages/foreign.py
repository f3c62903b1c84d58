"""Other people's PyTorch checkpoints, renamed to our model's tensors. No code is unpickled."""

import pickle
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sdcli.errors import InputError
from sdcli.graphs import Array

State = dict[str, Tensor]

_BLOCK = {"0": "inner", "1": "norm", "3": "outer"}
_HEAD = {"0.0": "inner", "0.1": "norm", "0.3": "outer", "1": "last_norm", "2": "out"}
_CAL_HEADS = {"c_fc_out": "causal", "s_fc_out": "rest", "csi_fc_out": "combined"}
_PAIR = re.compile(r"(.*)_(clf|att)_(epoch_\d+\.\w+)")


@dataclass(frozen=True)
class Foreign:
    layout: str
    """authors, gsat-pair or gsat-single."""
    files: tuple[Path, ...]
    stem: str
    classifier: State
    scorer: State

    @property
    def has_linear_head(self) -> bool:
        return "fc_out.0.weight" in self.classifier

    def trained(self, head: str) -> bool:
        """Every file of the authors holds every head; an unused one has seen no batch."""
        return bool(self.classifier.get(f"{head}.1.num_batches_tracked", 0))


def read_foreign(path: Path) -> Foreign:
    content = _load(path)
    state = _state(path, content.get("model_state_dict"))
    if "explainer_state_dict" in content:
        scorer = _state(path, content["explainer_state_dict"])
        return Foreign("authors", (path,), path.stem, state, scorer)
    if any(key.startswith("clf.") for key in state):
        parts = _under(state, "clf."), _under(state, "extractor.")
        return Foreign("gsat-single", (path,), path.stem, *parts)
    match = _PAIR.fullmatch(path.name)
    if match is None:
        raise InputError(
            f"{path}: it holds only part of a model. Keep the two halves side by side, as "
            "gsat_clf_epoch_N.pt and gsat_att_epoch_N.pt."
        )
    files = tuple(path.with_name(f"{match[1]}_{half}_{match[3]}") for half in ("clf", "att"))
    classifier, scorer = (_state(file, _load(file).get("model_state_dict")) for file in files)
    return Foreign("gsat-pair", files, f"{match[1]}_{Path(match[3]).stem}", classifier, scorer)


def our_weights(foreign: Foreign, method: str) -> dict[str, Array]:
    """Raises KeyError for a tensor that the layout should have and lacks."""
    state = foreign.classifier
    weights = _renamed(state, {"node_encoder": "encoder.embed"})
    layers = {int(match[1]) for key in state if (match := re.match(r"convs\.(\d+)\.", key))}
    for index in sorted(layers):
        theirs, ours = f"convs.{index}", f"encoder.layers.{index}"
        if state.get(f"{theirs}.eps", torch.zeros(1)).any():
            raise InputError(f"{foreign.files[0]}: {theirs}.eps is not 0, which sd's GIN assumes.")
        weights |= _renamed(state, {f"{theirs}.nn.{k}": f"{ours}.{v}" for k, v in _BLOCK.items()})
        if f"{theirs}.lin.weight" in state:
            # Their shared edge encoder and each layer's own linear map make one linear map.
            outer, bias = state[f"{theirs}.lin.weight"], state[f"{theirs}.lin.bias"]
            weights[f"{ours}.edge.weight"] = outer @ state["edge_encoder.weight"]
            weights[f"{ours}.edge.bias"] = outer @ state["edge_encoder.bias"] + bias

    parts = {"0": "out"} if foreign.has_linear_head else _HEAD
    for theirs, ours in (_CAL_HEADS if method == "cal" else {"fc_out": "main"}).items():
        weights |= _renamed(state, {f"{theirs}.{k}": f"heads.{ours}.{v}" for k, v in parts.items()})

    # Instance norm cancels the biases of the first two layers.
    weights["scorer.wide.weight"] = foreign.scorer["feature_extractor.0.weight"]
    weights["scorer.narrow.weight"] = foreign.scorer["feature_extractor.4.weight"]
    weights |= _renamed(foreign.scorer, {"feature_extractor.8": "scorer.out"})
    return {name: tensor.numpy() for name, tensor in weights.items()}


def _load(path: Path) -> Mapping[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path}: not a PyTorch file of tensors alone, and sd never unpickles code. "
            "Save state dictionaries, not whole models."
        ) from error
    except Exception as error:  # torch.load fails in many ways on bytes that are not its own.
        raise InputError(
            f"{path}: the file is cut off, damaged or not a PyTorch checkpoint. Copy it again."
        ) from error
    return content if isinstance(content, Mapping) else {}


def _state(path: Path, state: object) -> State:
    if not isinstance(state, Mapping) or not all(type(it) is str for it in state):
        raise InputError(
            f"{path}: no 'model_state_dict' in it, so it is neither the authors' layout nor the "
            "GSAT repository's. For another model, see --model."
        )
    tensors = {key: it.detach() for key, it in state.items() if isinstance(it, Tensor)}
    for key, tensor in tensors.items():
        if tensor.is_floating_point():
            tensors[key] = tensor.float()
            if not tensors[key].isfinite().all():
                raise InputError(f"{path}: {key} holds NaN or infinite values. Train it again.")
    return tensors


def _under(state: State, prefix: str) -> State:
    return {key.removeprefix(prefix): it for key, it in state.items() if key.startswith(prefix)}


def _renamed(state: State, modules: Mapping[str, str]) -> State:
    renamed: State = {}
    for theirs, ours in modules.items():
        if f"{theirs}.weight" not in state:
            raise KeyError(f"{theirs}.weight")
        renamed |= {f"{ours}.{key}": it for key, it in _under(state, f"{theirs}.").items()}
    return renamed
