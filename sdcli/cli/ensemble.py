from pathlib import Path
from typing import Annotated

from typer import Argument

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import number, say


def command(
    masks: Annotated[list[Path], Argument(help="Mask files of several models on the same graphs.")],
    out: options.Out = None,
    out_dir: options.OutDir = None,
) -> Outcome:
    """Average several models' masks and predictions."""
    from sdcli.stages.ensemble import ensemble

    result = ensemble(masks, out=out, out_dir=out_dir)
    summary = (
        f"Wrote {result.path}: {result.models} models, {result.graphs:,} graphs, "
        f"mean pairwise disagreement {number(result.disagreement)}"
    )
    return Outcome(result, lambda: say(summary))
