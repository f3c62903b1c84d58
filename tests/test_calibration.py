import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from sdcli import InputError
from sdcli.calibration import best_eta, check_eta, mean_prediction, self_denoise

UNIT = st.floats(0, 1)


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_equation_16_by_hand(array):
    first, second = array([0.8, 0.5, 0.9, 0.2]), array([0.6, 0.5, 0.1, 0.3])
    np.testing.assert_allclose(self_denoise(first, second, 2), [0.48, 0.5, 0, 0.16], atol=1e-6)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(UNIT, UNIT, st.floats(0, 50), st.floats(0, 50))
def test_a_score_only_falls_with_eta_and_never_below_zero(first, second, eta, more):
    weak, strong = (self_denoise(np.array(first), np.array(second), it) for it in (eta, eta + more))
    assert 0 <= strong <= weak <= first
    assert self_denoise(np.array(first), np.array(first), eta) == first


@pytest.mark.parametrize("eta", [-0.1, np.nan, np.inf, 1e39])
def test_a_wrong_eta_is_refused(eta):
    with pytest.raises(InputError, match="finite number, 0 or more"):
        check_eta(eta)


def test_a_tie_goes_to_the_eta_nearest_one_then_the_smaller():
    assert best_eta({0: 0.9, 1: 0.8, 5: 0.95}) == 5
    assert best_eta({0: 0.9, 1.5: 0.9, 5: 0.9}) == 1.5
    assert best_eta({1.3: 0.9, 0.7: 0.9}) == 0.7


def test_an_ensemble_averages_probabilities_not_logits():
    rng = np.random.default_rng(0)
    two, many = rng.normal(0, 4, (3, 9, 1)), rng.normal(0, 4, (3, 9, 4))
    np.testing.assert_allclose(expit(mean_prediction(two)), expit(two).mean(0), atol=1e-6)
    np.testing.assert_allclose(
        softmax(mean_prediction(many), 1), softmax(many, 2).mean(0), atol=1e-6
    )
    assert mean_prediction(np.full((2, 1, 1), 900.0)) == pytest.approx(900)
