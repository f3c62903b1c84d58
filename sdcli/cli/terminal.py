"""Results on standard output; progress, warnings and errors on standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from sdcli.feedback import Advance, shown_by, silent

_SECONDS_BETWEEN_LINES = 5


def say(text: str) -> None:
    print(_printable(text))


def complain(kind: str, message: str) -> None:
    print(f"{kind}: {_printable(message)}", file=sys.stderr)


def number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns align left. No cell is ever cut or wrapped, so logs stay whole."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, column in enumerate(columns):
        grid.add_column(_printable(column), justify="left" if place < left else "right")
    for row in rows:
        grid.add_row(*(_printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(grid)


def show_progress(label: str, total: int) -> AbstractContextManager[Advance]:
    return _bar(label, total) if sys.stderr.isatty() else _lines(label, total)


@contextmanager
def _bar(label: str, total: int) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar, shown_by(silent):
        task = bar.add_task(label, total=total, note="")
        yield lambda steps=1, note="": bar.update(task, advance=steps, note=note)


@contextmanager
def _lines(label: str, total: int) -> Iterator[Advance]:
    """For logs: a line every few seconds, and the first and last that carry a note."""
    done, last_line, noted = 0, time.monotonic(), False

    def advance(steps: int = 1, note: str = "") -> None:
        nonlocal done, last_line, noted
        done += steps
        due = time.monotonic() - last_line > _SECONDS_BETWEEN_LINES
        if due or (note and (not noted or done == total)):
            print(_printable(f"{label} {done}/{total} {note}".rstrip()), file=sys.stderr)
            last_line, noted = time.monotonic(), bool(note)

    yield advance


def _printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal or break its encoding."""
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
