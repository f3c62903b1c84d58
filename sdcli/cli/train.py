from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_trained
from sdcli.registry import BACKBONES, SCORERS


def command(
    data: Annotated[
        str,
        Option(
            help="A benchmark's name, demo, a data pack or a file that pack reads.", metavar="D"
        ),
    ],
    method: options.Method = None,
    backbone: Annotated[
        str | None, Option(help="The message-passing layer.", metavar=str(BACKBONES))
    ] = None,
    scorer: Annotated[str | None, Option(help="What gets a score.", metavar=str(SCORERS))] = None,
    seed: Annotated[
        int | None, Option(help="Default: 0. The split does not depend on it.", metavar="N")
    ] = None,
    epochs: Annotated[int | None, Option(help="Default: 100.", metavar="N")] = None,
    beta: Annotated[
        float | None, Option(help="The weight β of smgnn's or gsat's regulariser.", metavar="X")
    ] = None,
    size_penalty: Annotated[
        float | None,
        Option(help="Add smgnn's penalty to any method, with this weight.", metavar="X"),
    ] = None,
    config: Annotated[
        Path | None, Option(help="A YAML file of settings, which flags override.", metavar="FILE")
    ] = None,
    resume: options.Resume = False,
    out: options.Out = None,
    out_dir: options.OutDir = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Train a self-interpretable GNN; by default gsat on gin."""
    from sdcli.stages.train import train

    result = train(
        data,
        method=method,
        backbone=backbone,
        scorer=scorer,
        seed=seed,
        epochs=epochs,
        beta=beta,
        size_penalty=size_penalty,
        config=config,
        resume=resume,
        out=out,
        out_dir=out_dir,
        device=device,
        threads=threads,
        **flags,
    )
    return Outcome(result, lambda: show_trained(result))
