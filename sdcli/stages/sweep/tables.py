"""Summaries as tables of text, for the terminal, Markdown and LaTeX."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sdcli.stages.sweep.rows import CELL, CORRELATIONS
from sdcli.stages.sweep.summary import SweepStatistic, SweepSummary

DEFAULT_METRICS = ("auc", "graph_auc", "acc", "spa", "fid_minus", *CORRELATIONS)
LEGEND = (
    "Percent; mean ± standard deviation over seeds, or over the subsets of an ensemble. "
    "p: paired t-test against raw."
)
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"±": r"$\pm$", "η": r"$\eta$", "<": "$<$", ">": "$>$", "|": "$|$"},
    **{"[": "{[}", "*": "{*}"},  # After a row's end, either would be read as its argument.
}


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    left: int
    """So many columns hold text, and the rest numbers."""


def tables_of(summaries: Sequence[SweepSummary], metrics: Sequence[str]) -> list[Table]:
    """Correlations get a table of their own, since only raw rows have them."""
    groups = (
        [key for key in metrics if key not in CORRELATIONS],
        [key for key in metrics if key in CORRELATIONS],
    )
    return [table for group in groups if (table := _table(summaries, group)).rows]


def percent(value: SweepStatistic | None) -> str:
    if value is None:
        return "-"
    return f"{100 * value.mean:.2f}" + ("" if value.std is None else f" ± {100 * value.std:.2f}")


def p_text(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\|*`<>\[\]&$~]|\b_)", r"\\\1", _one_line(it)) for it in cells)
        return f"| {' | '.join(escaped)} |\n"

    rule = "|---" * table.left + "|--:" * (len(table.columns) - table.left) + "|\n"
    return line(table.columns) + rule + "".join(map(line, table.rows))


def latex(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return (
            " & ".join(_one_line(it).translate(str.maketrans(_LATEX)) for it in cells) + " \\\\\n"
        )

    alignment = "l" * table.left + "r" * (len(table.columns) - table.left)
    return (
        f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{line(table.columns)}\\midrule\n"
        f"{''.join(map(line, table.rows))}\\bottomrule\n\\end{{tabular}}\n"
    )


def _table(summaries: Sequence[SweepSummary], metrics: Sequence[str]) -> Table:
    shown = [it for it in summaries if it.metrics.keys() & metrics]
    columns = [(key, [getattr(it, key) for it in shown]) for key in CELL]
    columns = [(key, cells) for key, cells in columns if any(cells)]
    columns.append(("variant", [_label(it) for it in shown]))
    left = len(columns)
    columns.append(("seeds", [str(it.seeds) for it in shown]))
    for key in metrics:
        values = [it.metrics.get(key) for it in shown]
        if any(values):
            columns.append((key, list(map(percent, values))))
        if any(tests := [p_text(it.p if it else None) for it in values]):
            columns.append(("p", tests))
    rows = [list(row) for row in zip(*(cells for _, cells in columns), strict=True)]
    return Table([name for name, _ in columns], rows, left)


def _label(summary: SweepSummary) -> str:
    rule = f"rule={summary.rule}" if summary.rule not in ("", "sd") else ""
    eta = f"η={summary.eta}" if summary.eta else ""
    return " ".join(filter(None, (summary.variant, rule, eta, summary.options)))


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
