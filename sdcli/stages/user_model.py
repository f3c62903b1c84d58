"""A user's own model, from `package:function` or as an object, with or without a weights file."""

import inspect
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdcli.core.user_adapter import UserExplainer, modules_of
from sdcli.core.user_code import UserCode, import_named
from sdcli.core.user_probe import probe
from sdcli.core.user_weights import load_weights, read_weights, state_of, weights_hash
from sdcli.data.vocabulary import with_vocabulary
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.references import ModelReference
from sdcli.graphs import UNKNOWN, Graphs
from sdcli.places import StrPath
from sdcli.stages.model_source import ModelSource, UserModel

SIZES = ("node_features", "edge_features", "classes")
"""The parameters that a function which builds a model is given, if it has them."""


def open_user_model(model: UserModel, ckpt: StrPath | None) -> ModelSource:
    """The model is known by its weights alone, whichever way they reach it."""
    code, found = _find(model)
    is_ready = _is_model(found)
    if not is_ready and not callable(found):
        raise _no_model(code, "this is", found)
    path = None if ckpt is None else Path(ckpt).expanduser()
    state = None if path is None else read_weights(path)
    ready = None if state is not None else found if is_ready else _build_trained(found, code)

    def build(graphs: Graphs, device: torch.device) -> UserExplainer:
        built = ready
        if path is not None and state is not None:
            built = _copy(found, code) if is_ready else _build(found, code, _sizes(graphs))
            load_weights(built, state, path, code)
        # An object that the caller made stays where it is, and its batches go to it.
        for module in modules_of(built) if built is not model else ():
            module.to(device)
        explainer = UserExplainer(built, code, _columns(built, graphs, code))
        probe(explainer, graphs, device)
        return explainer

    digest = weights_hash(state_of(ready) if state is None else state)
    place, _, attribute = code.name.rpartition(":")
    name = f"{Path(place).name.removesuffix('.py')}-{attribute.rpartition('.')[2]}"
    reference = ModelReference(
        name=path.stem if path else name.removeprefix("__main__-"),
        path=str(path.resolve()) if path else None,
        explainer_hash=digest,
        head_hash=digest,
        code=code.name,
    )
    return ModelSource(reference, path, None, build, code.file)


def _find(model: UserModel) -> tuple[UserCode, Any]:
    if isinstance(model, str):
        return import_named(model)
    named = model if hasattr(model, "__qualname__") else type(model)
    return UserCode(f"{named.__module__}:{named.__name__}"), model


def _is_model(found: object) -> bool:
    return not isinstance(found, type) and callable(getattr(found, "explain", None))


def _no_model(code: UserCode, how: str, found: object) -> InputError:
    return InputError(
        f"{code.name}: {how} a {type(found).__name__}, which has no method "
        "explain(batch, edge_weight). Give a model that has one, or a function that returns it."
    )


def _sizes(graphs: Graphs) -> dict[str, int]:
    sizes = {"node_features": graphs.nodes.layout.width, "edge_features": graphs.edges.layout.width}
    return sizes | ({"classes": len(graphs.class_names)} if len(graphs.class_names) > 1 else {})


def _copy(model: Any, code: UserCode) -> Any:
    with code.running("copying the model", "Load its weights yourself, and leave out ckpt"):
        return deepcopy(model)


def _build(function: Any, code: UserCode, sizes: Mapping[str, int], seed: int = 0) -> Any:
    if isinstance(function, torch.nn.Module):
        raise _no_model(code, "this is", function)
    try:
        parameters = dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # Some built-in callables have no signature.
        parameters = {}
    for name, it in parameters.items():
        is_optional = it.default is not it.empty or it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        if is_optional or name in sizes:
            continue
        if name not in SIZES:
            cause = f"sd can give only {', '.join(SIZES)}. Give that parameter a default"
        elif sizes:
            cause = "the data has no labels of two classes or more. Give that parameter a default"
        else:
            cause = "sizes are given only to a model that is yet to be loaded. Add --ckpt"
        raise InputError(f"{code.name}: it asks for {name}, but {cause}.")
    with code.running("building the model", "Check that function"), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        model = function(**{name: size for name, size in sizes.items() if name in parameters})
    if not _is_model(model):
        raise _no_model(code, "it returned", model)
    return model


def _build_trained(function: Any, code: UserCode) -> Any:
    """With no weights file. A forgotten --ckpt shows as weights that depend on the seed."""
    other = weights_hash(state_of(_build(function, code, {}, seed=1)))
    model = _build(function, code, {})
    if weights_hash(state_of(model)) != other:
        warn(
            f"{code.name}: its weights are drawn at random, so the model is untrained. "
            "Give its weights with --ckpt."
        )
    return model


def _columns(model: object, graphs: Graphs, code: UserCode) -> Tensor | None:
    """The matrix that takes the data's node features to those of the model's vocabulary."""
    vocabulary, nodes = getattr(model, "vocabulary", None), graphs.nodes
    if nodes.codes is None:
        return None
    if not isinstance(vocabulary, Iterable) or isinstance(vocabulary, torch.nn.Module):
        if graphs.chemistry:
            warn(
                f"{code.name}: it has no `vocabulary`, so x has this data's own columns "
                f"({' '.join(nodes.layout.vocabulary)}). Give the model the elements that it was "
                "trained on as that attribute."
            )
        return None
    fitted = with_vocabulary(graphs, vocabulary, code.name).nodes
    assert fitted.codes is not None
    categories, numbers = len(nodes.layout.vocabulary), len(nodes.layout.columns)
    # The row of a category has a 1 at its new place; the numbers follow unchanged.
    places = np.full(nodes.layout.width + 1, UNKNOWN, np.int16)
    places[nodes.codes] = fitted.codes
    values = np.eye(nodes.layout.width, numbers, -categories, np.float32)
    rows = replace(fitted, codes=places[:-1], values=values)
    return torch.from_numpy(rows.dense(nodes.layout.width))
