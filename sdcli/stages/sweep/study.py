"""Read a study file. Every key whose value is a list is an axis of the grid."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from sdcli.data.flags import ReadFlags
from sdcli.errors import InputError
from sdcli.settings import SETTING_NAMES, read_yaml, resolve_settings
from sdcli.stages.sweep.variants import OPTIONS, VARIANTS, Variant, make_variant

_FLAGS = tuple(ReadFlags.__annotations__)
# The seed varies fastest, so that the runs of one cell finish together.
_MODEL_KEYS = ("data", *_FLAGS, *(key for key in SETTING_NAMES if key != "seed"), "seed", "ckpt")
_KEYS = (*_MODEL_KEYS, *OPTIONS, "variants")
_DEFAULT_VARIANTS = ["raw", "sd", "sd*"]
_MOST_POINTS = 100_000


@dataclass(frozen=True)
class Point:
    """One model of a grid: settings to train it with, or a checkpoint."""

    folder: Path
    """Where the study file lies. Its paths are relative to this."""
    data: str | None
    flags: dict[str, Any]
    settings: dict[str, Any]
    ckpt: Path | None


@dataclass(frozen=True)
class Grid:
    place: str
    points: list[Point]
    variants: list[Variant]


def read_study(path: Path) -> list[Grid]:
    """Each entry of `grids` overrides the keys at the top of the file."""
    common = read_yaml(path)
    _check_keys(str(path), common, (*_KEYS, "grids"))
    folder = path.resolve().parent
    if "grids" not in common:
        return [_grid(str(path), folder, common)]
    entries = common.pop("grids")
    if not (isinstance(entries, list) and entries and all(type(it) is dict for it in entries)):
        raise InputError(f"{path}: grids must be a list, each entry with lines of `key: value`.")
    grids = []
    for number, entry in enumerate(entries, 1):
        place = f"{path}, grid {number}"
        _check_keys(place, entry, _KEYS)
        grids.append(_grid(place, folder, common | entry))
    return grids


def _grid(place: str, folder: Path, keys: dict[str, Any]) -> Grid:
    if "ckpt" in keys:
        if setting := next((key for key in SETTING_NAMES if key in keys), None):
            raise InputError(f"{place}: a checkpoint has its own {setting}. Drop it, or ckpt.")
        patterns = _values(place, "ckpt", keys["ckpt"])
        keys = keys | {"ckpt": [it for text in patterns for it in _files(place, folder, text)]}
    elif "data" not in keys:
        raise InputError(f"{place}: it names no models. Give data to train on, or ckpt.")
    points = []
    for chosen in _combinations(place, keys, _MODEL_KEYS):
        settings = {key: chosen[key] for key in SETTING_NAMES if key in chosen}
        try:
            resolve_settings(None, settings, {})
        except InputError as error:
            raise InputError(f"{place}: {str(error).removeprefix('config: ')}") from error
        if not isinstance(chosen.get("data", ""), str):
            raise InputError(f"{place}: data cannot be {chosen['data']!r}. Give a name or a path.")
        flags = {key: _flag(chosen[key]) for key in _FLAGS if key in chosen}
        points.append(Point(folder, chosen.get("data"), flags, settings, chosen.get("ckpt")))
    entries = _values(place, "variants", keys.get("variants", _DEFAULT_VARIANTS))
    variants = [it for entry in entries for it in _variants(place, entry, keys)]
    return Grid(place, points, list(dict.fromkeys(variants)))


def _variants(place: str, entry: object, keys: Mapping[str, Any]) -> Iterator[Variant]:
    """An entry is a name, or a mapping with `name` and options that hold for it alone."""
    own = dict(entry) if isinstance(entry, dict) else {"name": entry}
    for name in _values(place, "a variant's name", own.pop("name", None)):
        if not isinstance(name, str) or name not in VARIANTS:
            raise InputError(f"{place}: unknown variant {name!r}. Use: {', '.join(VARIANTS)}.")
        _check_keys(f"{place}, variant {name}", own, ("split", *VARIANTS[name]))
        options = {**keys, **own}
        grid = options.get("eta_grid")
        if isinstance(grid, list) and not (grid and isinstance(grid[0], list)):
            options["eta_grid"] = [grid]  # One grid of η, not an axis of them.
        for chosen in _combinations(place, options, OPTIONS):
            yield make_variant(place, name, chosen)


def _combinations(
    place: str, keys: Mapping[str, Any], wanted: Collection[str]
) -> list[dict[str, Any]]:
    axes = {key: _values(place, key, keys[key]) for key in wanted if key in keys}
    if (count := prod(map(len, axes.values()))) > _MOST_POINTS:
        raise InputError(f"{place}: its axes make {count:,} combinations. Split the study.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _values(place: str, key: str, value: object) -> list[Any]:
    if value is None or value == []:
        raise InputError(f"{place}: {key} is empty. Give a value or a list of them.")
    return value if isinstance(value, list) else [value]


def _flag(value: object) -> object:
    """YAML reads a column's number as a number, and the flags take text."""
    return str(value) if type(value) is int else value


def _files(place: str, folder: Path, pattern: object) -> list[Path]:
    text = os.path.expanduser(str(pattern))  # noqa: PTH111 (Path's raises on a name like ~a)
    found = [text] if (folder / text).is_file() else glob.glob(text, root_dir=folder)  # noqa: PTH207
    if not found:
        raise InputError(f"{place}: no checkpoint matches {folder / text}. Check the path.")
    return [(folder / it).resolve() for it in sorted(found)]


def _check_keys(place: str, given: Mapping[Any, Any], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            close = get_close_matches(str(key), known, 1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(known)}."
            raise InputError(f"{place}: unknown key {key!r}. {remedy}")
