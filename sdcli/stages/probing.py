"""Gathering a diagnosis's evidence: the model under each η's mask, or the mask file alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sdcli.calibration import self_denoise
from sdcli.core.passes import Runner
from sdcli.core.rules.base import Rule
from sdcli.diagnostics.evidence import Evidence, Sampled
from sdcli.diagnostics.stability import prediction
from sdcli.graphs import Array, Graphs, gather_segments, pointers
from sdcli.models.batch import Batch
from sdcli.stages.rule_choice import build_rule
from sdcli.stages.subject import Subject

# Proposition 4's shift takes a pass for each draw and η, so it gets only so many edges and nodes.
_SAMPLED_LOAD, _DRAWS, _FEWEST_DRAWS = 8_000, 32, 4


def runner_of(subject: Subject, device: torch.device) -> Runner | None:
    if subject.source is None or subject.selection is None:
        return None
    return subject.source.runner(subject.selection.graphs, device)


def gather_evidence(
    subject: Subject, runner: Runner | None, rule: str, eta: float, grid: Sequence[float]
) -> Evidence:
    """`grid` holds `eta`. Where the file has the scores of an η, they are taken as they are."""
    masks = subject.masks
    own_eta = masks.header.eta if masks.header.rule == rule else None
    if runner is None:
        found = _from_file(subject, rule, grid, own_eta)
    else:
        assert subject.source
        subject.source.warn_if_adapted_otherwise(rule, eta)
        found = _from_model(subject, build_rule(rule, subject.source, runner), grid, own_eta)
    evidence = Evidence(
        edge_ptr=masks.edge_ptr,
        edge_index=masks.edge_index,
        first=found["first"],
        second=found["second"],
        rule=rule,
        eta=eta,
        scores={it: found[f"score {it}"] for it in grid if f"score {it}" in found},
        truth=masks.truth,
        y=masks.y,
        first_logits=found.get("logits"),
        logits={it: found[f"logits {it}"] for it in grid if f"logits {it}" in found},
        why_not=subject.why_not or "the model makes no predictions",
    )
    if runner is None or evidence.first_logits is None:
        return evidence
    assert subject.source and subject.selection
    graphs = subject.selection.graphs
    evidence = replace(evidence, sampled=_sample(runner, graphs, evidence))
    try:
        return replace(evidence, gradient=_gradient(runner, graphs, evidence.first))
    except Exception:  # A user's model can refuse in any way; ours never should.
        if subject.source.checkpoint:
            raise
        return replace(evidence, why_not="the model gives no gradient for its edge weights")


def _from_file(
    subject: Subject, rule: str, grid: Sequence[float], own_eta: float | None
) -> dict[str, Array]:
    first, second, logits = subject.masks.first, subject.masks.second, subject.masks.logits
    assert first is not None and second is not None
    found = {"first": first, "second": second}
    if rule == "sd":
        found |= {f"score {eta}": self_denoise(first, second, eta) for eta in grid}
    if own_eta is not None:
        found[f"score {float(own_eta)}"] = subject.masks.score
        if logits is not None:
            found[f"logits {float(own_eta)}"] = logits
    return found


def _from_model(
    subject: Subject, rule: Rule, grid: Sequence[float], own_eta: float | None
) -> dict[str, Array]:
    def work(batch: Batch, own: Tensor | None = None, **known: Tensor) -> dict[str, Tensor | None]:
        passes = rule.passes(batch, **known)
        found: dict[str, Tensor | None] = {name: passes[name] for name in ("first", "second")}
        found["logits"] = rule.model.predict(batch, passes["first"])
        for eta in grid:
            score = own if own is not None and eta == own_eta else rule.score(passes, eta)
            found |= {f"score {eta}": score, f"logits {eta}": rule.model.predict(batch, score)}
        return found

    assert subject.selection
    masks = subject.masks
    stored = {"first": masks.first, "second": masks.second, "own": masks.score}
    return rule.runner.run(subject.selection.graphs, work, "Diagnosing", **stored)


def _gradient(runner: Runner, graphs: Graphs, first: Array) -> Array:
    """Graphs do not mix in evaluation, so one backward pass serves a whole batch."""

    def work(batch: Batch, first: Tensor) -> dict[str, Tensor]:
        if not batch.edge_count:
            return {"gradient": first}
        with torch.enable_grad():
            logits = runner.model.predict(batch, first.requires_grad_())
            assert logits is not None
            # In float32 a sure prediction rounds to 1, and its gradient to 0.
            wide = logits.double()
            f = wide.abs().sigmoid() if wide.shape[1] == 1 else wide.softmax(1).amax(1)
            return {"gradient": torch.autograd.grad(f.sum(), first)[0]}

    return runner.run(graphs, work, "Taking gradients", first=first)["gradient"]


def _sample(runner: Runner, graphs: Graphs, evidence: Evidence) -> Sampled:
    """One set of random numbers serves all masks, so the noise mostly cancels in a shift."""
    assert evidence.first_logits is not None
    random = np.random.default_rng(0)
    rows = random.permutation(len(graphs))
    load = pointers(np.diff(graphs.edge_ptr + graphs.node_ptr)[rows])
    rows = np.sort(rows[: max(1, int(load.searchsorted(_SAMPLED_LOAD, "right")) - 1)])
    draws = int(np.clip(_DRAWS * _SAMPLED_LOAD // load[len(rows)].clip(1), _FEWEST_DRAWS, _DRAWS))
    repeated = np.tile(rows, draws)
    edges = gather_segments(graphs.edge_ptr, repeated)[1]
    copies, first_logits = graphs.take(repeated), evidence.first_logits[repeated]
    noise = random.random(copies.edge_count, np.float32)

    def work(batch: Batch, **kept: Tensor) -> dict[str, Tensor | None]:
        return {name: runner.model.predict(batch, mask) for name, mask in kept.items()}

    masks = {"first": evidence.first} | {f"eta {it}": at for it, at in evidence.scores.items()}
    kept = {name: (noise < mask[edges]).astype(np.float32) for name, mask in masks.items()}
    expected = {
        name: prediction(logits, first_logits).reshape(draws, -1).mean(axis=0)
        for name, logits in runner.run(copies, work, "Sampling masks", **kept).items()
    }
    shifts = {it: np.abs(expected[f"eta {it}"] - expected["first"]) for it in evidence.scores}
    return Sampled(len(rows), draws, shifts)
