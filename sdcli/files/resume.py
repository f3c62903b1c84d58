"""The state of an unfinished training run. It lies beside the output until that is written."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from sdcli.errors import InputError
from sdcli.files.checkpoint import Kept
from sdcli.files.container import open_file, write_file
from sdcli.graphs import Array

_GROUPS = ("weights", "kept_weights", "optimiser")


class _Header(Struct, frozen=True):
    run_hash: str
    next_epoch: int
    kept: Kept | None


@dataclass(frozen=True)
class RunState:
    next_epoch: int
    kept: Kept | None
    weights: dict[str, Array]
    kept_weights: dict[str, Array]
    optimiser: dict[str, Array]


@dataclass(frozen=True)
class ResumeFile:
    path: Path
    run_hash: str

    def save(self, state: RunState) -> None:
        tensors = {
            f"{group}/{name}": array
            for group in _GROUPS
            for name, array in getattr(state, group).items()
        }
        write_file(
            self.path, "resume", _Header(self.run_hash, state.next_epoch, state.kept), tensors
        )

    def load(self) -> RunState:
        with open_file(self.path, "resume") as file:
            header = file.header(_Header)
            if header.run_hash != self.run_hash:
                raise InputError(
                    f"{self.path}: that run had other settings or data. Give the same ones, "
                    "or drop --resume to start again."
                )
            groups: dict[str, dict[str, Array]] = {group: {} for group in _GROUPS}
            for key in file.shapes():
                group, _, name = key.partition("/")
                groups[group][name] = file.any_tensor(key)
        return RunState(header.next_epoch, header.kept, **groups)
