"""The flags that say how to read a user's file. Every command with --data takes them."""

from typing import Annotated, TypedDict


class ReadFlags(TypedDict, total=False):
    """Each key is also a command-line option, and its annotation that option's help."""

    smiles_column: Annotated[str, "The column that holds SMILES."]
    label_column: Annotated[str, "The column that holds the class."]
    truth_smarts: Annotated[str, "Edges between two atoms that match this SMARTS are true edges."]
    skip_invalid: Annotated[bool, "List rows that cannot be read and go on without them."]
