from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_adapted
from sdcli.cli.terminal import number, table
from sdcli.errors import InputError
from sdcli.settings import ETA_GRID

_GRID = ",".join(f"{eta:g}" for eta in ETA_GRID)


def command(
    ckpt: options.Ckpt,
    grid: Annotated[str, Option(help="The values of η to try.", metavar="X,Y,...")] = _GRID,
    rule: options.Rule = None,
    data: options.Data = None,
    epochs: Annotated[int, Option(help="Epochs to train the head for.", metavar="N")] = 10,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Choose η by validation accuracy after adapting the head."""
    from sdcli.stages.adapt import select_eta

    try:
        etas = [float(word) for word in grid.split(",")]
    except ValueError as error:
        raise InputError(f"--grid {grid!r}: expected numbers and commas, as in 0,0.5,1.") from error
    result = select_eta(
        ckpt,
        grid=etas,
        rule=rule,
        data=data,
        epochs=epochs,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )

    def show() -> None:
        rows = [
            (f"{it.eta:g}", number(it.valid_acc), "chosen" if it.eta == result.eta else "")
            for it in result.grid
        ]
        table(["η", "validation accuracy", ""], rows)
        show_adapted(result)

    return Outcome(result, show)
