"""A model's settings. Each layer overrides the last: defaults, preset, --config, flags."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from sdcli.errors import InputError
from sdcli.places import PACKAGE, StrPath
from sdcli.registry import BACKBONES, HEADS, METHODS, SCORERS

ETA_GRID = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0)

Count = Annotated[int, Meta(ge=1, le=10**9)]
Rate = Annotated[float, Meta(ge=0, lt=1)]
Probability = Annotated[float, Meta(gt=0, lt=1)]
Weight = Annotated[float, Meta(ge=0, le=1e30)]


class Architecture(Struct, frozen=True, kw_only=True):
    """What it takes to rebuild the network around saved weights."""

    method: str = "gsat"
    backbone: str = "gin"
    scorer: str = "node"
    head: str = "block"
    hidden: Annotated[int, Meta(ge=1, le=4096)] = 64
    layers: Annotated[int, Meta(ge=1, le=64)] = 2
    pooling: Literal["sum", "mean"] = "sum"
    aggregation: Literal["mean", "sum"] | None = None
    """How `sage` gathers neighbours; unset is the mean."""
    dropout: Rate = 0.3
    scorer_dropout: Rate = 0.5


class Training(Struct, frozen=True, kw_only=True):
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    epochs: Count = 100
    batch_size: Count = 128
    learning_rate: Annotated[float, Meta(gt=0, le=1e30)] = 1e-3
    beta: Weight | None = None
    """The weight of `smgnn`'s or `gsat`'s regulariser; unset is the method's own default."""
    size_penalty: Weight = 0.0
    """`smgnn`'s penalty, added to any method."""
    r_start: Probability = 0.9
    r_final: Probability = 0.5
    r_step: Annotated[float, Meta(ge=1e-6, lt=1)] = 0.1
    r_every: Count = 10
    rest_weight: Weight = 0.5
    combined_weight: Weight = 0.5


SETTING_NAMES = (*Architecture.__struct_fields__, *Training.__struct_fields__)
# A section holds settings that apply to one method or backbone only.
_SECTIONS = {"methods": ("method", METHODS), "backbones": ("backbone", BACKBONES)}


def resolve_settings(
    preset: str | None,
    config: StrPath | Mapping[str, Any] | None,
    flags: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> tuple[Architecture, Training]:
    """`preset` is a built-in dataset's name. Flags that are None were not given."""
    layers: list[tuple[str, Mapping[str, Any]]] = [("defaults", defaults or {})]
    if preset is not None:
        layers.append((preset, read_yaml(PACKAGE / "presets" / f"{preset}.yaml")))
    if isinstance(config, Mapping):
        layers.append(("config", config))
    elif config is not None:
        layers.append((str(config), read_yaml(config)))
    layers.append(("options", {key: value for key, value in flags.items() if value is not None}))

    chosen: dict[str, Any] = msgspec.to_builtins(Architecture())
    for source, layer in layers:
        _check_layer(source, layer)
        chosen |= layer
    merged: dict[str, Any] = {}
    for _, layer in layers:
        merged |= layer
        for section, (key, _table) in _SECTIONS.items():
            merged |= layer.get(section, {}).get(chosen[key], {})
    return _convert("settings", merged)


def read_yaml(path: StrPath) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `key: value`.")
    return content or {}


def _check_layer(source: str, layer: Mapping[str, Any]) -> None:
    _check_values(source, {key: value for key, value in layer.items() if key not in _SECTIONS})
    for section, (key, table) in _SECTIONS.items():
        entries = layer.get(section, {})
        if not isinstance(entries, dict) or not all(type(it) is dict for it in entries.values()):
            raise InputError(f"{source}: {section!r} must map each {key} to its settings.")
        for name, values in entries.items():
            table.check(name)
            if values.keys() & {"method", "backbone"}:
                raise InputError(f"{source}: set method and backbone outside {section!r}.")
            _check_values(f"{source}, {section}.{name}", values)


def _check_values(source: str, values: Mapping[str, Any]) -> None:
    for key in values:
        if key not in SETTING_NAMES:
            close = get_close_matches(str(key), SETTING_NAMES, 1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(SETTING_NAMES)}."
            raise InputError(f"{source}: unknown key {key!r}. {remedy}")
    _convert(source, values)


def _convert(source: str, values: Mapping[str, Any]) -> tuple[Architecture, Training]:
    try:
        # YAML reads 1e-3 as text, hence not strict.
        architecture = msgspec.convert(values, Architecture, strict=False)
        training = msgspec.convert(values, Training, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).rstrip("`").partition(" - at `$.")
        raise InputError(f"{source}: {key} cannot be {values.get(key)!r}. {cause}.") from error
    for table in (METHODS, BACKBONES, SCORERS, HEADS):
        table.check(getattr(architecture, table.what))
    return architecture, training
