from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from sdcli.diagnostics import context
from sdcli.diagnostics.context import context_change, correlations
from sdcli.graphs import pointers
from sdcli.metrics import Undefined


def by_definition(change, edge_index, edge_ptr):
    ends = [set(pair) for pair in edge_index.T.tolist()]
    for start, stop in pairwise(edge_ptr):
        for e in range(start, stop):
            around = [f for f in range(start, stop) if ends[f] & ends[e] and ends[f] != ends[e]]
            yield np.mean(change[around], dtype=np.float64) if around else np.nan


def test_a_path_worked_by_hand():
    edge_index = np.array([[0, 1, 1, 2, 2, 3], [1, 0, 2, 1, 3, 2]], np.int32)
    change = np.array([0.1, 0.3, 0.5, 0.7, 0.0, 0.2], np.float32)
    found = context_change(change, edge_index, np.array([0, 6]))
    assert found == pytest.approx([0.6, 0.6, 0.15, 0.15, 0.6, 0.6])


@pytest.mark.parametrize("seed", range(20))
def test_loops_repeats_and_one_way_edges_follow_the_definition(seed, monkeypatch):
    monkeypatch.setattr(context, "_EDGES_AT_ONCE", 20)
    random = np.random.default_rng(seed)
    edge_ptr = pointers(random.choice([0, 1, 3, 12, 30], 6))
    edge_index = random.integers(0, random.integers(1, 9), (2, edge_ptr[-1]), np.int32)
    change = random.random(edge_ptr[-1], np.float32)
    wanted = list(by_definition(change, edge_index, edge_ptr))
    np.testing.assert_allclose(context_change(change, edge_index, edge_ptr), wanted, atol=1e-12)


def test_a_hub_needs_no_list_of_its_pairs_of_edges():
    leaves = np.arange(1, 200_001, dtype=np.int32)
    edge_index = np.stack([np.append(leaves * 0, leaves), np.append(leaves, leaves * 0)])
    change = np.tile(leaves % 2, 2).astype(np.float32)
    found = context_change(change, edge_index, np.array([0, len(change)]))
    # Exactly two values, so rounding has split no tie.
    assert np.unique(found) == pytest.approx([99_999 / 199_999, 100_000 / 199_999], abs=1e-12)


def test_correlations_match_scipy_and_skip_edges_without_neighbours():
    random = np.random.default_rng(0)
    change = random.integers(0, 9, 300) / 8
    around = np.round(change + random.normal(size=300), 1)
    found = correlations(np.append(change, 1), np.append(around, np.nan))
    assert found.edges == 300
    assert found.pearson == pytest.approx(stats.pearsonr(change, around).statistic)
    assert found.spearman == pytest.approx(stats.spearmanr(change, around).statistic)
    assert found.kendall == pytest.approx(stats.kendalltau(change, around).statistic)


@pytest.mark.parametrize(
    ("change", "around"), [([], []), ([0, 1], [0, np.nan]), ([1, 1], [0, 1]), ([0, 1], [1, 1])]
)
def test_a_correlation_without_a_value_is_undefined(change, around):
    with pytest.raises(Undefined):
        correlations(np.array(change, float), np.array(around, float))
