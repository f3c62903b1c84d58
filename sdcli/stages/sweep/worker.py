"""Carry out one step, wherever that happens. A failure is a value, so that the others go on."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sdcli.errors import SdError, SdWarning
from sdcli.feedback import shown_by, silent
from sdcli.stages.sweep.actions import act
from sdcli.stages.sweep.steps import (
    RECORDS,
    Ending,
    Record,
    Step,
    fresh_record,
    record_path,
    save_record,
)

# Threads share torch's random state, so two steps in one process would spoil each other.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Setup:
    folder: Path
    device: str
    threads: int


def perform(setup: Setup, step: Step, *needed: Ending) -> Ending:
    if any(it.record is None for it in needed):
        return Ending("blocked")
    try:
        if not (setup.folder / RECORDS).is_dir():
            raise SdError(f"{setup.folder}: a worker does not see this folder. Use a shared one.")
        with _ONE_AT_A_TIME, _locked(record_path(setup.folder, step).with_suffix(".lock")):
            if record := fresh_record(setup.folder, step):
                return Ending("done", record)
            return _run(setup, step)
    except Exception as error:
        return failure(error)


def failure(error: BaseException) -> Ending:
    cause = str(error) if isinstance(error, SdError) else f"{type(error).__name__}: {error}"
    return Ending("failed", error=" ".join(cause.split()))


def _run(setup: Setup, step: Step) -> Ending:
    key, before = step.key(), _identity(step.output)
    with warnings.catch_warnings(record=True) as caught, shown_by(silent):
        warnings.simplefilter("always", SdWarning)
        measured = act(step, setup.device, setup.threads)
    warned = [str(it.message) for it in caught if issubclass(it.category, SdWarning)]
    record = Record(key, step.output_hash(), measured, list(dict.fromkeys(warned)))
    save_record(setup.folder, step, record)
    adopted = before is not None and before == _identity(step.output)
    return Ending("done" if adopted else "ran", record)


def _identity(path: Path | None) -> int | None:
    """A write replaces the file, so one that keeps its inode was left alone."""
    return path.stat().st_ino if path and path.exists() else None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Sweeps that share a folder wait for each other's steps, if the file system has locks."""
    with ExitStack() as stack:
        with suppress(NotImplementedError, OSError):
            stack.enter_context(FileLock(path))
        yield
