"""A .smi file: a SMILES on each line, then perhaps a name and more, with or without a header."""

import re
from pathlib import Path

from sdcli.data.molecule_table import from_smiles_table, smiles_rank
from sdcli.data.reading import Reading
from sdcli.data.tables import from_rows, name_key, parse_table
from sdcli.data.text import read_text
from sdcli.errors import InputError
from sdcli.graphs import Graphs

_SMILES_AND_REST = re.compile(r"(\S+(?: \|[^|]*\|)?)\s*(.*)", re.DOTALL)


def read(path: Path, reading: Reading) -> Graphs:
    text, rank = read_text(path), smiles_rank(reading)
    numbered = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1)]
    numbered = [(n, line) for n, line in numbered if line and not line.startswith("#")]
    if not numbered:
        raise InputError(f"{path}: the file is empty. Check the path.")
    first = numbered[0][1]
    cells = re.split(r"[\t,;]", first)
    if len(cells) > 1 and any(rank(name_key(cell)) == 0 for cell in cells):
        return from_smiles_table(parse_table(text, str(path), rank), reading)

    has_header = rank(name_key(first.split()[0])) is not None or any(
        rank(name_key(word)) == 0 for word in first.split()
    )
    names_columns = any(key.endswith("_column") for key in reading.flags)
    width = len(first.split()) if has_header else 0 if names_columns else 2
    rows = [_cells(line, width) for _, line in numbered]
    lines = [n for n, _ in numbered]
    if has_header:
        names, rows, lines = rows[0], rows[1:], lines[1:]
    else:
        names = ["smiles", "name", *map(str, range(3, 1 + max(map(len, rows))))]
        names = names[: max(map(len, rows))]
    return from_smiles_table(from_rows(str(path), names, rows, lines), reading)


def _cells(line: str, width: int) -> list[str]:
    """Without tabs, spaces part the cells, and the last of `width` keeps those that remain."""
    match = _SMILES_AND_REST.fullmatch(line)
    assert match is not None
    smiles, rest = match.groups()
    if "\t" in line and line.split("\t", 1)[0].strip() == smiles:
        return line.split("\t")
    return [smiles, *rest.split(None, max(width - 2, -1))]
