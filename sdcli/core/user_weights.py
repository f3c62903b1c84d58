"""The weights of a user's model: read without running code, loaded, and hashed."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from sdcli.core.user_code import UserCode, is_out_of_memory
from sdcli.errors import InputError
from sdcli.files.references import content_hash
from sdcli.graphs import Array

State = Mapping[str, Any]

_NESTED_UNDER = ("state_dict", "model_state_dict", "model")
_SHOWN = 3


def read_weights(path: Path) -> State:
    """A safetensors file or a `torch.save`d state dict, whatever the file's name."""
    if not path.is_file():
        cause = "this is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {cause}. Give --ckpt the model's weights.")
    try:
        state = _read(path)
    except InputError:
        raise
    except Exception as error:  # Both readers fail in many ways on bytes that are not their own.
        if is_out_of_memory(error):
            raise
        cause = "is cut off, unreadable or no weights file"
        if isinstance(error, pickle.UnpicklingError):
            cause = "holds something other than tensors, and sd never unpickles code"
        raise InputError(
            f"{path}: the file {cause}. Save model.state_dict() with torch.save or safetensors."
        ) from error
    for key in _NESTED_UNDER:
        if isinstance(state, Mapping) and isinstance(state.get(key), Mapping):
            state = state[key]
    named = isinstance(state, Mapping) and all(isinstance(key, str) for key in state)
    if not named or not any(isinstance(it, Tensor) for it in state.values()):
        raise InputError(f"{path}: it holds no state dict. Save model.state_dict() in it.")
    return state


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        if file.read(9)[8:] != b"{":
            file.seek(0)
            return torch.load(file, map_location="cpu", weights_only=True)
    with safe_open(path, "pt") as opened:
        if "sd" in (opened.metadata() or {}):
            raise InputError(
                f"{path}: sd wrote this file, so it holds no weights of your own model. "
                "Leave out --model, or give --ckpt that model's weights."
            )
        return {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118


def load_weights(model: Any, state: State, path: Path, code: UserCode) -> None:
    if not isinstance(model, nn.Module):
        raise InputError(
            f"{code.name}: a {type(model).__name__} is no torch.nn.Module, so {path} cannot be "
            "loaded into it. Load the weights in your own code, and leave out --ckpt."
        )
    own = _tensors(model.state_dict())
    faults = [
        f"{name} is {list(it.shape)} in the file and {list(own[name].shape)} in the model"
        for name, it in _tensors(state).items()
        if name in own and it.shape != own[name].shape
    ]
    if not faults:
        with code.running(f"loading {path}", "Check that these are this model's weights"):
            missing, unexpected = model.load_state_dict(state, strict=False)
        # safetensors stores a tensor that two layers share under one of its names.
        filled = {it.data_ptr() for name, it in own.items() if name in state}
        missing = [it for it in missing if it not in own or own[it].data_ptr() not in filled]
        faults = [f"the file lacks {_some(missing)}"] if missing else []
        faults += [f"the model has no {_some(unexpected)}"] if unexpected else []
    if faults:
        raise InputError(
            f"{path}: these weights do not fit {code.name}: {_some(faults, '; ')}. "
            "Give the weights of this model, and data like that which trained it."
        )


def state_of(model: object) -> State:
    """What tells this model from another. A plain object's state is its public attributes."""
    if isinstance(model, nn.Module) and (state := model.state_dict()):
        return state
    found: dict[str, Any] = {"": type(model).__qualname__}
    for name, value in getattr(model, "__dict__", {}).items():
        if isinstance(value, nn.Module):
            found |= value.state_dict(prefix=f"{name}.")
        elif hasattr(value, "__array__") or (name != "training" and not name.startswith("_")):
            found[name] = value
    return found


def weights_hash(state: State) -> str:
    """The same for the same tensors, in either kind of file or in memory."""
    parts: list[object] = []
    for name, value in sorted(state.items()):
        if isinstance(value, Tensor):
            parts += [] if is_lazy(value) else [name, f"{value.dtype}{[*value.shape]}", _raw(value)]
        elif isinstance(value, bool | int | float | str):
            parts += [name, repr(value)]
        elif hasattr(value, "tolist"):
            parts += [name, repr(value.tolist())]
    return content_hash(parts)


def _raw(tensor: Tensor) -> Array:
    """As bytes, since NumPy lacks some of torch's types."""
    return tensor.detach().cpu().to_dense().reshape(-1).contiguous().view(torch.uint8).numpy()


def _tensors(state: State) -> dict[str, Tensor]:
    return {
        name: it
        for name, it in state.items()
        if isinstance(it, Tensor) and not is_lazy(it) and it.layout == torch.strided
    }


def _some(items: list[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return separator.join(items[:_SHOWN]) + more
