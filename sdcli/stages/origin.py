"""The model and the graphs behind a mask file, as far as they are still at hand."""

from dataclasses import dataclass, replace

from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.masks import Masks
from sdcli.stages.model_source import ModelSource, model_of_masks
from sdcli.stages.selection import Selection, graphs_of_masks


@dataclass(frozen=True)
class Origin:
    masks: Masks
    source: ModelSource | None
    """None unless both the model and its graphs are at hand."""
    selection: Selection | None
    why_not: str = ""
    """Why there is no `source`."""


def trace_origin(
    masks: Masks,
    source: ModelSource | None,
    data: DataSource | None,
    flags: ReadFlags,
    threads: int | None,
    graphs_alone: bool,
) -> Origin:
    """What the user named must work. What only the file names may be gone, for a stated reason.

    `graphs_alone` says whether the graphs are of any use without the model.
    """
    header, why_not = masks.header, ""
    names_data = data is not None or bool(flags)
    insists = source is not None or names_data
    if source:
        source.check_made(masks)
    elif header.model is None:
        why_not = "an ensemble is not one model" if header.members else "there is no model"
    else:
        try:
            source = model_of_masks(masks)
        except InputError as error:
            why_not = "the model is not at hand"
            warn(f"All that needs the model is left out. {error}")
    without_graphs = Origin(masks, None, None, why_not or "the graphs are not at hand")
    if not insists and (header.data is None or not (source or graphs_alone)):
        return without_graphs
    try:
        selection = graphs_of_masks(masks, source, data, flags, threads)
    except InputError as error:
        if insists:
            raise
        warn(f"All that needs the graphs is left out. {error}")
        return without_graphs
    return Origin(
        _with_labels(masks, selection) if names_data else masks, source, selection, why_not
    )


def _with_labels(masks: Masks, selection: Selection) -> Masks:
    """Labels and true edges from data that the user named replace those in the file."""
    graphs, y = selection.graphs, masks.y
    if graphs.y is not None and masks.header.class_names in ((), graphs.class_names):
        y = graphs.y
    return replace(masks, y=y, truth=masks.truth if graphs.truth is None else graphs.truth)
