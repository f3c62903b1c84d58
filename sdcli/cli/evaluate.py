from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.summaries import show_metrics
from sdcli.cli.terminal import complain, number


def command(
    masks: Annotated[list[Path], Argument(help="Mask files.")],
    ckpt: options.OptionalCkpt = None,
    data: options.Data = None,
    require: Annotated[
        list[str] | None,
        Option(
            help="Exit with 1 unless every file meets this bound. May be repeated.",
            metavar="'auc>=0.95'",
        ),
    ] = None,
    model: options.Model = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Measure explanations: AUC, accuracy, sparsity, fidelity and more."""
    from sdcli.stages.evaluate import evaluate

    result = evaluate(
        masks,
        ckpt=ckpt,
        data=data,
        require=require or (),
        model=model,
        device=device,
        threads=threads,
        **flags,
    )
    for failure in result.failed:
        found = "it is undefined" if failure.value is None else f"it is {failure.value:.6g}"
        complain("failed", f"{failure.path}: {failure.requirement} is required, but {found}.")

    def show() -> None:
        footer = {
            key: "-" if mean is None else f"{number(mean)} ± {number(result.std[key])}"
            for key, mean in result.mean.items()
        }
        named = [(str(file.path), file) for file in result.files]
        show_metrics(named, footer if len(named) > 1 else None)

    return Outcome(result, show, 1 if result.failed else 0)
