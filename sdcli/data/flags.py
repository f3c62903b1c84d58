"""The flags that say how to read a user's file. Every command with --data takes them."""

from collections.abc import Mapping
from typing import Annotated, TypedDict, cast, get_type_hints

from sdcli.errors import InputError, check_choice


class ReadFlags(TypedDict, total=False):
    """Each key is also a command-line option, and its annotation that option's help."""

    smiles_column: Annotated[str, "The column that holds SMILES, by name or number."]
    label_column: Annotated[str, "The column that holds the class."]
    id_column: Annotated[str, "The column that holds each molecule's or graph's id."]
    truth_smarts: Annotated[str, "Edges between two atoms that match this SMARTS are true edges."]
    truth_column: Annotated[str, "The edge column that is 1 on true edges."]
    split_by: Annotated[str, "How to split: random (the default), scaffold or column."]
    split_column: Annotated[str, "The column that says train, valid or test."]
    hydrogens: Annotated[bool, "Make hydrogen atoms nodes."]
    atom_features: Annotated[str, "elements (the default), or rich: more on atoms, and bonds too."]
    edge_table: Annotated[str, "The CSV of edges that goes with a CSV of nodes."]
    graph_table: Annotated[str, "A CSV with each graph's label, to go with a CSV of nodes."]
    node_columns: Annotated[str, "The node features to use, such as a,b; or none."]
    edge_columns: Annotated[str, "The edge features to use, such as a,b; or none."]
    undirected: Annotated[bool, "The file lists each undirected edge once: add the reverse."]
    ignore_labels: Annotated[bool, "Read no labels."]
    skip_unlabelled: Annotated[bool, "List graphs that have no label and go on without them."]
    skip_invalid: Annotated[bool, "List rows that cannot be read and go on without them."]


PATH_FLAGS = ("edge_table", "graph_table")
"""These are recorded relative to the data's folder, so that the folder can move."""

_CHOICES = {"split_by": ("random", "scaffold", "column"), "atom_features": ("elements", "rich")}


def option(key: str) -> str:
    return "--" + key.replace("_", "-")


def checked_flags(flags: Mapping[str, object] | None) -> ReadFlags:
    """A copy without the keys that are None, once names, types and choices are proved right."""
    types = get_type_hints(ReadFlags)
    given: dict[str, object] = {}
    for key, value in (flags or {}).items():
        check_choice("reading flag", key, types)
        if value is None:
            continue
        if key in PATH_FLAGS and hasattr(value, "__fspath__"):
            value = value.__fspath__()
        if not isinstance(value, types[key]) or (isinstance(value, str) and not value.strip()):
            wanted = "True or False" if types[key] is bool else "some text"
            raise InputError(f"{option(key)} takes {wanted}, not {value!r}.")
        if key in _CHOICES:
            check_choice(option(key), str(value), _CHOICES[key])
        # Only hydrogens has three states: a pack's own are kept unless it is False.
        if value is not False or key == "hydrogens":
            given[key] = value
    if "split_column" in given and given.get("split_by", "column") != "column":
        raise InputError(f"--split-column and --split-by {given['split_by']} disagree: give one.")
    for key in ("label_column", "skip_unlabelled"):
        if key in given and "ignore_labels" in given:
            raise InputError(f"{option(key)} and --ignore-labels disagree: give one.")
    return cast(ReadFlags, given)
