"""Bounds such as `auc>=0.95`, for scripts that gate on a metric."""

import math
import operator
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from sdcli.errors import InputError, check_choice

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str, metrics: Collection[str]) -> Self:
        match = re.fullmatch(rf"\s*(\w+)\s*({'|'.join(_COMPARISONS)})(.+)", text)
        try:
            bound = float(match[3]) if match else math.nan
        except ValueError:
            bound = math.nan
        if match is None or not math.isfinite(bound):
            raise InputError(
                f"--require {text!r}: expected a metric, a comparison and a fraction, "
                "in quotes, such as 'auc>=0.95'."
            )
        check_choice("metric", match[1].lower(), metrics)
        return cls(match[1].lower(), match[2], bound)

    def holds(self, value: float | None) -> bool:
        return value is not None and _COMPARISONS[self.comparison](value, self.bound)

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:.12g}"
