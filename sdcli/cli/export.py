from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say


def command(
    masks: Annotated[Path, Argument(help="The mask file.")],
    per: Annotated[
        str,
        Option(
            help="What a row stands for. A bond is an edge with its reverse; node is atom.",
            metavar="edge|bond|atom|node|graph",
        ),
    ] = "edge",
    top_k: Annotated[
        int | None,
        Option(help="Keep each graph's K best rows, or bonds of its fragment.", metavar="K"),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(help="Keep the rows, or bonds of a fragment, that score at least X.", metavar="X"),
    ] = None,
    data: options.Data = None,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Write scores and predictions as a CSV."""
    from sdcli.stages.export import export

    result = export(
        masks,
        per=per,
        top_k=top_k,
        threshold=threshold,
        data=data,
        out=out,
        out_dir=out_dir,
        threads=threads,
        **flags,
    )
    summary = f"Wrote {result.path}: {result.rows:,} rows on {result.graphs:,} graphs"
    return Outcome(result, lambda: say(summary))
