from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say


def command(
    files: Annotated[list[Path], Argument(help="PyTorch checkpoints.")],
    data: options.Data = None,
    method: options.Method = None,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Convert checkpoints of the paper's authors or of the GSAT repository."""
    from sdcli.stages.import_checkpoint import import_checkpoint

    result = import_checkpoint(
        files,
        data=data,
        method=method,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )

    def show() -> None:
        for file in result.files:
            say(f"Wrote {file.path} from {file.source} ({file.layout} layout)")
            for key, origin in sorted(file.inferred.items()):
                say(f"  {key}: {getattr(file, key)}, inferred from {origin}")

    return Outcome(result, show)
