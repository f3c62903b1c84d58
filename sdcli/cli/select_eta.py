from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.subject_options import GRID, parse_grid
from sdcli.cli.summaries import show_adapted
from sdcli.cli.terminal import number, table


def command(
    ckpt: options.Ckpt,
    grid: Annotated[str, Option(help="The values of η to try.", metavar="X,Y,...")] = GRID,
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

    result = select_eta(
        ckpt,
        grid=parse_grid(grid),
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
