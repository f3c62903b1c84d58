from typing import Unpack

from sdcli.data.flags import ReadFlags
from sdcli.data.passes import PassesSource
from sdcli.data.source import DataSource
from sdcli.errors import InputError
from sdcli.files.masks import load_masks
from sdcli.files.outputs import number_part
from sdcli.places import StrPath
from sdcli.stages.given_passes import denoise_given
from sdcli.stages.model_source import UserModel, model_of_masks, open_model
from sdcli.stages.results import MasksResult, write_masks
from sdcli.stages.selection import check_split, graphs_of_masks, select_graphs


def denoise(
    ckpt: StrPath | None = None,
    *,
    masks: StrPath | None = None,
    data: DataSource | None = None,
    split: str | None = None,
    eta: float | None = None,
    rule: str | None = None,
    model: UserModel | None = None,
    passes: PassesSource | None = None,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> MasksResult:
    """Explain, explain again under that mask, and lower the edges that moved.

    `masks` is an earlier file of the same model, whose graphs and passes are reused.
    Without `ckpt`, the model is the one that it names.
    `eta` and `rule` default to the checkpoint's own, once it has them, else to 1 and `sd`.
    `passes` are two passes made elsewhere, which need no model: a CSV, `(first, second)`, or
    arrays by name, with `graph`, `source`, `target` and `truth` where known.
    """
    if passes is not None:
        if any(it is not None for it in (ckpt, model, masks)) or rule not in (None, "sd"):
            raise InputError(
                "--passes takes the place of a model, and works with the rule sd alone. "
                "Leave out --ckpt, --model, --masks and --rule."
            )
        return denoise_given(passes, data, split, eta, out, out_dir, threads, flags)

    # These import torch, which given passes do without.
    from sdcli.core.device import computing_on
    from sdcli.stages.rule_choice import build_rule, choose_rule

    with computing_on(device, threads) as chosen:
        earlier = None if masks is None else load_masks(masks)
        if earlier is not None and ckpt is None and model is None:
            source = model_of_masks(earlier)
        else:
            source = open_model(ckpt, model)
        rule, eta = choose_rule(source, rule, eta)
        first = second = None
        if earlier is None:
            selection = select_graphs(source, data, split, flags, threads)
        else:
            source.check_made(earlier)
            check_split(earlier, split)
            selection = graphs_of_masks(earlier, source, data, flags, threads)
            first, second = earlier.first, earlier.second
        path = selection.plan_masks(source, f"{rule}-eta{number_part(eta)}", out, out_dir, masks)
        source.warn_if_adapted_otherwise(rule, eta)
        built = build_rule(rule, source, source.runner(selection.graphs, chosen))
        results = built.denoise(selection.graphs, eta, first, second)
    return write_masks(path, selection.masks(source, "denoise", results, rule, eta))
