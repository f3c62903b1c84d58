"""The findings in plain words. Only true edges can show that an explanation got better."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sdcli.diagnostics.findings import Findings

Outcome = Literal["helps", "hurts", "no_clear_effect", "unknown"]

_SMALLEST_GAIN = 0.0005
_SAME_RANKING = 0.99
_FEW_STABLE = 0.02
_NOTABLE_LOSS = 0.02


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    summary: str
    because: list[str]


def verdict(found: Findings) -> Verdict:
    outcome, summary = _measured(found) or _unmeasured(found)
    return Verdict(outcome, summary, [*_edges(found), *_pairs(found), *_predictions(found)])


def _measured(found: Findings) -> tuple[Outcome, str] | None:
    before, after, error = found.raw.auc, found.denoised.auc, found.auc_gain_error
    if before is None or after is None:
        return None
    gain = after - before
    doubt = "one graph, so no error estimate" if error is None else f"standard error {error:.4f}"
    fact = (
        f"at η = {found.eta:g}, AUC against the true edges goes from {before:.4f} to {after:.4f} "
        f"({gain:+.4f}, {doubt})."
    )
    if abs(gain) < max(_SMALLEST_GAIN, 2 * (error or 0)):
        return "no_clear_effect", f"Denoising makes no clear difference here: {fact}"
    if gain > 0:
        return "helps", f"Denoising helps this model: {fact}"
    return "hurts", f"Denoising hurts this model: {fact}"


def _unmeasured(found: Findings) -> tuple[Outcome, str]:
    if found.denoised.stochastic_bound == 0 or (found.rank_agreement or 0) >= _SAME_RANKING:
        return "no_clear_effect", (
            f"Denoising makes no clear difference here: at η = {found.eta:g} it leaves the "
            "edges in almost the same order."
        )
    states = found.states["all"]
    if states and states.stable_high < _FEW_STABLE:
        sign = "hardly any edge is both high and stable, so there may be nothing for it to spare"
    else:
        sign = "it helps if the edges that stay high are the ones that matter"
    return "unknown", (
        f"Denoising changes these explanations, but {found.reasons['raw.auc']}, so nothing here "
        f"can show that they get better: {sign}. Judge that on the cases "
        "that `sd report` draws."
    )


def _edges(found: Findings) -> Iterator[str]:
    every, true, other = (found.states[group] for group in ("all", "true", "other"))
    assert every is not None
    tolerance = found.thresholds.tolerance
    if true and other:
        yield (
            f"Explained again, {other.context_driven:.1%} of the other edges and "
            f"{true.context_driven:.1%} of the true edges move by more than {tolerance:g}. "
            "Denoising lowers the edges that move."
        )
    else:
        yield (
            f"Explained again, {every.context_driven:.1%} of the edges move by more than "
            f"{tolerance:g} and {every.stable_high:.1%} stay high. "
            "Denoising lowers the edges that move."
        )
    yield f"The mean score goes from {found.raw.spa:.3f} to {found.denoised.spa:.3f}."


def _pairs(found: Findings) -> Iterator[str]:
    ranking, changes = found.ranking, found.denoised.pairs
    if ranking is None or changes is None:
        return
    if ranking.wrong:
        yield (
            f"Of {ranking.wrong:,} pairs in which another edge outranks a true one, it corrects "
            f"{changes.corrected:,} ({changes.corrected / ranking.wrong:.1%}), and it breaks "
            f"{changes.broken:,} that were right."
        )
    else:
        yield f"No true edge was outranked to begin with, and it breaks {changes.broken:,} pairs."
    if changes.true_clipped:
        yield f"It clips {changes.true_clipped:.1%} of the true edges to 0."
    before, after = found.raw.graph_auc, found.denoised.graph_auc
    if before is not None and after is not None:
        yield f"Within single graphs, AUC goes from {before:.4f} to {after:.4f}."


def _predictions(found: Findings) -> Iterator[str]:
    shift, before, after = found.denoised.shift, found.raw.acc, found.denoised.acc
    if shift is None:
        return
    text = f"The predicted class changes for {shift.class_changed:.1%} of the graphs"
    if before is None or after is None:
        yield f"{text}."
        return
    advice = " `sd adapt` fits the head to the new masks." if before - after > _NOTABLE_LOSS else ""
    yield f"{text}, and accuracy goes from {before:.3f} to {after:.3f}.{advice}"
