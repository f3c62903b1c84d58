from typing import Any

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_masks


def command(
    ckpt: options.OptionalCkpt = None,
    data: options.Data = None,
    split: options.Split = None,
    model: options.Model = None,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Score each edge with the model's own explanation."""
    from sdcli.stages.explain import explain

    result = explain(
        ckpt,
        data=data,
        split=split,
        model=model,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )
    return Outcome(result, lambda: show_masks(result))
