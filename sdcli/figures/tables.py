"""A diagnosis as tables of text, which the terminal and the page both show."""

from collections.abc import Iterable
from dataclasses import dataclass

from sdcli.diagnostics.evidence import GROUPS
from sdcli.diagnostics.findings import Findings
from sdcli.diagnostics.stability import EtaLimit

MISSING = "-"


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    notes: list[str]


def cell(owner: object, name: str, spec: str) -> str:
    """`owner.name`, formatted, where both are there."""
    value = getattr(owner, name, None)
    return MISSING if value is None else format(value, spec)


def diagnosis_tables(found: Findings) -> dict[str, Table]:
    """Rows and columns with nothing in them are left out, and a note says why."""
    builders = {
        "correlations": _correlations,
        "states": _states,
        "curve": _curve,
        "pairs": _pairs,
        "stability": _stability,
    }
    return {name: _trimmed(build(found)) for name, build in builders.items()}


def _correlations(found: Findings) -> Table:
    rows = [
        [group, *(cell(it, name, ".3f") for name in ("pearson", "spearman", "kendall"))]
        for group, it in found.correlations.items()
    ]
    return Table(
        "Correlation of an edge's change Δs with its neighbours' Δc (Eqs. 13, 14)",
        ["edges", "Pearson", "Spearman", "Kendall"],
        rows,
        [
            f"Self-inconsistency (Eq. 6), the mean Δs between the two passes: {found.esc:.4f}.",
            *_why(found, {f"correlations.{it}": f"{it}-edge correlation" for it in GROUPS}),
        ],
    )


def _states(found: Findings) -> Table:
    cuts, budget = found.thresholds, found.budget
    names = ("stable_high", "stable_low", "context_driven")
    return Table(
        "States of the edges, and their budget (Proposition 1)",
        ["edges", "count", "stable-high", "stable-low", "context-driven"],
        [
            [group, cell(it, "edges", ","), *(cell(it, name, ".1%") for name in names)]
            for group, it in found.states.items()
        ],
        [
            f"Context-driven: Δs over {cuts.tolerance:g}. Of the rest, stable-high: a first score "
            f"of {cuts.threshold:g} or more.",
            f"The mean graph has {budget.edges:,.1f} edges, whose scores sum to "
            f"{budget.spent:,.1f}. A budget of {budget.sufficient:,.1f} holds them with "
            f"probability {cuts.confidence:g} or more.",
        ],
    )


def _curve(found: Findings) -> Table:
    names = ("auc", "graph_auc", "acc", "spa")
    points = [("raw", found.raw), *((f"{it.eta:g}", it) for it in found.curve)]
    return Table(
        f"Metrics along η, rule {found.rule}",
        ["η", *names],
        [[label, *(cell(it, name, ".4f") for name in names)] for label, it in points],
        [
            "Do not pick η from these graphs: `sd select-eta` picks it on the validation split.",
            *_why(found, {f"{part}.{it}": it for it in names for part in ("raw", "curve")}),
        ],
    )


def _pairs(found: Findings) -> Table:
    title, ranking = "Pairs of a true and another edge (Proposition 2)", found.ranking
    if ranking is None:
        return Table(title, [], [], _why(found, {"ranking": "pairs"}))
    rows = [
        [
            f"{point.eta:g}",
            *(cell(it, "corrected", ","), cell(it, "corrected_share", ".1%")),
            *(cell(it, "broken", ","), cell(it, "broken_share", ".1%")),
            f"{it.wrong_to_tied + it.right_to_tied:,}",
            cell(it, "true_clipped", ".1%"),
        ]
        for point in found.curve
        if (it := point.pairs)
    ]
    total = ranking.right + ranking.tied + ranking.wrong
    note = f"The first pass ranks {ranking.wrong:,} of {total:,} pairs wrongly."
    if ranking.wrong:
        note += (
            f" Both shares are of that number. In {ranking.correctable / ranking.wrong:.1%} of "
            "them the other edge moves more (Eq. 17), and Eq. 16 can correct only those."
        )
    note += " The last column is the share of true edges clipped to 0."
    columns = ["η", "corrected", "share", "broken", "share", "made ties", "true at 0"]
    return Table(title, columns, rows, [note])


def _stability(found: Findings) -> Table:
    limits, epsilon = found.eta_limits, found.thresholds.epsilon
    rows = [
        [
            f"{it.eta:g}",
            *(cell(it.shift, "mean", ".4f"), cell(it.shift, "within_epsilon", ".1%")),
            cell(it.shift, "class_changed", ".1%"),
            *(cell(it.first_order, "bound", ".4f"), cell(it.first_order, "held", ".1%")),
            *(cell(it, "stochastic_shift", ".4f"), cell(it, "stochastic_bound", ".4f")),
        ]
        for it in found.curve
    ]
    notes = [
        f"For a shift of at most ε = {epsilon:g}, Proposition {number} allows {_allowed(limit)}."
        for number, limit in ((3, limits.first_order), (4, limits.stochastic))
        if limit
    ]
    sampled = f", sampled {found.sampled_draws} times on {found.sampled_graphs:,} graphs"
    notes += [
        limits.note,
        f"Proposition 4 is about random 0/1 masks{sampled if found.sampled_draws else ''}. "
        "A bound over 1 says nothing.",
    ]
    missing = {
        "curve.shift": "measured shift",
        "curve.first_order": "Proposition 3 bound",
        "eta_limits.first_order": "Proposition 3 limit on η",
        "eta_limits.stochastic": "Proposition 4 limit on η",
    }
    return Table(
        "Mean shift in the predicted class's probability (Propositions 3, 4)",
        ["η", "shift", "within ε", "new class", "bound 3", "held", "sampled shift", "bound 4"],
        rows,
        notes + _why(found, missing),
    )


def _allowed(limit: EtaLimit) -> str:
    median = "any η" if limit.median_graph is None else f"η ≤ {limit.median_graph:.3g}"
    return f"{median} on the median graph, and η ≤ {limit.every_graph:.3g} on all"


def _why(found: Findings, labels: dict[str, str]) -> list[str]:
    return why_missing(
        (it, found.reasons[key]) for key, it in labels.items() if key in found.reasons
    )


def why_missing(reasons: Iterable[tuple[str, str]]) -> list[str]:
    """A sentence for each cause, given what is missing and why."""
    by_cause: dict[str, dict[str, None]] = {}
    for label, cause in reasons:
        by_cause.setdefault(cause, {})[label] = None
    return [f"No {', '.join(labels)}: {cause}." for cause, labels in by_cause.items()]


def _trimmed(table: Table) -> Table:
    rows = [row for row in table.rows if set(row[1:]) != {MISSING}]
    kept = [at for at in range(len(table.columns)) if any(row[at] != MISSING for row in rows)]
    columns = [table.columns[at] for at in kept]
    return Table(table.title, columns, [[row[at] for at in kept] for row in rows], table.notes)
