"""Pick result rows, and compare one pick with another. Every figure here is in percent."""

from dataclasses import dataclass
from statistics import fmean

from sdcli.stages.sweep.rows import CELL, merge_rows, read_rows
from sdcli.stages.sweep.summary import differences, paired_p, statistic

DATASETS = ("ba-2motifs", "3mr", "benzene", "mutagenicity")
METHODS = ("gat", "cal", "smgnn", "gsat")
BACKBONES = ("gin", "sage", "gatedgcn")


@dataclass(frozen=True)
class Gain:
    mean: float
    """The mean over cells of each cell's mean gain."""
    p: float | None
    """Of the paired t-test over all models."""
    pairs: int
    cells: dict[tuple[str, ...], float]

    @property
    def wins(self):
        return sum(gain > 0 for gain in self.cells.values())


class Rows(list):
    @classmethod
    def read(cls, paths):
        return cls(merge_rows(row for path in paths for row in read_rows(path)))

    def where(self, **wanted):
        """`where(backbone="gin", seed=[2, 3, 4])`: a list or tuple allows any of its values."""
        allowed = {
            key: {str(it) for it in (values if isinstance(values, list | tuple) else [values])}
            for key, values in wanted.items()
        }
        return Rows(
            row for row in self if all(str(getattr(row, key)) in it for key, it in allowed.items())
        )

    def joined(self, other):
        return Rows([*self, *other])

    def usual(self, split="test"):
        """The benchmarks' rows at the default settings."""
        return self.where(data=DATASETS, split=split, settings="", options="")

    def variant(self, name, eta="selected", rule="sd"):
        """`variant("raw")`, `variant("sd", 1)`, `variant("sd*", rule="best")`."""
        if name.startswith("sd"):
            return self.where(
                variant=name, eta=eta if isinstance(eta, str) else f"{eta:g}", rule=rule
            )
        return self.where(variant=name)

    def by_cell(self):
        cells = {}
        for row in self:
            cells.setdefault(row.cells(*CELL), Rows()).append(row)
        return cells

    @property
    def seeds(self):
        return len({seed for row in self for seed in row.seed.split("+")})

    def statistic(self, metric):
        return statistic(self, metric)

    def mean(self, metric):
        """The mean over cells of each cell's mean, or None."""
        found = [it for rows in self.by_cell().values() if (it := rows.statistic(metric))]
        return 100 * fmean(it.mean for it in found) if found else None

    def gain_over(self, baseline, metric):
        """Over the models that both have, or None. Each side should be one variant."""
        found = {cell: differences(it, baseline, metric) for cell, it in self.by_cell().items()}
        cells = {cell: 100 * fmean(gains) for cell, gains in found.items() if gains}
        pooled = [gain for gains in found.values() for gain in gains]
        return Gain(fmean(cells.values()), paired_p(pooled), len(pooled), cells) if cells else None
