from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from sdcli.cli import options
from sdcli.cli.frame import Outcome
from sdcli.cli.terminal import say

if TYPE_CHECKING:
    from sdcli.stages.pack import PackResult

_SHOWN = 16


def command(
    data: Annotated[
        str,
        Argument(
            help="Molecules (.csv, .tsv, .smi, .sdf), a TU folder or zip, a table of nodes, "
            "node-link JSON, a data pack or a benchmark's name.",
            metavar="D",
        ),
    ],
    out: options.Out = None,
    out_dir: options.OutDir = None,
    threads: options.Threads = None,
    **flags: Any,
) -> Outcome:
    """Parse data once, into a file that every command loads at once."""
    from sdcli.stages.pack import pack

    result = pack(data, out=out, out_dir=out_dir, threads=threads, **flags)
    return Outcome(result, lambda: _show(result))


def _show(result: "PackResult") -> None:
    truth = "" if result.true_edges is None else f" ({result.true_edges:,} true)"
    say(
        f"Wrote {result.path}: {result.graphs:,} graphs, {result.nodes:,} nodes, "
        f"{result.edges:,} directed edges{truth}"
    )
    for what, layout in (("Node", result.node_layout), ("Edge", result.edge_layout)):
        kinds = (("categories", layout.vocabulary), ("numbers", layout.columns))
        parts = [f"{kind} {_first(names)}" for kind, names in kinds if names]
        say(f"{what} features ({layout.width}): {'; '.join(parts) or 'none'}")
    if result.classes:
        missing = f"; {result.unlabelled:,} without a label" if result.unlabelled else ""
        say(f"Classes: {_counts(result.classes)}{missing}")
    if result.split:
        say(f"Split: {_counts(result.split)}")


def _first(names: tuple[str, ...]) -> str:
    return ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items())
