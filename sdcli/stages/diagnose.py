from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from sdcli.core.device import computing_on
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.diagnostics.evidence import Thresholds
from sdcli.diagnostics.findings import Findings, examine
from sdcli.diagnostics.verdict import Verdict, verdict
from sdcli.errors import InputError
from sdcli.places import StrPath
from sdcli.settings import ETA_GRID
from sdcli.stages.model_source import UserModel
from sdcli.stages.probing import gather_evidence, runner_of
from sdcli.stages.subject import eta_grid, open_subject


@dataclass(frozen=True)
class _Opening:
    verdict: Verdict
    data: str | None
    split: str
    graphs: int
    edges: int


@dataclass(frozen=True)
class DiagnoseResult(Findings, _Opening):
    """A verdict, then the findings behind it. A value that is None has its cause in `reasons`."""


def diagnose(
    masks: StrPath | None = None,
    *,
    ckpt: StrPath | None = None,
    data: DataSource | None = None,
    split: str | None = None,
    eta: float | None = None,
    rule: str | None = None,
    grid: Sequence[float] = ETA_GRID,
    tolerance: float = Thresholds.tolerance,
    threshold: float = Thresholds.threshold,
    confidence: float = Thresholds.confidence,
    epsilon: float = Thresholds.epsilon,
    model: UserModel | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> DiagnoseResult:
    """Tell whether denoising helps a model, and why, from its mask file or its checkpoint.

    The verdict is on `rule` at `eta`: by default the file's own, else as `denoise` chooses them.
    """
    thresholds = Thresholds(tolerance, threshold, confidence, epsilon)
    with computing_on(device, threads) as chosen:
        subject = open_subject(masks, ckpt, model, data, split, flags, threads)
        header = subject.masks.header
        if not subject.has_two_passes:
            remedy = (
                "Diagnose one of its members' files" if header.members else "Give --ckpt or --data"
            )
            raise InputError(f"{masks}: it holds no second pass, and {subject.why_not}. {remedy}.")
        rule, eta = subject.choose(rule, eta)
        etas = eta_grid(grid, eta)
        evidence = gather_evidence(subject, runner_of(subject, chosen), rule, eta, etas)
    found = examine(evidence, thresholds)
    return DiagnoseResult(
        verdict=verdict(found),
        data=header.data.name if header.data else None,
        split=header.split,
        graphs=len(subject.masks),
        edges=len(evidence.first),
        **vars(found),
    )
