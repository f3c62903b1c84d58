from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say, table
from sdcli.errors import SdError

if TYPE_CHECKING:
    from sdcli.stages.sweep import SweepResult

_STATES = {
    "todo": "to do",
    "ran": "ran",
    "done": "already done",
    "failed": "failed",
    "blocked": "blocked by a failure",
}


def command(
    files: Annotated[
        list[Path],
        Argument(help="Study files, and .csv rows of earlier sweeps to merge.", metavar="FILE..."),
    ],
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the steps and which are done, and run none.")
    ] = False,
    workers: Annotated[
        int | None,
        Option(
            help="Local workers; 0 runs in this process, without Dask. "
            "Default: one for each GPU, or else each core.",
            metavar="N",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(help="Use this Dask cluster, whose workers see --out-dir.", metavar="ADDRESS"),
    ] = None,
    metrics: Annotated[
        str | None,
        Option(
            help="The tables' columns. Default: auc,graph_auc,acc,spa,fid_minus "
            "and any correlations.",
            metavar="A,B,...",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The CSV of rows. Default: DIR/STUDY.csv.", metavar="FILE")
    ] = None,
    out_dir: Annotated[
        Path, Option(help="The folder for models, masks and tables. Default: runs.", metavar="DIR")
    ] = Path("runs"),
    device: options.Device = "auto",
    threads: Annotated[
        int, Option(help="CPU threads of each worker. Default: 1.", metavar="N")
    ] = 1,
) -> Outcome:
    """Run a grid of models and variants, and tabulate the results."""
    from sdcli.stages.sweep import sweep
    from sdcli.stages.sweep.tables import DEFAULT_METRICS, LEGEND, tables_of

    columns = DEFAULT_METRICS if metrics is None else [it.strip() for it in metrics.split(",")]
    result = sweep(
        files,
        dry_run=dry_run,
        workers=workers,
        scheduler=scheduler,
        metrics=columns,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
    )

    def show() -> None:
        if dry_run and result.steps:
            rows = [(_STATES[it.state], it.stage, it.name) for it in result.steps]
            table(["state", "stage", "name"], rows, left=3)
        else:
            for it in tables_of(result.summary, columns):
                table(it.columns, it.rows, it.left)
                say(LEGEND)
        _show_totals(result)

    return Outcome(result, show, SdError.exit_code if result.failures else 0)


def _show_totals(result: "SweepResult") -> None:
    counts = Counter(step.state for step in result.steps)
    if counts:
        totals = (f"{counts[state]:,} {text}" for state, text in _STATES.items() if counts[state])
        say(f"Steps: {', '.join(totals)}")
    for step in result.failures:
        say(f"Failed: {step.stage} of {step.name}. {step.error}")
    if result.path:
        say(f"Wrote {result.path}: {len(result.rows):,} rows; {result.markdown}; {result.latex}")
