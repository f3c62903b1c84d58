"""The ways to get an explanation from trained models, and the options that each one reads."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from sdcli.errors import InputError
from sdcli.files.outputs import number_part
from sdcli.registry import RULES
from sdcli.settings import ETA_GRID, Count, Weight
from sdcli.stages.adapt import ADAPT_EPOCHS
from sdcli.stages.finetune import FINETUNE_EPOCHS

SELECTED = "selected"

_CALIBRATING = ("rule", "eta", "eta_grid", "adapt_epochs")
_TUNING = ("finetune_epochs", "finetune_weight")
VARIANTS = {
    "raw": ("diagnose",),
    "sd": _CALIBRATING,
    "sd*": _CALIBRATING,
    "ee": ("ensemble_size",),
    "sd+ee": (*_CALIBRATING, "ensemble_size"),
    "sd*+ee": (*_CALIBRATING, "ensemble_size"),
    "sc": _TUNING,
    "sc*": _TUNING,
    "distilled": _TUNING,
}


class Variant(Struct, frozen=True, kw_only=True):
    name: str
    split: Literal["train", "valid", "test", "all"] = "test"
    rule: str = "sd"
    eta: Weight | None = None
    """None is the η that select-eta chooses."""
    eta_grid: Annotated[tuple[Weight, ...], Meta(min_length=1)] = ETA_GRID
    adapt_epochs: Count = ADAPT_EPOCHS
    finetune_epochs: Count = FINETUNE_EPOCHS
    finetune_weight: Weight | None = None
    ensemble_size: Annotated[int, Meta(ge=2)] = 5
    diagnose: bool = False

    @property
    def calibrates(self) -> bool:
        return "rule" in VARIANTS[self.name]

    @property
    def adapts(self) -> bool:
        return self.name.startswith("sd*")

    @property
    def is_ensemble(self) -> bool:
        return "ensemble_size" in VARIANTS[self.name]

    @property
    def eta_text(self) -> str:
        return SELECTED if self.eta is None else number_part(self.eta)

    def unusual(self, *keys: str) -> dict[str, str]:
        """Those of these options that are not at their defaults, as text."""
        usual = Variant(name=self.name)
        return {
            key: "+".join(map(number_part, value if isinstance(value, tuple) else [value]))
            for key in keys
            if (value := getattr(self, key)) != getattr(usual, key)
        }


OPTIONS = Variant.__struct_fields__[1:]


def make_variant(place: str, name: str, options: Mapping[str, Any]) -> Variant:
    """Options that this variant does not read are checked, then left at their defaults."""
    given = {key: it for key, it in options.items() if (key, it) != ("eta", SELECTED)}
    try:
        variant = msgspec.convert({**given, "name": name}, Variant, strict=False)
        RULES.check(variant.rule)
    except msgspec.ValidationError as error:
        cause, _, at = str(error).rstrip("`").partition(" - at `$.")
        key = at.partition("[")[0]
        cause = f"Give a number, 0 or more, or {SELECTED}" if key == "eta" else cause
        raise InputError(f"{place}: {key} cannot be {given.get(key)!r}. {cause}.") from error
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    read = {"split", *VARIANTS[name]}
    if variant.eta is not None:
        read -= {"eta_grid"} if variant.adapts else {"eta_grid", "adapt_epochs"}
    variant = structs.replace(variant, eta_grid=tuple(sorted(set(variant.eta_grid))))
    return Variant(name=name, **{key: getattr(variant, key) for key in read})
