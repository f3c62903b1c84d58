from pathlib import Path
from typing import Annotated

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_metrics
from sdcli.cli.terminal import say


def command(
    eta: Annotated[float, Option(help="The strength η.", metavar="X")] = 1.0,
    out_dir: Annotated[Path | None, Option(help="Default: sd-demo.", metavar="DIR")] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> Outcome:
    """Run the chain on the built-in model and data, offline."""
    from sdcli.stages.demo import demo

    result = demo(eta=eta, out_dir=out_dir, device=device, threads=threads)

    def show() -> None:
        for line in result.commands:
            say(f"$ {line}")
        say("")
        show_metrics([("before", result.before), ("after", result.after)])

    return Outcome(result, show)
