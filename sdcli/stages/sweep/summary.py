"""Means and deviations over seeds, and paired tests against the raw explanation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sdcli.stages.sweep.rows import CELL, MEASURES, VARIANT, SweepRow

_ROUNDING = 1e-12


@dataclass(frozen=True)
class SweepStatistic:
    mean: float
    std: float | None
    """The population deviation. One value has none."""
    p: float | None
    """Of the two-sided paired t-test against the same models' raw explanations."""
    count: int


@dataclass(frozen=True)
class SweepSummary:
    """One variant in one cell of the grid."""

    data: str
    backbone: str
    method: str
    settings: str
    split: str
    variant: str
    rule: str
    eta: str
    options: str
    seeds: int
    metrics: dict[str, SweepStatistic]
    """Those that have a value."""


def summarise(rows: Iterable[SweepRow]) -> list[SweepSummary]:
    cells: dict[tuple[str, ...], dict[tuple[str, ...], list[SweepRow]]] = {}
    for row in rows:
        cells.setdefault(row.cells(*CELL), {}).setdefault(row.cells(*VARIANT), []).append(row)
    summaries = []
    for cell, variants in cells.items():
        raw = variants.get(("raw", "", "", ""), [])
        for variant, group in variants.items():
            found = {key: statistic(group, key, raw) for key in MEASURES}
            summaries.append(
                SweepSummary(
                    **dict(zip((*CELL, *VARIANT), (*cell, *variant), strict=True)),
                    seeds=len({name for row in group for name in row.model.split()}),
                    metrics={key: it for key, it in found.items() if it},
                )
            )
    return summaries


def statistic(
    rows: Sequence[SweepRow], metric: str, baseline: Sequence[SweepRow] = ()
) -> SweepStatistic | None:
    values = [value for row in rows if (value := getattr(row, metric)) is not None]
    if not values:
        return None
    std = float(np.std(values)) if len(values) > 1 else None
    p = paired_p(differences(rows, baseline, metric))
    return SweepStatistic(float(np.mean(values)), std, p, len(values))


def differences(rows: Sequence[SweepRow], baseline: Sequence[SweepRow], metric: str) -> list[float]:
    """Each row's gain over the baseline's row for the same model. An ensemble has no raw row."""
    before = {row.cells(*CELL, "model"): getattr(row, metric) for row in baseline}
    pairs = ((getattr(row, metric), before.get(row.cells(*CELL, "model"))) for row in rows)
    return [new - old for new, old in pairs if new is not None and old is not None]


def paired_p(gains: Sequence[float]) -> float | None:
    """None where the test is undefined: for one pair, or pairs that all differ alike."""
    if len(gains) < 2 or np.ptp(gains) < _ROUNDING:
        return None
    from scipy.stats import ttest_1samp

    return float(ttest_1samp(gains, 0).pvalue)
