"""Every number of a diagnosis. One that has no value is None, with its cause in `reasons`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from sdcli import metrics
from sdcli.diagnostics import context, pairs, stability
from sdcli.diagnostics.context import Correlations
from sdcli.diagnostics.evidence import GROUPS, Evidence, Thresholds
from sdcli.diagnostics.states import Budget, States, budget, edge_states, state_shares
from sdcli.graphs import Array
from sdcli.metrics import Undefined

T = TypeVar("T")


@dataclass(frozen=True)
class Quality:
    auc: float | None
    graph_auc: float | None
    acc: float | None
    spa: float


@dataclass(frozen=True)
class EtaPoint(Quality):
    """What denoising at one η does."""

    eta: float
    pairs: pairs.PairChanges | None
    shift: stability.Shift | None
    first_order: stability.FirstOrder | None
    stochastic_bound: float
    """Proposition 4's bound on the expected shift under random 0/1 masks: the mean over graphs."""
    stochastic_shift: float | None
    """That shift, estimated from some draws on some graphs."""


@dataclass(frozen=True)
class EtaLimits:
    first_order: stability.EtaLimit | None
    """Proposition 3."""
    stochastic: stability.EtaLimit | None
    """Proposition 4."""
    note: str = stability.FIRST_ORDER_NOTE


@dataclass(frozen=True)
class Findings:
    rule: str
    eta: float
    esc: float
    correlations: dict[str, Correlations]
    """For "all", "true" and "other" edges, as is `states`."""
    thresholds: Thresholds
    states: dict[str, States | None]
    budget: Budget
    ranking: pairs.Ranking | None
    auc_gain_error: float | None
    """The standard error of the change in `auc` at `eta`."""
    rank_agreement: float | None
    """Kendall's τ-b between the scores before and after, at `eta`."""
    eta_limits: EtaLimits
    sampled_graphs: int
    sampled_draws: int
    raw: Quality
    curve: list[EtaPoint]
    reasons: dict[str, str]
    """Keyed by the path of the missing value, such as `correlations.true` or `curve.auc`."""

    @property
    def denoised(self) -> EtaPoint:
        """The point of the curve at `eta`."""
        return next(point for point in self.curve if point.eta == self.eta)


def examine(evidence: Evidence, thresholds: Thresholds) -> Findings:
    return _Examination(evidence, thresholds).findings()


class _Examination:
    def __init__(self, evidence: Evidence, thresholds: Thresholds) -> None:
        self.evidence, self.thresholds = evidence, thresholds
        self.reasons: dict[str, str] = {}

    def attempt(self, key: str, definition: Callable[[], T]) -> T | None:
        try:
            return definition()
        except Undefined as undefined:
            self.reasons[key] = str(undefined)
            return None

    def from_model(self, value: T | None) -> T:
        if value is None:
            raise Undefined(self.evidence.why_not)
        return value

    def findings(self) -> Findings:
        it, cuts, attempt = self.evidence, self.thresholds, self.attempt
        around = context.context_change(it.change, it.edge_index, it.edge_ptr)
        state = edge_states(it.first, it.change, cuts.tolerance, cuts.threshold)

        def correlate(group: str) -> Correlations:
            return context.correlations(it.change[it.group(group)], around[it.group(group)])

        def share(group: str) -> States:
            return state_shares(state[it.group(group)])

        return Findings(
            rule=it.rule,
            eta=it.eta,
            esc=metrics.mean_over_graphs(it.change, it.edge_ptr),
            correlations={
                group: attempt(f"correlations.{group}", partial(correlate, group)) or Correlations()
                for group in GROUPS
            },
            thresholds=cuts,
            states={group: attempt(f"states.{group}", partial(share, group)) for group in GROUPS},
            budget=budget(it.first, state, len(it.edge_ptr) - 1, cuts.confidence),
            ranking=attempt("ranking", lambda: pairs.ranking(it.first, it.change, it.true_edges())),
            auc_gain_error=attempt("auc_gain_error", self.gain_error),
            rank_agreement=attempt("rank_agreement", self.rank_agreement),
            eta_limits=EtaLimits(
                self.eta_limit("first_order", self.steepest),
                self.eta_limit("stochastic", lambda: np.ones(1)),
            ),
            sampled_graphs=it.sampled.graphs if it.sampled else 0,
            sampled_draws=it.sampled.draws if it.sampled else 0,
            raw=self.quality("raw", it.first, it.first_logits),
            curve=[self.point(eta) for eta in it.scores],
            reasons=self.reasons,
        )

    def gain_error(self) -> float:
        it = self.evidence
        true = it.true_edges()
        if np.count_nonzero(np.diff(it.edge_ptr)) < 2:
            raise Undefined("only one graph has edges")
        return pairs.auc_gain_error(it.first, it.scores[it.eta], true, it.edge_ptr)

    def rank_agreement(self) -> float:
        from scipy.stats import kendalltau

        first, score = self.evidence.first, self.evidence.scores[self.evidence.eta]
        if np.ptp(first) == 0 or np.ptp(score) == 0:
            raise Undefined("all edges have the same score")
        return float(kendalltau(first, score).statistic)

    def steepest(self) -> Array:
        return stability.steepest(self.from_model(self.evidence.gradient), self.evidence.edge_ptr)

    def eta_limit(self, name: str, slope: Callable[[], Array]) -> stability.EtaLimit | None:
        it = self.evidence

        def definition() -> stability.EtaLimit:
            if it.rule != "sd":
                raise Undefined("the propositions limit the η of rule sd alone")
            unstable = stability.unstable_score(it.first, it.change, it.edge_ptr)
            return stability.eta_limit(slope() * unstable, self.thresholds.epsilon)

        limit = self.attempt(f"eta_limits.{name}", definition)
        if limit and limit.median_graph is None:
            self.reasons[f"eta_limits.{name}.median_graph"] = "most graphs allow any η"
        return limit

    def quality(self, key: str, score: Array, logits: Array | None) -> Quality:
        it, attempt = self.evidence, self.attempt
        return Quality(
            attempt(f"{key}.auc", lambda: metrics.edge_auc(score, it.truth)),
            attempt(f"{key}.graph_auc", lambda: metrics.graph_auc(score, it.truth, it.edge_ptr)),
            attempt(f"{key}.acc", lambda: metrics.accuracy(self.from_model(logits), it.y)),
            metrics.mean_over_graphs(score, it.edge_ptr),
        )

    def point(self, eta: float) -> EtaPoint:
        it, attempt, score = self.evidence, self.attempt, self.evidence.scores[eta]
        removed = stability.removed_score(it.first, score, it.edge_ptr)

        def both_logits() -> tuple[Array, Array]:
            return self.from_model(it.first_logits), self.from_model(it.logits.get(eta))

        changes = attempt(
            "curve.pairs", lambda: pairs.pair_changes(it.first, score, it.true_edges())
        )
        if changes and changes.corrected_share is None:
            for name in ("corrected_share", "broken_share"):
                self.reasons[f"curve.pairs.{name}"] = "no pair was ranked wrongly"
        return EtaPoint(
            **vars(self.quality("curve", score, it.logits.get(eta))),
            eta=eta,
            pairs=changes,
            shift=attempt(
                "curve.shift", lambda: stability.shift(*both_logits(), self.thresholds.epsilon)
            ),
            first_order=attempt(
                "curve.first_order",
                lambda: stability.first_order(*both_logits(), self.steepest() * removed),
            ),
            stochastic_bound=float(removed.mean()),
            stochastic_shift=attempt(
                "curve.stochastic_shift",
                lambda: float(self.from_model(it.sampled).shifts[eta].mean()),
            ),
        )
