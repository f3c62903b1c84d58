"""Express graphs in a model's own feature columns and class numbers."""

from dataclasses import replace

import numpy as np

from sdcli.data.labels import label_key, number_in
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.graphs import UNKNOWN, Array, Features, Graphs, Layout, Schema

_BLOCK = 1 << 20
_SHOWN = 8


def conform(graphs: Graphs, schema: Schema, source: str) -> Graphs:
    """The same nodes and edges, with the layouts and classes of `schema`.

    `source` names the data in messages.
    """
    edges = Features()
    if schema.edges.width:
        edges = _features(graphs.edges, schema.edges, source, "edge", "edge categories")
    kind = "elements" if graphs.chemistry else "node categories"
    nodes = _features(graphs.nodes, schema.nodes, source, "node", kind)
    graphs = replace(graphs, nodes=nodes, edges=edges)
    return _classes(graphs, schema.class_names, source) if schema.class_names else graphs


def translate(codes: Array, table: Array) -> tuple[Array, Array]:
    """`table[codes]`, where UNKNOWN stays so, and how often each code occurs."""
    table = np.append(table, UNKNOWN).astype(codes.dtype)
    result, counts = np.empty_like(codes), np.zeros(len(table), np.int64)
    # Indexing widens its indices to 64 bits, so it gets a block at a time.
    for start in range(0, len(codes), _BLOCK):
        block = codes[start : start + _BLOCK].astype(np.intp)
        result[start : start + _BLOCK] = table[block]
        counts += np.bincount(block + 1, minlength=len(table))
    return result, counts[1:]


def _features(found: Features, wanted: Layout, source: str, what: str, kind: str) -> Features:
    if found.layout == wanted:
        return found
    if bool(found.layout.vocabulary) != bool(wanted.vocabulary):
        if found.layout.width != wanted.width:
            raise _wrong_width(found.layout, wanted, source, what)
        # One side has its one-hot columns spelled out as numbers, so only position can match them.
        if found.codes is None:
            return found
        return Features(wanted, values=_spelled_out(found, found.codes))
    if len(found.layout.columns) != len(wanted.columns):
        raise _wrong_width(found.layout, wanted, source, what)
    codes, values = found.codes, found.values
    if codes is not None and found.layout.vocabulary != wanted.vocabulary:
        codes = _categories(codes, found.layout.vocabulary, wanted.vocabulary, source, what, kind)
    names = found.layout.columns
    if values is not None and names != wanted.columns and set(names) == set(wanted.columns):
        values = values[:, [names.index(name) for name in wanted.columns]]
    return Features(wanted, codes, values)


def _spelled_out(features: Features, codes: Array) -> Array:
    if features.values is not None:
        return features.dense(len(codes))
    return np.equal.outer(codes, np.arange(features.layout.width, dtype=codes.dtype)).view(np.uint8)


def _categories(
    codes: Array, found: tuple[str, ...], wanted: tuple[str, ...], source: str, what: str, kind: str
) -> Array:
    places = _by_number(found, wanted, f"{source}: its {kind}") or {
        symbol: place for place, symbol in enumerate(wanted)
    }
    other = places.get("*", UNKNOWN)
    mapped, counts = translate(codes, np.array([places.get(it, other) for it in found]))
    unseen = {it: int(n) for it, n in zip(found, counts, strict=True) if n and it not in places}
    if unseen:
        outcome = "get no column" if other == UNKNOWN else "take its '*' column"
        warn(
            f"{source}: {kind} that the model has not seen {outcome}, on "
            f"{sum(unseen.values()):,} of {len(codes):,} {what}s: {_tally(unseen)}."
        )
    return mapped


def _classes(graphs: Graphs, wanted: tuple[str, ...], source: str) -> Graphs:
    found = graphs.class_names
    if graphs.y is None or found == wanted:
        return replace(graphs, class_names=wanted)
    places = {label_key(name): place for place, name in enumerate(wanted)}
    # Graph formats number their classes. A 1 beside a SMILES is a claim, which may mean either.
    if not graphs.chemistry:
        places = _by_number(found, wanted, f"{source}: its labels") or places
    table = np.array([places.get(label_key(name), UNKNOWN) for name in found], np.int64)
    y, counts = translate(graphs.y, table)
    unseen = {found[code]: int(counts[code]) for code in np.flatnonzero((table < 0) & (counts > 0))}
    if unseen:
        warn(
            f"{source}: labels that the model does not know count as missing: {_tally(unseen)}. "
            f"Its classes are {', '.join(wanted)}."
        )
    return replace(graphs, y=y, class_names=wanted)


def _by_number(found: tuple[str, ...], wanted: tuple[str, ...], what: str) -> dict[str, int] | None:
    """Where the data only numbers what the model names, the numbers are places in its list."""
    numbers = {str(place): place for place in range(len(wanted))}
    if not found or not set(found) <= set(numbers):
        return None
    if any(number_in(label_key(name)) is not None for name in wanted):
        return None
    meaning = ", ".join(f"{place} as {name}" for place, name in enumerate(wanted[:_SHOWN]))
    more = ", ..." if len(wanted) > _SHOWN else ""
    warn(f"{what} are numbers, taken in the model's order: {meaning}{more}.")
    return numbers


def _tally(counts: dict[str, int]) -> str:
    commonest = sorted(counts.items(), key=lambda item: -item[1])[:_SHOWN]
    more = ", ..." if len(counts) > _SHOWN else ""
    return ", ".join(f"{name} ({count:,})" for name, count in commonest) + more


def _wrong_width(found: Layout, wanted: Layout, source: str, what: str) -> InputError:
    return InputError(
        f"{source}: its {what} features have width {_width(found)}, but the model takes width "
        f"{_width(wanted)}. Give data with the features that the model was trained on."
    )


def _width(layout: Layout) -> str:
    if not layout.vocabulary:
        return str(layout.width)
    return f"{layout.width} ({len(layout.vocabulary)} categories, {len(layout.columns)} numbers)"
