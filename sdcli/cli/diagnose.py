import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli import subject_options as subject
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say, table

if TYPE_CHECKING:
    from sdcli.stages.diagnose import DiagnoseResult

_WIDTH = 100


def command(
    file: subject.File = None,
    masks: subject.Masks = None,
    ckpt: options.OptionalCkpt = None,
    data: options.Data = None,
    split: options.Split = None,
    eta: subject.Eta = None,
    rule: subject.Rule = None,
    grid: subject.Grid = subject.GRID,
    tolerance: Annotated[
        float, Option(help="An edge that moves by more is context-driven.", metavar="X")
    ] = 0.1,
    threshold: Annotated[
        float, Option(help="A stable edge is high from this score up.", metavar="X")
    ] = 0.5,
    confidence: Annotated[
        float, Option(help="The probability q with which the budget must hold.", metavar="X")
    ] = 0.5,
    epsilon: Annotated[
        float, Option(help="The shift ε in probability that the limits on η allow.", metavar="X")
    ] = 0.05,
    model: options.Model = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Tell whether denoising will help a model, and why."""
    from sdcli.stages.diagnose import diagnose

    result = diagnose(
        subject.one_file(file, masks),
        ckpt=ckpt,
        data=data,
        split=split,
        eta=eta,
        rule=rule,
        grid=subject.parse_grid(grid),
        tolerance=tolerance,
        threshold=threshold,
        confidence=confidence,
        epsilon=epsilon,
        model=model,
        device=device,
        threads=threads,
        **flags,
    )
    return Outcome(result, lambda: _show(result))


def _show(result: "DiagnoseResult") -> None:
    from sdcli.figures.tables import diagnosis_tables

    say(textwrap.fill(result.verdict.summary, _WIDTH))
    for line in result.verdict.because:
        say(textwrap.fill(line, _WIDTH, initial_indent="- ", subsequent_indent="  "))
    origin = f" of {result.data} ({result.split})" if result.data else ""
    say(f"Measured on {result.graphs:,} graphs{origin}, {result.edges:,} edges.")
    for part in diagnosis_tables(result).values():
        say(f"\n{part.title}")
        if part.rows:
            table(part.columns, part.rows)
        for note in part.notes:
            say(textwrap.fill(note, _WIDTH))
