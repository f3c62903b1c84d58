"""What the stages that write a mask file return."""

from dataclasses import dataclass
from pathlib import Path

from sdcli.files.masks import Masks, save_masks


@dataclass(frozen=True)
class MasksResult:
    """Read the scores with `load_masks(result.path)`."""

    path: Path
    data: str | None
    split: str
    graphs: int
    edges: int
    rule: str | None
    eta: float | None


def write_masks(path: Path, masks: Masks) -> MasksResult:
    save_masks(path, masks)
    header = masks.header
    data = header.data.name if header.data else None
    return MasksResult(
        path, data, header.split, len(masks), len(masks.score), header.rule, header.eta
    )
