"""Progress and warnings from code that never prints. The command line decides how they show."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol

from sdcli.errors import SdWarning


class Advance(Protocol):
    def __call__(self, steps: int = 1, note: str = "") -> None: ...


Display = Callable[[str, int], AbstractContextManager[Advance]]


@contextmanager
def silent(label: str, total: int) -> Iterator[Advance]:
    yield lambda steps=1, note="": None


_display: ContextVar[Display] = ContextVar("display", default=silent)


def progress(label: str, total: int) -> AbstractContextManager[Advance]:
    """`with progress("Training", epochs) as advance: advance(1, "loss 0.3")`."""
    return _display.get()(label, total)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def warn(message: str) -> None:
    warnings.warn(message, SdWarning, stacklevel=2)
