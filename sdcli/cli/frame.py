"""What every command shares: --json, --quiet, --debug, the reading flags and the exit codes."""

import inspect
import json
import sys
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_type_hints

import msgspec
import typer

from sdcli.cli.terminal import complain, show_progress
from sdcli.data.flags import ReadFlags
from sdcli.errors import InputError, SdError, SdWarning
from sdcli.feedback import shown_by, silent

INTERRUPTED = 130

_COMMON = {
    "as_json": ("--json", "Print one JSON object on standard output, and nothing else."),
    "quiet": ("--quiet", "Show no progress and no summary; only warnings and errors."),
    "debug": ("--debug", "Show the traceback of an error."),
}


@dataclass(frozen=True)
class Outcome:
    """What a command returns: the stage's result for --json, and how to show it to a person."""

    result: object
    show: Callable[[], None]
    exit_code: int = 0


def framed(command: Callable[..., Outcome]) -> Callable[..., int]:
    """Add the common options. A command that takes `**flags` gets the reading flags too."""
    own = list(inspect.signature(command).parameters.values())
    reads = bool(own) and own[-1].kind is inspect.Parameter.VAR_KEYWORD
    hints = get_type_hints(ReadFlags, include_extras=True) if reads else {}
    added = [
        _option(name, f"--{name.replace('_', '-')}", *get_args(it)) for name, it in hints.items()
    ]
    added += [_option(name, flag, bool, text) for name, (flag, text) in _COMMON.items()]

    def run(as_json: bool, quiet: bool, debug: bool, **options: Any) -> int:
        given = {k: v for k, v in options.items() if k not in hints or v not in (None, False)}
        warned: list[str] = []

        def show_warning(message: Warning | str, category: type[Warning], *_: object) -> None:
            if (issubclass(category, SdWarning) or debug) and str(message) not in warned:
                warned.append(str(message))
                complain("warning", str(message))

        with warnings.catch_warnings(), shown_by(silent if quiet else show_progress):
            warnings.simplefilter("always", SdWarning)
            warnings.showwarning = show_warning  # type: ignore[assignment]
            outcome = command(**given)
        if as_json:
            _print_json(msgspec.to_builtins(outcome.result, enc_hook=str) | {"warnings": warned})
        elif not quiet:
            outcome.show()
        return outcome.exit_code

    def interruptible(**options: Any) -> int:
        try:
            return run(**options)
        except KeyboardInterrupt as interrupt:  # Typer would swallow it without a word.
            return report_failure(interrupt, options["as_json"], options["debug"])

    parameters = [*(own[:-1] if reads else own), *added]
    interruptible.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    interruptible.__annotations__ = {it.name: it.annotation for it in parameters}
    interruptible.__doc__ = command.__doc__
    return interruptible


def report_failure(error: BaseException, as_json: bool, debug: bool) -> int:
    """Say what went wrong in a line or two, and return the exit code."""
    if isinstance(error, SdError):
        message, code = str(error), error.exit_code
    elif isinstance(error, KeyboardInterrupt | typer.Abort):
        message, code = "Interrupted.", INTERRUPTED
    elif hasattr(error, "format_message"):  # The parser's usage errors have no public base class.
        message, code = f"{error.format_message()} See --help.", InputError.exit_code
    else:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        message, code = f"{cause} (--debug shows where)", SdError.exit_code
    if debug:
        traceback.print_exception(error, file=sys.stderr)
    complain("error", message)
    if as_json:
        _print_json({"error": message, "exit_code": code})
    return code


def _option(name: str, flag: str, kind: Any, text: str) -> inspect.Parameter:
    option = typer.Option(flag, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, option],
    )


def _print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, indent=2, allow_nan=False))
