"""What every reader is given, and where it notes the rows that it cannot read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sdcli.data.flags import ReadFlags
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.graphs import Array, Schema

_IN_ERROR, _IN_WARNING, _QUOTED = 3, 200, 40
NO_LABEL = "no label"
NODE_LEVEL = "node-level tasks are not supported yet"


class DataNotFoundError(InputError):
    """The data is absent, as opposed to wrong."""


@dataclass(frozen=True)
class Skipped:
    """A row that was left out."""

    graph_id: int | None
    """The graph that was lost with it; None for a row that belongs to no graph."""
    place: str
    """Such as `line 7`, or `edges.csv, line 7`."""
    reason: str


@dataclass
class Reading:
    """One read. A reader returns a graph for every row, and rejects those that must not be used."""

    source: str
    """Names the data in messages."""
    flags: ReadFlags
    """A reader adds what it decided from `like`, so that these alone repeat the read."""
    like: Schema | None = None
    need_labels: bool = False
    threads: int | None = None
    files: list[Path] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    rejected: set[int] = field(default_factory=set)
    label_place: Callable[[int], str] | None = None
    """Where a graph's label stands, if not on the graph's first line."""
    label_advice: str = "Add them, or name their column with --label-column."
    _strays: set[str] = field(default_factory=set)

    def reject(self, graph_id: int | None, place: str, reason: str) -> None:
        """Note a fault; only the first of each graph, or of each stray row, is kept."""
        if graph_id not in self.rejected and place not in self._strays:
            self.skipped.append(Skipped(graph_id, place, reason))
        if graph_id is None:
            self._strays.add(place)
        else:
            self.rejected.add(graph_id)

    def reject_row(self, owner: Array, place: Callable[[int], str], row: int, reason: str) -> None:
        """Reject the graph of a node or an edge. `owner` is -1 where a row belongs to none."""
        self.reject(int(owner[row]) if owner[row] >= 0 else None, place(row), reason)

    def refuse_labels(self, cause: str) -> None:
        """Stop at labels that are no classes, unless a model only has to explain these graphs."""
        if self.like is None or self.need_labels or "label_column" in self.flags:
            remedy = "Give one class for each graph"
            remedy += "." if self.need_labels else ", or --ignore-labels."
            raise InputError(f"{self.source}: {cause}. {remedy}")
        warn(f"{self.source}: {cause}. Going on without labels.")
        self.flags["ignore_labels"] = True

    def report(self, total: int) -> None:
        """Stop at the rejected rows, or list them if the flags let the run go on."""
        if not self.skipped:
            return
        self.skipped.sort(key=lambda it: total if it.graph_id is None else it.graph_id)
        count = f"{len(self.rejected):,} of {total:,} graphs"
        if strays := len(self._strays):
            rows = f"{strays:,} row{'s' * (strays > 1)} outside any graph"
            count = f"{count} and {rows}" if self.rejected else rows
        if len(self.rejected) == total:
            raise InputError(
                f"{self.source}: no graph can be used: {self._list(_IN_ERROR, '; ')}. "
                "Check the file and the reading flags."
            )
        excused = "skip_unlabelled" in self.flags and all(
            it.reason == NO_LABEL for it in self.skipped
        )
        if not (excused or "skip_invalid" in self.flags):
            raise InputError(
                f"{self.source}: {count} cannot be used: {self._list(_IN_ERROR, '; ')}. "
                "Mend the file, or go on without them with --skip-invalid."
            )
        lines = self._list(_IN_WARNING, "\n  ")
        warn(f"{self.source}: skipped {count}:\n  {lines}")

    def _list(self, most: int, separator: str) -> str:
        items = [f"{it.place}: {it.reason}" for it in self.skipped[:most]]
        if len(self.skipped) > most:
            items.append(f"and {len(self.skipped) - most:,} more")
        return separator.join(items)


def quoted(text: str) -> str:
    """A user's text, short and with no control character, for a message."""
    return repr(text if len(text) <= _QUOTED else text[: _QUOTED - 3] + "...")


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(map(quoted, names[:most])) + (", ..." if len(names) > most else "")
