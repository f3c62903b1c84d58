from typing import Unpack

from sdcli.core.device import computing_on
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.places import StrPath
from sdcli.stages.model_source import UserModel, open_model
from sdcli.stages.results import MasksResult, write_masks
from sdcli.stages.selection import select_graphs


def explain(
    ckpt: StrPath | None = None,
    *,
    data: DataSource | None = None,
    split: str | None = None,
    model: UserModel | None = None,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> MasksResult:
    """Write the model's own explanation, E(G, 1), and its prediction under it."""
    with computing_on(device, threads) as chosen:
        source = open_model(ckpt, model)
        selection = select_graphs(source, data, split, flags, threads)
        path = selection.plan_masks(source, "raw", out, out_dir)
        source.warn_if_adapted_otherwise(None, None)
        results = source.runner(selection.graphs, chosen).explain(selection.graphs)
    results["score"] = results["first"]
    return write_masks(path, selection.masks(source, "explain", results))
