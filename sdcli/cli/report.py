from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli import subject_options as subject
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say


def command(
    file: subject.File = None,
    masks: subject.Masks = None,
    ckpt: options.OptionalCkpt = None,
    data: options.Data = None,
    split: options.Split = None,
    eta: subject.Eta = None,
    rule: subject.Rule = None,
    grid: subject.Grid = subject.GRID,
    graph_ids: Annotated[
        list[int] | None,
        Option("--graph-id", help="Draw the graph at this place. May be repeated.", metavar="N"),
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", help="Draw the graph with this id of yours. May be repeated.", metavar="ID"),
    ] = None,
    cases: Annotated[
        int | None,
        Option(
            help="Draw so many of the graphs that changed most. Default: 6, or 0 if any is named.",
            metavar="N",
        ),
    ] = None,
    figures: Annotated[
        str | None, Option(help="Also write each figure, beside the page.", metavar="png|svg|pdf")
    ] = None,
    model: options.Model = None,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Write one HTML page with the metrics, the plots and drawn cases."""
    from sdcli.stages.report import report

    result = report(
        subject.one_file(file, masks),
        ckpt=ckpt,
        data=data,
        split=split,
        eta=eta,
        rule=rule,
        grid=subject.parse_grid(grid),
        graph_ids=graph_ids or (),
        ids=ids or (),
        cases=cases,
        figures=figures,
        model=model,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )

    def show() -> None:
        say(f"Wrote {result.path}: {result.graphs:,} graphs, {len(result.cases)} of them drawn")
        for path in result.figures:
            say(f"Wrote {path}")

    return Outcome(result, show)
