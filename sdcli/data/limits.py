"""Limits on input, far above real use. Past one, reading stops at once."""

from sdcli.errors import InputError

TEXT_BYTES = 2 << 30
"""A text file, or all that is read from a zip, after unpacking."""
PACKING_RATIO, SMALL_BYTES = 1000, 16 << 20
"""Real text shrinks less than this ratio; a file that unpacks to few bytes may shrink more."""
ZIP_MEMBERS = 10_000
JSON_DEPTH = 64
CELL_CHARACTERS = 1 << 24
SMILES_CHARACTERS = 100_000
ATOMS = 20_000
NODES = 2_000_000_000
FEATURES = 10_000
"""Categories and numeric columns, of nodes or of edges."""
CLASSES = 1_000


def check_limit(source: object, what: str, found: int, limit: int, remedy: str) -> None:
    if found > limit:
        raise InputError(f"{source}: past the limit of {limit:,} {what}. {remedy}")


def unpacked_limit(packed_bytes: int) -> int:
    return min(TEXT_BYTES, max(SMALL_BYTES, packed_bytes * PACKING_RATIO))
