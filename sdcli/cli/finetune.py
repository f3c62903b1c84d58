from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_trained


def command(
    ckpt: options.Ckpt,
    teacher: Annotated[
        list[Path] | None,
        Option(
            help="Distil this checkpoint, or mask file of the training split. May be repeated.",
            metavar="FILE",
        ),
    ] = None,
    weight: Annotated[
        float | None,
        Option(help="Of the added term. Default: 1, or 10 with --teacher.", metavar="X"),
    ] = None,
    epochs: Annotated[int, Option(help="Epochs to train for.", metavar="N")] = 100,
    seed: Annotated[int | None, Option(help="Default: the checkpoint's.", metavar="N")] = None,
    data: options.Data = None,
    resume: options.Resume = False,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Train a model on for self-consistency (SC), or distil an ensemble into it."""
    from sdcli.stages.finetune import finetune

    result = finetune(
        ckpt,
        teacher=teacher or (),
        weight=weight,
        epochs=epochs,
        seed=seed,
        data=data,
        resume=resume,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )
    return Outcome(result, lambda: show_trained(result))
