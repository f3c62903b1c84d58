"""Tables as people save them: any usual delimiter, a title on top, blank rows, loose names."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from sdcli.data import limits
from sdcli.data.reading import listed, quoted
from sdcli.errors import InputError

_DELIMITERS = ",\t;|"
_HEADER_WITHIN, _HEAD_CHARACTERS = 50, 1 << 20
_END = "\0"
_INDEX = re.compile(r"|unnamed\d+|index|idx|level0")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def name_key(name: str) -> str:
    """`Graph ID`, `graph_id` and `graph-id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass
class Table:
    source: str
    names: list[str]
    columns: list[list[str]]
    """Cells with no space around them."""
    lines: Sequence[int]
    place: Callable[[int], str]
    """Names a row in a message."""
    faults: dict[int, str] = field(default_factory=dict)
    """Rows whose cells cannot be told apart, and why."""
    taken: set[int] = field(default_factory=set)
    """Columns that have been given a role."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, usual: Sequence[str], named: str | None = None, flag: str = "") -> int | None:
        """Claim the column that `flag` named, or else the first that has a usual name."""
        column = self.find(usual, flag) if named is None else self.named(named, flag)
        if column is not None:
            key = name_key(self.names[column])
            self.taken |= {column, *self.matching(key)} if key else {column}
        return column

    def find(self, usual: Sequence[str], flag: str = "") -> int | None:
        for key in usual:
            found = [it for it in self.matching(key) if it not in self.taken]
            if flag and any(self.columns[it] != self.columns[found[0]] for it in found[1:]):
                raise InputError(
                    f"{self.source}: columns {found[0] + 1} and {found[1] + 1} are both named "
                    f"{quoted(self.names[found[0]])} and differ. Choose one by its number: "
                    f"{flag} {found[0] + 1}."
                )
            if found:
                return found[0]
        return None

    def matching(self, key: str) -> list[int]:
        return [place for place, name in enumerate(self.names) if name_key(name) == key]

    def spare(self) -> list[int]:
        """Columns with no role, leaving out row counters, empty columns and plain copies."""
        spare: list[int] = []
        for place, name in enumerate(self.names):
            cells = self.columns[place]
            if place in self.taken or _INDEX.fullmatch(name_key(name)) or not any(cells):
                continue
            if not any(self.names[it] == name and self.columns[it] == cells for it in spare):
                spare.append(place)
        return spare

    def numeric_spelling(self, column: int) -> list[str]:
        """The cells, with decimal commas made points."""
        cells = self.columns[column]
        commas = [row for row, it in enumerate(cells) if "," in it and _DECIMAL_COMMA.fullmatch(it)]
        if commas and all(_MAYBE_THOUSANDS.fullmatch(cells[row]) for row in commas):
            raise InputError(
                f"{self.source}, {self.place(commas[0])}: the comma in "
                f"{quoted(cells[commas[0]])} may mark decimals or thousands. Write numbers with a "
                "decimal point and no other mark."
            )
        if commas:
            cells = cells.copy()
            for row in commas:
                cells[row] = cells[row].replace(",", ".")
        return cells

    def check_not_empty(self) -> None:
        if not len(self):
            raise InputError(f"{self.source}: there is no row under the header. Check the file.")

    def missing(self, what: str, remedy: str) -> InputError:
        return InputError(f"{self.source}: no column {what} among {listed(self.names)}. {remedy}")

    def named(self, name: str, flag: str) -> int:
        name = name.strip()
        if name in self.names:
            return self.names.index(name)
        if name_key(name) and (found := self.matching(name_key(name))):
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise self.missing(quoted(name), f"Check {flag}.")


def from_rows(
    source: str, names: list[str], rows: list[list[str]], lines: Sequence[int], prefix: str = ""
) -> Table:
    """`prefix` goes before `line N` where the data has several files."""
    width, faults = len(names), {}
    for place, row in enumerate(rows):
        if len(row) > width and any(map(str.strip, row[width:])):
            faults[place] = f"{len(row)} cells under a header of {width}"
        elif len(row) < width:
            row += [""] * (width - len(row))
    columns = [[row[column].strip() for row in rows] for column in range(width)]
    return Table(source, names, columns, lines, lambda row: f"{prefix}line {lines[row]}", faults)


def parse_table(
    text: str, source: str, rank: Callable[[str], int | None], prefix: str = ""
) -> Table:
    """`rank` knows a name that the header must have; the lower it ranks a cell, the surer it is."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    delimiter, header_line = _find_header(text, source, rank)
    records = _records(text, source, delimiter, header_line)
    names = [name.strip() for name in next(records)[1]]
    lines, rows = [], []
    for line, row in records:
        lines.append(line)
        rows.append(row)
    # R numbers its rows and leaves that column out of the header.
    if all(len(it) == len(names) + 1 and it[0] == str(n) for n, it in enumerate(rows, 1)) and any(
        row[-1] for row in rows
    ):
        names.insert(0, "")
    return from_rows(source, names, rows, lines, prefix)


def _find_header(text: str, source: str, rank: Callable[[str], int | None]) -> tuple[str, int]:
    choices = []
    for number, line in enumerate(text[:_HEAD_CHARACTERS].split("\n")[:_HEADER_WITHIN], 1):
        for delimiter in _DELIMITERS if line.strip() else "":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ranks = [it for it in map(rank, map(name_key, cells)) if it is not None]
            filled = sum(map(bool, cells))
            if filled:
                order = (not ranks, filled < 2, min(ranks, default=0), number, -filled)
                choices.append((order, delimiter, number))
    if not choices:
        raise InputError(f"{source}: the file is empty. Check the path.")
    return min(choices, key=lambda choice: choice[0])[1:]


def _records(text: str, source: str, delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    lines = chain(islice(io.StringIO(text), first - 1, None), [_END])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise csv.Error("a quote opens and never closes")
            if any(map(str.strip, row)):
                yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}. Mend that row.") from error


def rank_among(usual: Sequence[str], named: str | None = None) -> Callable[[str], int | None]:
    keys = [name_key(named), *usual] if named and not named.isdecimal() else list(usual)
    return lambda key: keys.index(key) if key in keys else None
