"""What a report has to say: of masks before and after denoising, or of one set of scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sdcli.core.passes import Runner
from sdcli.diagnostics.evidence import Thresholds
from sdcli.diagnostics.findings import examine
from sdcli.diagnostics.verdict import Verdict, verdict
from sdcli.figures.charts import Chart, denoising_charts, score_charts
from sdcli.figures.tables import Table, cell, diagnosis_tables, why_missing
from sdcli.graphs import Array
from sdcli.stages.evaluate import METRICS, FileMetrics, measure
from sdcli.stages.probing import gather_evidence
from sdcli.stages.report_cases import Shown
from sdcli.stages.subject import Subject

_MEANINGS = {
    "auc": "↑ True edges outrank the others",
    "graph_auc": "↑ The same, within single graphs",
    "acc": "↑ Accuracy under the mask",
    "spa": "↓ Mean score",
    "fid_minus": "↓ The class changes on the explanation alone",
    "fid_plus": "↑ The class changes without it",
    "esc": "↓ Scores move when explained again",
    "class_auc": "↑ ROC-AUC of the predictions",
    "balanced_acc": "↑ Balanced accuracy",
}


@dataclass(frozen=True)
class Content:
    verdict: Verdict | None
    metrics: Table
    shown: Shown
    tables: Mapping[str, Table]
    charts: Callable[[], dict[str, Chart]]


def denoising_content(
    subject: Subject, runner: Runner | None, rule: str, eta: float, grid: Sequence[float]
) -> Content:
    it = gather_evidence(subject, runner, rule, eta, grid)
    found, score = examine(it, Thresholds()), it.scores[eta]
    before = replace(_measured(subject, runner, it.first, it.first_logits), esc=found.esc)
    after = _measured(subject, runner, score, it.logits.get(eta))
    header = (
        subject.source.checkpoint.header if subject.source and subject.source.checkpoint else None
    )
    validation = header.eta_curve if header and header.rule == rule else ()
    panels = {"First pass": it.first, "Second pass": it.second, f"Denoised, η = {eta:g}": score}
    return Content(
        verdict(found),
        _metrics_table("Before and after denoising", {"before": before, "after": after}),
        Shown(panels, abs(it.first - score), "change", (it.first_logits, it.logits.get(eta))),
        diagnosis_tables(found),
        partial(denoising_charts, it, found, validation),
    )


def scores_content(subject: Subject) -> Content:
    """For an ensemble, or raw masks whose model is gone."""
    masks = subject.masks
    shown = Shown({"Score": masks.score}, masks.score, "score", (masks.logits,))
    if masks.spread is not None:
        # A deviation of scores is 0.5 at most, so twice it fills the same scale of colour.
        panels = {"Mean of the models": masks.score, "Twice their deviation": 2 * masks.spread}
        shown = Shown(panels, masks.spread, "deviation", (masks.logits,))
    measured = _measured(subject, None, masks.score, masks.logits)
    charts = partial(score_charts, masks.score, masks.spread, masks.truth)
    return Content(None, _metrics_table("Metrics", {"value": measured}), shown, {}, charts)


def _measured(
    subject: Subject, runner: Runner | None, score: Array, logits: Array | None
) -> FileMetrics:
    masks = replace(subject.masks, score=score, logits=logits, trained=None)
    if runner is None or subject.selection is None:
        return measure(masks, None, subject.why_not)
    return measure(masks, runner.re_explain(subject.selection.graphs, score))


def _metrics_table(title: str, columns: Mapping[str, FileMetrics]) -> Table:
    rows, reasons = [], []
    for key in METRICS:
        values = [getattr(it, key) for it in columns.values()]
        lacking = [it for it in columns.values() if getattr(it, key) is None]
        reasons += [(key, it.reasons[key]) for it in lacking[-1:]]
        if len(lacking) < len(values):
            row = [
                f"{_MEANINGS.get(key, '')} ({key})",
                *(cell(it, key, ".4f") for it in columns.values()),
            ]
            if len(values) > 1:
                row.append("-" if lacking else f"{values[1] - values[0]:+.4f}")
            rows.append(row)
    notes = ["An arrow points the way that is better.", *why_missing(reasons)]
    return Table(title, ["", *columns, *["change"] * (len(columns) > 1)], rows, notes)
