from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_masks


def command(
    ckpt: options.OptionalCkpt = None,
    masks: Annotated[
        Path | None, Option(help="An earlier mask file of this model, to reuse.", metavar="FILE")
    ] = None,
    data: options.Data = None,
    split: options.Split = None,
    eta: options.Eta = None,
    rule: options.Rule = None,
    model: options.Model = None,
    passes: Annotated[
        Path | None,
        Option(
            help="Two passes made elsewhere, in place of a model: a CSV with the columns first, "
            "second and optionally graph, source, target, truth.",
            metavar="F.csv",
        ),
    ] = None,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Explain twice, and lower the edges whose score moved (Self-Denoising)."""
    from sdcli.stages.denoise import denoise

    result = denoise(
        ckpt,
        masks=masks,
        data=data,
        split=split,
        eta=eta,
        rule=rule,
        model=model,
        passes=passes,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )
    return Outcome(result, lambda: show_masks(result))
