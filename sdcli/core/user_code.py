"""Importing and running the code that --model names."""

import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import torch

from sdcli.errors import InputError

_LONGEST_CAUSE = 400


@dataclass(frozen=True)
class UserCode:
    name: str
    """`package:function`, for messages."""
    folders: tuple[str, ...] = ()
    """Importable while this code runs, and only then."""
    file: str | None = None

    @contextmanager
    def running(self, what: str, remedy: str) -> Iterator[None]:
        """A failure in the block is the input's fault, unless memory ran out."""
        sys.path[:0] = self.folders
        try:
            # Standard output is for results, and --json promises nothing else there.
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"{self.name}: {what} failed ({cause_of(error)}). {remedy}; --debug shows where."
            ) from error
        finally:
            for folder in self.folders:
                with suppress(ValueError):
                    sys.path.remove(folder)


def is_out_of_memory(error: BaseException) -> bool:
    on_cpu = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return on_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)


def cause_of(error: BaseException) -> str:
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    cause = " ".join(f"{kind}{error}".split()).rstrip(".:")
    return cause if len(cause) <= _LONGEST_CAUSE else cause[:_LONGEST_CAUSE] + "..."


def import_named(name: str) -> tuple[UserCode, object]:
    """What `package:function` or `file.py:function` names."""
    place, _, attribute = name.rpartition(":")
    if not place or not all(part.isidentifier() for part in attribute.split(".")):
        raise InputError(
            f"--model {name}: expected package:function or file.py:function, such as "
            "my_model:build. A checkpoint or a weights file goes after --ckpt."
        )
    file = Path(place).expanduser() if place.endswith(".py") else None
    if file is not None and not file.is_file():
        raise InputError(f"{file}: no such file. Check the path after --model.")
    folders = [Path.cwd()] if file is None else [file.resolve().parent, Path.cwd()]
    code = UserCode(name, tuple(map(str, folders)))
    importlib.invalidate_caches()
    with code.running("the import", "Check that the module and all it imports can be found"):
        module = importlib.import_module(place) if file is None else _run_file(file.resolve())
    found: object = module
    for part in attribute.split("."):
        if not hasattr(found, part):
            where = getattr(module, "__file__", None) or place
            raise InputError(f"--model {name}: {where} defines no {attribute}. Check the name.")
        found = getattr(found, part)
    return replace(code, file=getattr(module, "__file__", None)), found


def _run_file(file: Path) -> ModuleType:
    # A name of its own shadows no other module. PyG looks up a layer's module by that name.
    source = file.read_bytes()
    name = "sd_model_" + hashlib.sha256(bytes(file) + source).hexdigest()[:16]
    spec = spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    exec(compile(source, file, "exec"), vars(module))
    return module
