"""What can go wrong, and the exit code that each kind gets."""

import importlib
from collections.abc import Collection
from types import ModuleType


class SdError(Exception):
    """A failure that is not the input's fault, such as a full disk."""

    exit_code = 3


class InputError(SdError):
    """Wrong usage or input. The message names the file, the place, the cause and the remedy."""

    exit_code = 2


class SdWarning(UserWarning):
    """The work went on, but the result deserves a second look."""


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Choose one of: {', '.join(choices)}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs {module.split('.')[0]}, which is not installed. "
            f"Install the '{extra}' extra: pip install '.[{extra}]' in the project's folder."
        ) from error
