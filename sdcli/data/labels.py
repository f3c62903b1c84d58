"""Class labels as people write them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from sdcli.data import limits
from sdcli.data.reading import Reading, listed, quoted
from sdcli.data.tables import Table, name_key
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.graphs import UNKNOWN, Array

LABEL_NAMES = ("label", "graphlabel", "labels", "class", "classlabel", "y", "target")
_ASSAY_NAMES = ("active", "activity", "outcome", "pnp", "hivactive")
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
SEVERAL_TASKS = "several tasks at once are not supported yet"

_TRUTH_VALUES = {"false": "0", "true": "1"}
_LOW = ("-", "n", "no", "neg", "negative", "none", "inactive", "decoy", "benign", "safe", "low")
_MIDDLE = ("medium", "moderate", "intermediate")
_NEGATION = re.compile(r"(non|not|no|in|un|im)[ _-]?(.+)")
_LIST = re.compile(r"[\[(].*[, ].*[\])]|\d+([,;| ]\d+){2,}")
_FEW_CLASSES = 20

Classes = tuple[Array | None, tuple[str, ...]]
"""Each graph's class number, and the classes' names."""


def number_in(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def label_key(text: str) -> str:
    """One spelling for all that name the same class: `1`, `1.0` and `TRUE`; `Active`, `active`."""
    text = " ".join(text.split()).casefold().replace("−", "-")
    if (number := number_in(text)) is not None and number.is_integer():
        return str(int(number))
    return _TRUTH_VALUES.get(text, text)


def natural_order(text: str) -> tuple[float, list[str]]:
    """Numbers by value, then words, with `a2` before `a10`."""
    number = number_in(text)
    return math.inf if number is None else number, [
        it.zfill(20) if it.isdigit() else it for it in re.split(r"(\d+)", text)
    ]


def encode_labels(cells: Sequence[str], reading: Reading, where: str) -> Classes:
    """Number the classes in their natural order. Rejected rows have no say."""
    if "ignore_labels" in reading.flags:
        return None, ()
    counts = Counter(it for row, it in enumerate(cells) if row not in reading.rejected)
    missing = MISSING if "+" in counts else MISSING | {"-"}
    keys = {cell: key for cell in counts if (key := label_key(cell)) not in missing}
    if not keys:
        return None, ()
    distinct = set(keys.values())
    if cause := _why_no_classes(distinct, sum(counts[cell] for cell in keys)):
        reading.refuse_labels(f"{where} {cause}")
        return None, ()
    order = sorted(distinct, key=lambda key: (_polarity(key, distinct), natural_order(key)))
    codes = {cell: order.index(key) for cell, key in keys.items()}
    y = np.array([codes.get(cell, UNKNOWN) for cell in cells], np.int64)
    if all(cell.casefold() in _TRUTH_VALUES for cell in keys):
        return y, tuple("true" if key == "1" else "false" for key in order)
    commonest = {keys[cell]: cell for cell in sorted(keys, key=lambda it: (counts[it], it))}
    return y, tuple(key if number_in(key) is not None else commonest[key] for key in order)


def _polarity(key: str, keys: Collection[str]) -> int:
    """The absence of an effect comes first, so that class 1 is the positive one."""
    if number_in(key) is not None:
        return 0
    negation = _NEGATION.fullmatch(key)
    if key in _LOW or (negation and negation[2] in keys):
        return 1
    return 2 if key in _MIDDLE else 3


def _why_no_classes(keys: set[str], rows: int) -> str | None:
    if lists := sorted(filter(_LIST.fullmatch, keys)):
        return f"holds lists such as {quoted(lists[0])}, and {SEVERAL_TASKS}"
    numbers = {key: number for key in keys if (number := number_in(key)) is not None}
    regression = "and regression is not supported yet"
    if fractions := sorted(key for key, number in numbers.items() if not number.is_integer()):
        return f"holds measurements such as {fractions[0]}, {regression}"
    if len(keys) > limits.CLASSES or len(keys) > max(_FEW_CLASSES, rows / 2):
        many = f"holds {len(keys):,} different values in {rows:,} rows"
        return f"{many}, {regression}" if numbers else f"{many}, too many to be classes"
    return None


def label_column(table: Table, reading: Reading) -> int | None:
    """Claim the column of labels. Call it last, since a guess is made among the spare columns."""
    named = reading.flags.get("label_column")
    if named and "," in named and not table.matching(name_key(named)):
        raise InputError(f"--label-column {named}: {SEVERAL_TASKS}. Name one column.")
    ignored = "ignore_labels" in reading.flags
    usual = (*LABEL_NAMES, *_ASSAY_NAMES)
    column = table.take(usual, named, "" if ignored else "--label-column")
    if column is None and not ignored:
        reading.label_advice = f"Name their column with --label-column: {listed(table.names)}."
        return _guess(table, reading)
    return column


def _guess(table: Table, reading: Reading) -> int | None:
    spare = table.spare()
    keys = {it: set(map(label_key, set(table.columns[it]))) - MISSING for it in spare}
    binary = [table.names[it] for it in spare if keys[it] == {"0", "1"}]
    if len(binary) > 1:
        if reading.like is not None and not reading.need_labels:
            reading.flags["ignore_labels"] = True
            return None
        raise InputError(
            f"{table.source}: the columns {listed(binary)} all look like labels, and "
            f"{SEVERAL_TASKS}. Choose one with --label-column, or give --ignore-labels."
        )
    if len(spare) != 1 or table.names[spare[0]].isdecimal():
        return None
    column, found = spare[0], keys[spare[0]]
    plausible = 1 < len(found) <= min(_FEW_CLASSES, len(table) - 1)
    if not reading.need_labels and (not plausible or _why_no_classes(found, len(table))):
        return None
    known = found if reading.like is None else set(map(label_key, reading.like.class_names))
    if not reading.need_labels and not found <= known:
        reading.flags["ignore_labels"] = True
        return None
    warn(
        f"{table.source}: taking the column {quoted(table.names[column])} as the label. "
        "Confirm that with --label-column."
    )
    if not plausible:
        reading.flags["label_column"] = table.names[column]
    return column
