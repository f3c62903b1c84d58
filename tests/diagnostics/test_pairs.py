import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sdcli.calibration import self_denoise
from sdcli.diagnostics.pairs import auc_gain_error, pair_changes, pair_table, ranking

TRUE_THEN_OTHER = np.array([True, False])


def sample(seed):
    """Few distinct scores, so that ties abound."""
    random = np.random.default_rng(seed)
    size, levels = random.integers(2, 120), random.choice([1, 2, 4, 16, 1000])
    first, second = (random.integers(0, levels + 1, (2, size)) / levels).astype(np.float32)
    true = np.append(TRUE_THEN_OTHER, random.random(size - 2) < 0.3)
    return first, second, true, float(random.choice([0, 0.5, 1, 3, 50]))


@pytest.mark.parametrize("seed", range(40))
def test_the_table_counts_what_a_loop_over_pairs_counts(seed):
    first, second, true, eta = sample(seed)
    score = self_denoise(first, second, eta)
    orders = [1 - np.sign(it[true, None] - it[~true]).astype(int) for it in (first, score)]
    wanted = np.bincount((3 * orders[0] + orders[1]).ravel(), minlength=9).reshape(3, 3)
    np.testing.assert_array_equal(pair_table(first, score, true), wanted)


@pytest.mark.parametrize("seed", range(15))
def test_the_changed_pairs_add_up_to_the_change_in_auc(seed):
    first, second, true, eta = sample(seed)
    score = self_denoise(first, second, eta)
    it = pair_changes(first, score, true)
    halves = it.wrong_to_tied + it.tied_to_right - it.right_to_tied - it.tied_to_wrong
    gain = (it.corrected - it.broken + halves / 2) / true.sum() / (~true).sum()
    assert gain == pytest.approx(roc_auc_score(true, score) - roc_auc_score(true, first))
    assert it.corrected <= ranking(first, abs(first - second), true).correctable


def test_proposition_2_holds_where_the_true_edge_is_not_clipped():
    random, seen = np.random.default_rng(0), {"corrected": 0, "too weak": 0, "clipped": 0}
    for _ in range(1500):
        first, second, eta = np.sort(random.random(2)), random.random(2), random.uniform(0, 6)
        change = abs(first - second)
        if change[1] <= change[0]:
            continue
        needed = (first[1] - first[0]) / (first[1] * change[1] - first[0] * change[0])
        found = pair_changes(first, self_denoise(first, second, eta), TRUE_THEN_OTHER)
        if eta * change[0] >= 1:
            # Past the proposition's reach: η is large enough, yet both edges lie at 0.
            assert (found.corrected, found.wrong_to_tied, found.true_clipped) == (0, 1, 1)
            seen["clipped"] += 1
        else:
            assert found.corrected == (eta > needed)
            seen["corrected" if found.corrected else "too weak"] += 1
    assert min(seen.values()) > 50


def test_counts_pass_32_bits():
    first = np.linspace(0, 1, 140_000, dtype=np.float32)
    found = pair_changes(first, 1 - first, np.arange(len(first)) < 70_000)
    assert (found.corrected, found.broken, found.corrected_share) == (70_000**2, 0, 1)


def test_the_standard_error_matches_a_bootstrap_over_graphs():
    random = np.random.default_rng(0)
    true = random.random((80, 10)) < 0.3
    first = true + random.normal(size=true.shape)
    score = first + true * random.normal(size=(80, 1))  # A graph's edges gain or lose together.

    def gain(rows):
        ours, others = true[rows], ~true[rows]
        aucs = [np.mean(it[rows][ours][:, None] > it[rows][others]) for it in (score, first)]
        return aucs[0] - aucs[1]

    wanted = np.std([gain(random.integers(0, 80, 80)) for _ in range(400)])
    found = auc_gain_error(first.ravel(), score.ravel(), true.ravel(), np.arange(81) * 10)
    assert found == pytest.approx(wanted, rel=0.1)
