"""Class labels as people write them."""

import math

_TRUTH_VALUES = {"false": "0", "true": "1"}


def number_in(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def label_key(text: str) -> str:
    """One spelling for all that name the same class: `1`, `1.0` and `TRUE`; `Active`, `active`."""
    text = " ".join(text.split()).casefold()
    if (number := number_in(text)) is not None and number.is_integer():
        return str(int(number))
    return _TRUTH_VALUES.get(text, text)
