"""Metrics as plain functions of arrays. One that has no value raises `Undefined`, with why."""

import numpy as np

from sdcli.calibration import log_probabilities
from sdcli.graphs import Array, owners, segment_sums


class Undefined(Exception):
    """The metric has no value on these inputs."""


def roc_auc(score: Array, positive: Array) -> float:
    """The chance that a positive outscores a negative. Ties count half."""
    return float(_doubled_wins(score, positive).mean() / 2 / np.count_nonzero(~positive))


def edge_auc(score: Array, truth: Array | None) -> float:
    """ROC-AUC over all edges pooled."""
    true = _true_edges(truth)
    if true.all() or not true.any():
        raise Undefined("the edges are all true or all not" if len(true) else "there are no edges")
    return roc_auc(score, true)


def graph_auc(score: Array, truth: Array | None, edge_ptr: Array) -> float:
    """The mean of the graphs' own ROC-AUCs, over those with both kinds of edge."""
    true = _true_edges(truth)
    positives = segment_sums(true, edge_ptr, np.int64)
    negatives = np.diff(edge_ptr) - positives
    mixed = (positives > 0) & (negatives > 0)
    if not mixed.any():
        raise Undefined("no graph has both true and other edges")
    # The bits of a non-negative float sort as it does, so one key orders by graph, then score.
    graph = owners(edge_ptr)
    keys = graph << 32 | np.abs(score.astype(np.float32)).view(np.int32)
    doubled = np.bincount(graph[true], _doubled_wins(keys, true), len(positives))
    over_earlier_graphs = positives * (np.cumsum(negatives) - negatives)
    wins = doubled / 2 - over_earlier_graphs
    return float(np.mean(wins[mixed] / (positives * negatives)[mixed]))


def mean_over_graphs(values: Array, edge_ptr: Array) -> float:
    """The mean of each graph's mean over its edges. A graph without edges is left out."""
    counts = np.diff(edge_ptr)
    if not counts.any():
        raise Undefined("there are no edges")
    return float(np.mean(segment_sums(values, edge_ptr)[counts > 0] / counts[counts > 0]))


def predicted_classes(logits: Array) -> Array:
    return (logits[:, 0] > 0).astype(np.int64) if logits.shape[1] == 1 else logits.argmax(axis=1)


def changed_share(logits: Array | None, other_logits: Array | None) -> float:
    """The share of graphs whose class differs between two predictions."""
    if logits is None or other_logits is None:
        raise Undefined("the model makes no predictions")
    return float(np.mean(predicted_classes(logits) != predicted_classes(other_logits)))


def accuracy(logits: Array | None, y: Array | None) -> float:
    logits, y = _labelled(logits, y)
    return float(np.mean(predicted_classes(logits) == y))


def balanced_accuracy(logits: Array | None, y: Array | None) -> float:
    """The mean recall of the classes that occur."""
    logits, y = _labelled(logits, y)
    predicted = predicted_classes(logits)
    return float(np.mean([np.mean(predicted[y == label] == label) for label in _classes(y)]))


def class_auc(logits: Array | None, y: Array | None) -> float:
    """The classifier's ROC-AUC; with more than two classes, the mean of each against the rest."""
    logits, y = _labelled(logits, y)
    classes = _classes(y)
    if logits.shape[1] == 1:
        return roc_auc(logits[:, 0], y == 1)
    log_p = log_probabilities(logits)
    return float(np.mean([roc_auc(log_p[:, label], y == label) for label in classes]))


def _doubled_wins(score: Array, positive: Array) -> Array:
    """For each positive: twice the negatives below it, plus those level with it."""
    negatives, positives = np.sort(score[~positive]), score[positive]
    return negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")


def _true_edges(truth: Array | None) -> Array:
    if truth is None:
        raise Undefined("the data marks no true edges")
    return truth.astype(bool)


def _labelled(logits: Array | None, y: Array | None) -> tuple[Array, Array]:
    if logits is None:
        raise Undefined("there are no predictions")
    if y is None or not (y >= 0).any():
        raise Undefined("the graphs have no labels")
    if y.max() >= max(2, logits.shape[1]):
        raise Undefined("the labels have more classes than the model")
    return logits[y >= 0], y[y >= 0]


def _classes(y: Array) -> Array:
    classes = np.unique(y)
    if len(classes) < 2:
        raise Undefined("the graphs are all of one class")
    return classes
