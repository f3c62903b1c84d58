"""Tables of our rows alone: along β and η, between variants, and of the shipped models."""

from sdcli.stages.sweep.tables import p_text, percent
from tests.studies.cells import METRIC_NAMES, number, seed_counts, table
from tests.studies.paper_tables import CELLS

_KINDS = ("pearson", "spearman", "kendall")


def correlations_along_beta(rows):
    columns = [(kind, edges) for edges in ("true", "other") for kind in _KINDS]
    lines = []
    for beta, pick in _along_beta(rows).items():
        raw = pick.variant("raw")
        values = [raw.mean(f"{kind}_{edges}") for kind, edges in columns]
        if any(value is not None for value in values):
            scores = [percent(raw.statistic(metric)) for metric in ("auc", "acc")]
            values = [number(None if value is None else value / 100) for value in values]
            lines.append([f"{beta:g}", raw.seeds, *scores, *values])
    titles = [f"{kind.title()}, {edges}" for kind, edges in columns]
    return table(["β", "Seeds", "AUC", "Accuracy", *titles], lines)


def metrics_along_eta(rows):
    """For each β that was run at more than one fixed η."""
    curves = (("AUC", "sd", "auc"), ("Accuracy", "sd", "acc"), ("Adapted accuracy", "sd*", "acc"))
    picks = {beta: it for beta, it in _along_beta(rows).items() if len(_fixed_etas(it)) > 1}
    etas = sorted({eta for pick in picks.values() for eta in _fixed_etas(pick)})
    lines = []
    for beta, pick in picks.items():
        chosen = ", ".join(f"{row.eta_used:g}" for row in pick.variant("sd"))
        seeds = seed_counts(pick.variant(name, eta) for name in ("sd", "sd*") for eta in etas)
        for title, name, metric in curves:
            values = [number(pick.variant(name, eta).mean(metric)) for eta in (*etas, "selected")]
            opening = [f"{beta:g}", seeds, chosen] if metric == "auc" else [""] * 3
            lines.append([*opening, title, *values])
    titles = [*(f"η = {eta:g}" for eta in etas), "Selected"]
    return table(["β", "Seeds", "Selected η", "Metric", *titles], lines, 4)


def comparison(picks, baseline, metrics=("auc", "graph_auc", "acc")):
    """`picks` maps a label to one variant's rows. Each gets its means and its paired gains."""
    lines = []
    for label, rows in picks.items():
        line = [label, len(rows.by_cell()), rows.seeds]
        for metric in metrics:
            gain = rows.gain_over(baseline, metric)
            line += [number(rows.mean(metric)), _gain_text(gain)]
        lines += [line] if rows else []
    titles = [title for metric in metrics for title in (METRIC_NAMES.get(metric, metric), "Gain")]
    return table(["", "Cells", "Seeds", *titles], lines)


def gains_by_cell(rows, baselines, metric="auc", only_losses=False):
    """One variant's mean in each cell, and its paired gain over each labelled baseline."""
    lines = []
    for (data, backbone, method, *_), pick in rows.by_cell().items():
        gains = [pick.gain_over(baseline, metric) for baseline in baselines.values()]
        if not only_losses or any(gain and gain.mean < 0 for gain in gains):
            numbers = [percent(pick.statistic(metric)), *map(_gain_text, gains)]
            lines.append([backbone, data, method, pick.seeds, *numbers])
    titles = [METRIC_NAMES.get(metric, metric), *(f"Over {label}" for label in baselines)]
    return table(["Backbone", "Data", "Method", "Seeds", *titles], lines, 3, "None.")


def shipped_models(rows):
    columns = {
        "AUC, raw": ("raw", "auc"),
        "AUC, SD": ("sd", "auc"),
        "Per-graph AUC, raw": ("raw", "graph_auc"),
        "Per-graph AUC, SD": ("sd", "graph_auc"),
        "Accuracy, raw": ("raw", "acc"),
        "Accuracy, SD*": ("sd*", "acc"),
    }
    lines = []
    for data, method in CELLS:
        pick = rows.usual().where(backbone="gin", data=data, method=method, seed=0)
        for row in pick.variant("sd*"):
            values = [number(pick.variant(name).mean(metric)) for name, metric in columns.values()]
            lines.append([f"{row.model}.safetensors", f"{row.eta_used:g}", *values])
    return table(["File", "η", *columns], lines)


def _along_beta(rows):
    study = rows.where(data="ba-2motifs", backbone="gin", method="smgnn", split="test", options="")
    picks = [
        pick
        for pick in study.by_cell().values()
        if all(setting.startswith("beta=") for setting in pick[0].settings.split())
    ]
    return {pick[0].beta: pick for pick in sorted(picks, key=lambda pick: pick[0].beta)}


def _fixed_etas(rows):
    return {float(row.eta) for row in rows.where(variant="sd", rule="sd") if row.eta != "selected"}


def _gain_text(gain):
    if gain is None or not any(gain.cells.values()):
        return "-" if gain is None else "0"
    p = p_text(gain.p)
    return number(gain.mean, "+") + (f" (p {p if p[0] == '<' else '= ' + p})" if p else "")
