"""The options that `diagnose` and `report` share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sdcli.errors import InputError
from sdcli.registry import RULES
from sdcli.settings import ETA_GRID

GRID = ",".join(f"{eta:g}" for eta in ETA_GRID)

File = Annotated[
    Path | None, Argument(help="A mask file. Without one, give --ckpt.", metavar="[MASKS]")
]
Masks = Annotated[Path | None, Option(help="The same as MASKS.", metavar="FILE")]
Eta = Annotated[
    float | None,
    Option(help="The strength η. Default: the file's or checkpoint's own, else 1.", metavar="X"),
]
Rule = Annotated[
    str | None,
    Option(help="The rule. Default: the file's or checkpoint's own, else sd.", metavar=str(RULES)),
]
Grid = Annotated[str, Option(help="The other values of η to measure.", metavar="X,Y,...")]


def one_file(argument: Path | None, option: Path | None) -> Path | None:
    if argument and option and argument != option:
        raise InputError(f"Both {argument} and --masks {option} were given. Give one mask file.")
    return argument or option


def parse_grid(text: str) -> list[float]:
    try:
        return list(map(float, text.split(",")))
    except ValueError as error:
        raise InputError(f"--grid {text!r}: expected numbers and commas, as in 0,0.5,1.") from error
