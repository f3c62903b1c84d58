import itertools
import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy.special import expit

from sdcli.calibration import self_denoise
from sdcli.diagnostics.evidence import Evidence, Thresholds
from sdcli.diagnostics.findings import examine
from sdcli.diagnostics.verdict import verdict
from sdcli.figures.tables import diagnosis_tables


def evidence(first, second, truth=None, etas=(0.0, 1.0), graphs=1, **more):
    """Each graph is a one-way path."""
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    size = len(first) // graphs
    return Evidence(
        edge_ptr=np.arange(graphs + 1) * size,
        edge_index=np.tile(np.arange(size) + np.array([[0], [1]]), graphs).astype(np.int32),
        first=first,
        second=second,
        rule="sd",
        eta=etas[-1],
        scores={eta: self_denoise(first, second, eta) for eta in etas},
        truth=None if truth is None else np.asarray(truth, np.uint8),
        **more,
    )


def nulls(value, path=()):
    if value is None:
        yield path
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from nulls(inner, (*path, key))
    elif isinstance(value, list):
        for inner in value:
            yield from nulls(inner, path)


def test_states_and_budget_worked_by_hand():
    it = evidence([0.9, 0.8, 0.2, 0.7, 0.1], [0.95, 0.8, 0.15, 0.2, 0.6], [1, 1, 0, 0, 0])
    found = examine(it, Thresholds(confidence=0.8))
    assert found.esc == pytest.approx(1.1 / 5)
    assert list(vars(found.states["all"]).values()) == pytest.approx([0.4, 0.2, 0.4, 5])
    assert found.states["true"].stable_high == 1
    assert found.states["other"].context_driven == pytest.approx(2 / 3)
    # Equation 11, with c_q = 0.4 + √(0.8 / 0.2) / 2.
    assert found.budget.sufficient == pytest.approx(2 * 0.85 + 1 * 0.2 + 2 * 1.4)
    assert found.budget.spent == pytest.approx(2.7)


@pytest.mark.parametrize("seed", range(40))
def test_proposition_4_bounds_the_exact_expected_shift_of_any_classifier(seed):
    random = np.random.default_rng(seed)
    size, eta = random.integers(1, 7), float(random.choice([0.1, 0.5, 1, 4]))
    first, second = random.random((2, size))
    outcomes = np.array(list(itertools.product([0, 1], repeat=size)))

    def worst_shift(eta):
        """The f that shifts most is 1 on just the outcomes that became likelier."""
        masks = first, self_denoise(first, second, eta)
        before, after = (np.where(outcomes, it, 1 - it).prod(axis=1) for it in masks)
        return (after - before).clip(min=0).sum()

    found = examine(evidence(first, second, etas=(eta,)), Thresholds(epsilon=0.05))
    assert worst_shift(eta) <= found.denoised.stochastic_bound + 1e-6
    assert found.denoised.stochastic_bound <= eta * np.sum(first * abs(first - second)) + 1e-6
    assert worst_shift(found.eta_limits.stochastic.every_graph) <= 0.05 + 1e-6


@pytest.mark.parametrize(("logit", "held"), [(0.1, 1), (6, 0)])
def test_proposition_3_is_first_order_and_says_so(logit, held):
    """A sure prediction has a flat gradient, which says nothing of the cliff beyond it."""
    slope = 10 * expit(logit) * expit(-logit)
    it = evidence(
        [0.8],
        [0.3],
        etas=(1.0,),
        first_logits=np.array([[logit]]),
        logits={1.0: np.array([[logit - 10 * 0.4]])},
        gradient=np.array([slope]),
    )
    found = examine(it, Thresholds(epsilon=0.05))
    assert found.denoised.shift.mean == pytest.approx(expit(logit) - expit(logit - 4))
    assert found.denoised.first_order.bound == pytest.approx(slope * 0.4)
    assert found.denoised.first_order.held == held
    assert found.eta_limits.first_order.every_graph == pytest.approx(0.05 / (slope * 0.8 * 0.5))
    assert "first-order" in found.eta_limits.note


@pytest.mark.parametrize(
    ("moving", "known", "outcome"),
    [
        ("other", True, "helps"),
        ("true", True, "hurts"),
        ("none", True, "no_clear_effect"),
        ("other", False, "unknown"),
        ("true", False, "unknown"),
        ("none", False, "no_clear_effect"),
    ],
)
def test_the_verdict_claims_only_what_true_edges_show(moving, known, outcome):
    random = np.random.default_rng(0)
    true, first = random.random(400) < 0.3, random.uniform(0.5, 1, 400)
    second = first - 0.4 * {"other": ~true, "true": true, "none": 0}[moving]
    it = evidence(first, second, true if known else None, graphs=40)
    assert verdict(examine(it, Thresholds())).outcome == outcome


@pytest.mark.parametrize("seed", range(60))
def test_every_missing_value_has_a_reason_and_none_is_nan(seed):
    random = np.random.default_rng(seed)
    graphs, size = random.integers(1, 4, 2)
    first, second = random.integers(0, random.integers(1, 4), (2, graphs * size)) / 2
    truth = None if seed % 4 == 0 else random.random(graphs * size) < random.choice([0, 0.5, 1])
    found = examine(evidence(first, second, truth, graphs=graphs), Thresholds())
    json.dumps(asdict(found), allow_nan=False)
    for path in nulls(asdict(found)):
        assert any(".".join(path[:depth]) in found.reasons for depth in (1, 2, 3)), path
    assert "nan" not in str([verdict(found), diagnosis_tables(found)])
