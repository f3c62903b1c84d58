from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_adapted


def command(
    ckpt: options.Ckpt,
    eta: options.Eta = None,
    rule: options.Rule = None,
    data: options.Data = None,
    epochs: Annotated[int, Option(help="Epochs to train the head for.", metavar="N")] = 10,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Fit the predicting head to denoised masks (SD*), as a new checkpoint."""
    from sdcli.stages.adapt import adapt

    result = adapt(
        ckpt,
        eta=eta,
        rule=rule,
        data=data,
        epochs=epochs,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )
    return Outcome(result, lambda: show_adapted(result))
