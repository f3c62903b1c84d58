"""An SDF or MOL file. Its data fields serve as columns, and each record's title as its name."""

import re
from pathlib import Path

from sdcli.data import limits
from sdcli.data.molecule_table import from_records
from sdcli.data.reading import Reading
from sdcli.data.tables import from_rows
from sdcli.data.text import read_text
from sdcli.errors import InputError
from sdcli.graphs import Graphs

_RECORD_END = re.compile(r"^\$\$\$\$[^\n]*\n?", re.MULTILINE)
_FIELD = re.compile(r"^>[^<\n]*<([^>\n]*)>[^\n]*\n((?:[^\n]*\S[^\n]*\n)*)", re.MULTILINE)
_COUNTS = re.compile(r"[ \d]{6}.*V[23]000\s*")
_HEADER_LINES = 3


def read(path: Path, reading: Reading) -> Graphs:
    blocks, records, lines, line = [], [], [], 1
    for record in _RECORD_END.split(read_text(path)):
        if record.strip():
            block, end, data = record.partition("\nM  END")
            block, blank = _from_title(block)
            fields = {name.strip(): value for name, value in _FIELD.findall(data + "\n")}
            if title := block.partition("\n")[0].strip():
                fields.setdefault("title", title)
            blocks.append(f"{block}{end}\n")
            records.append(fields)
            lines.append(line + blank)
        line += record.count("\n") + 1
    if not blocks:
        raise InputError(f"{path}: the file is empty. Check the path.")
    names = list(dict.fromkeys(name for fields in records for name in fields))
    limits.check_limit(path, "data fields", len(names), limits.FEATURES, "Remove some.")
    rows = [[fields.get(name, "") for name in names] for fields in records]
    return from_records(from_rows(str(path), names, rows, lines), blocks, reading, molblocks=True)


def _from_title(block: str) -> tuple[str, int]:
    """Give the header its three lines, where an editor added or trimmed blank ones above."""
    lines = block.split("\n")
    counts = next((n for n, line in enumerate(lines[:20]) if _COUNTS.fullmatch(line)), None)
    if counts is None or any(map(str.strip, lines[: max(counts - _HEADER_LINES, 0)])):
        return block, 0
    extra = counts - _HEADER_LINES
    return "\n".join([""] * -extra + lines[max(extra, 0) :]), max(extra, 0)
