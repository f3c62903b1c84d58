"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sdcli.registry import METHODS, RULES

Ckpt = Annotated[Path, Option(help="The checkpoint.", metavar="FILE")]
OptionalCkpt = Annotated[
    Path | None, Option(help="The checkpoint; with --model, that model's weights.", metavar="FILE")
]
Data = Annotated[
    str | None,
    Option(
        help="A benchmark's name, demo, a data pack or a file that pack reads. "
        "Default: the data that the input names.",
        metavar="D",
    ),
]
Split = Annotated[
    str | None,
    Option(
        help="Default: test on the model's own data, all on any other.",
        metavar="train|valid|test|all",
    ),
]
Model = Annotated[
    str | None, Option(help="A function that builds your own model.", metavar="PACKAGE:FUNCTION")
]
Method = Annotated[str | None, Option(help="The training method.", metavar=str(METHODS))]
Eta = Annotated[
    float | None, Option(help="The strength η. Default: the checkpoint's own, else 1.", metavar="X")
]
Rule = Annotated[
    str | None,
    Option(
        help="The calibration rule. Default: the checkpoint's own, else sd.", metavar=str(RULES)
    ),
]
Resume = Annotated[
    bool, Option("--resume", help="Go on from where a killed run was; leave a finished one alone.")
]
Out = Annotated[Path | None, Option(help="The output file.", metavar="FILE")]
OutDir = Annotated[
    Path | None, Option(help="The folder for outputs with default names.", metavar="DIR")
]
Device = Annotated[str, Option(help="Where to compute.", metavar="auto|cpu|cuda[:N]")]
Threads = Annotated[
    int | None, Option(help="CPU threads. Default: one for each core.", metavar="N")
]
