"""Our rows beside the figures of the paper's tables."""

import csv
from itertools import product
from statistics import fmean

from sdcli.stages.sweep.tables import percent
from tests.studies.cells import METRIC_NAMES, number, seed_counts, table
from tests.studies.selection import BACKBONES, DATASETS, METHODS

MARGIN = 0.7
TARGETS = (("raw", "auc"), ("sd", "auc"), ("ee", "auc"), ("sd+ee", "auc"), ("sd*", "acc"))
CELLS = list(product(DATASETS, METHODS))


class Paper:
    """A variant is named as in a study file; `sd@1` is at η = 1, not at the selected η."""

    def __init__(self, path, rows):
        self.rows = rows.usual()
        self.figures = {}
        with path.open(newline="") as file:
            for it in csv.DictReader(file):
                metric = "fid_minus" if it["metric"] == "fid" else it["metric"]
                key = (it["backbone"], it["dataset"], it["method"], it["variant"], metric)
                self.figures[key] = float(it["mean"]), float(it["std"])
        self._by_cell = {cell[:3]: rows for cell, rows in self.rows.by_cell().items()}

    def ours(self, backbone, data, method, variant):
        rows = self._by_cell.get((data, backbone, method), type(self.rows)())
        return rows.variant(*variant.split("@"))

    def beside(self, backbone, metric, variants, only_with=None):
        """A row for each cell that ran any of `only_with`, by default any of `variants`."""
        lines = []
        for cell in CELLS:
            if any(self.ours(backbone, *cell, it) for it in only_with or variants):
                picks = [self.ours(backbone, *cell, it) for it in variants]
                texts = [self._pair(backbone, *cell, it, metric) for it in variants]
                lines.append([*cell, seed_counts(picks), *texts])
        columns = ["Data", "Method", "Seeds", *map(_title, variants)]
        kept = [place for place in range(len(columns)) if any(it[place] != "-" for it in lines)]
        return table([columns[at] for at in kept], ([it[at] for at in kept] for it in lines), 2)

    def means(self, backbone="gin", targets=TARGETS):
        """The paper's mean is over the same cells as ours, should some be missing."""
        lines = []
        for variant, metric in targets:
            found = {cell: self.ours(backbone, *cell, variant).mean(metric) for cell in CELLS}
            if not (found := {cell: it for cell, it in found.items() if it is not None}):
                continue
            ours = fmean(found.values())
            theirs = fmean(self.figures[backbone, *cell, variant, metric][0] for cell in found)
            met = "yes" if ours >= theirs - MARGIN else "no"
            numbers = [number(ours), number(theirs), number(ours - theirs, "+")]
            cells = f"{len(found)} of {len(CELLS)}"
            lines.append([_title(variant), METRIC_NAMES[metric], cells, *numbers, met])
        columns = ["Variant", "Metric", "Cells", "Ours", "Paper", "Difference"]
        return table([*columns, f"Within {MARGIN} or above"], lines, 2)

    def shortfalls(self):
        """AUCs and accuracies more than two of the paper's deviations below its mean."""
        lines = []
        for (*cell, variant, metric), (mean, std) in self.figures.items():
            # Adapting the head leaves the mask, and so the AUC, as it was.
            if metric not in ("auc", "acc") or (variant, metric) == ("sd*", "auc"):
                continue
            ours = self.ours(*cell, variant).mean(metric)
            if ours is not None and round(mean - 2 * std - round(ours, 2), 6) > 0:
                text = f"{_title(variant)} {number(ours)} ({mean:.2f} ± {std:.2f})"
                lines.append(((*cell, METRIC_NAMES[metric]), text))
        grouped = {}
        for key, text in sorted(lines, key=lambda line: _order(*line[0][:3])):
            grouped.setdefault(key, []).append(text)
        rows = ([*key, "; ".join(texts)] for key, texts in grouped.items())
        return table(["Backbone", "Data", "Method", "Metric", "Ours (paper)"], rows, 5, "None.")

    def not_run(self):
        missing = {}
        for backbone, data, method, variant in dict.fromkeys(key[:4] for key in self.figures):
            if not self.ours(backbone, data, method, variant):
                missing.setdefault((backbone, variant), {}).setdefault(data, []).append(method)
        grouped = {}
        for (backbone, variant), cells in missing.items():
            grouped.setdefault((backbone, _cells_text(cells)), []).append(_title(variant))
        rows = ([key[0], ", ".join(variants), key[1]] for key, variants in grouped.items())
        return table(["Backbone", "Variants", "Cells"], rows, 3, "None.")

    def _pair(self, backbone, data, method, variant, metric):
        ours = self.ours(backbone, data, method, variant).statistic(metric)
        theirs = self.figures.get((backbone, data, method, variant, metric))
        return percent(ours) + (f" ({theirs[0]:.2f} ± {theirs[1]:.2f})" if ours and theirs else "")


def _title(variant):
    name, _, eta = variant.partition("@")
    return (name if name == "raw" else name.upper()) + (f", η = {eta}" if eta else "")


def _order(backbone, data, method):
    return BACKBONES.index(backbone), DATASETS.index(data), METHODS.index(method)


def _cells_text(methods_by_data):
    grouped = {}
    for data in sorted(methods_by_data, key=DATASETS.index):
        methods = methods_by_data[data]
        text = "every method" if len(methods) == len(METHODS) else ", ".join(methods)
        grouped.setdefault(text, []).append(data)
    return "; ".join(
        f"{text} on {'every benchmark' if len(data) == len(DATASETS) else ', '.join(data)}"
        for text, data in grouped.items()
    )
