import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from sdcli import metrics
from sdcli.graphs import pointers


@pytest.mark.parametrize("seed", range(10))
def test_aucs_are_scikit_learns_with_ties_and_empty_graphs(seed):
    rng = np.random.default_rng(seed)
    ptr = pointers(rng.integers(0, 9, 40))
    score = (rng.integers(0, 6, ptr[-1]) / 5).astype(np.float32)
    truth = (rng.random(ptr[-1]) < 0.3).astype(np.uint8)
    assert metrics.edge_auc(score, truth) == pytest.approx(roc_auc_score(truth, score))
    pieces = zip(np.split(truth, ptr[1:-1]), np.split(score, ptr[1:-1]), strict=True)
    own = [roc_auc_score(true, found) for true, found in pieces if len(set(true)) == 2]
    assert metrics.graph_auc(score, truth, ptr) == pytest.approx(np.mean(own))


def test_classifier_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    logits, y = rng.normal(size=(80, 3)), rng.choice(3, 80, p=[0.7, 0.2, 0.1])
    assert metrics.class_auc(logits, y) == pytest.approx(
        roc_auc_score(y, softmax(logits, 1), multi_class="ovr")
    )
    assert metrics.balanced_accuracy(logits, y) == pytest.approx(
        balanced_accuracy_score(y, logits.argmax(1))
    )
    assert metrics.class_auc(logits[:, :1], y.clip(max=1)) == pytest.approx(
        roc_auc_score(y > 0, logits[:, 0])
    )


def test_means_weigh_graphs_alike_and_skip_what_is_unknown():
    assert metrics.mean_over_graphs(
        np.array([1, 0, 0.5, 0.1]), np.array([0, 3, 3, 4])
    ) == pytest.approx(0.3)
    assert metrics.accuracy(np.array([[2.0], [-1.0], [3.0]]), np.array([1, 1, -1])) == 0.5


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        (lambda: metrics.edge_auc(np.ones(2), None), "no true edges"),
        (lambda: metrics.edge_auc(np.ones(2), np.ones(2)), "all true or all not"),
        (
            lambda: metrics.graph_auc(np.ones(2), np.array([0, 1]), np.arange(3)),
            "no graph has both",
        ),
        (lambda: metrics.mean_over_graphs(np.ones(0), np.zeros(3, int)), "no edges"),
        (lambda: metrics.accuracy(np.ones((2, 1)), None), "no labels"),
        (lambda: metrics.accuracy(np.ones((2, 1)), np.array([0, 2])), "more classes"),
        (lambda: metrics.class_auc(np.ones((2, 1)), np.array([1, 1])), "one class"),
    ],
)
def test_an_undefined_metric_says_why(metric, reason):
    with pytest.raises(metrics.Undefined, match=reason):
        metric()
