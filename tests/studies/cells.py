"""Text for the pages' tables."""

from sdcli.stages.sweep.tables import Table, markdown

NO_ROWS = "Not run."
METRIC_NAMES = {
    "auc": "AUC",
    "graph_auc": "Per-graph AUC",
    "acc": "Accuracy",
    "spa": "Mean score",
    "fid_minus": "Fidelity−",
}


def table(columns, rows, left=1, otherwise=NO_ROWS):
    rows = [[str(cell) for cell in row] for row in rows]
    return markdown(Table(list(columns), rows, left)).rstrip() if rows else otherwise


def number(value, sign=""):
    return "-" if value is None else f"{value:{sign}.2f}"


def seed_counts(picks):
    counts = sorted({rows.seeds for rows in picks if rows})
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])
