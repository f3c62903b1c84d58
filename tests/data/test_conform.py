from dataclasses import replace

import numpy as np
import pytest

from sdcli.data.conform import conform
from sdcli.errors import InputError, SdWarning
from sdcli.graphs import Chemistry, Features, Graphs, Layout, Schema


def graphs_of(nodes, **more):
    """Three graphs of one node."""
    empty = np.zeros((2, 0), np.int32)
    return Graphs(np.arange(4), np.zeros(4, np.int64), empty, nodes, np.arange(3), 3, **more)


def coded(*vocabulary):
    return Features(Layout(vocabulary), np.arange(3, dtype=np.int16))


def numeric(*columns):
    values = np.arange(3 * len(columns), dtype=np.float32).reshape(3, -1)
    return Features(Layout(columns=columns), values=values)


@pytest.mark.parametrize("last, code", [("*", 2), ("N", -1)])
def test_categories_map_by_symbol_and_unseen_ones_are_counted(last, code):
    with pytest.warns(SdWarning, match=r"1 of 3 nodes: Se \(1\)"):
        result = conform(graphs_of(coded("C", "Se", "O")), Schema(Layout(("O", "C", last))), "d")
    assert result.nodes.codes.tolist() == [1, code, 0]
    assert result.nodes.layout.vocabulary == ("O", "C", last)


def test_numbered_categories_take_the_models_order():
    with pytest.warns(SdWarning, match="0 as C, 1 as O"):
        result = conform(graphs_of(coded("0", "1", "3")), Schema(Layout(tuple("CONS"))), "d")
    assert result.nodes.codes.tolist() == [0, 1, 3]


@pytest.mark.parametrize("wanted, row", [(("b", "a"), [1, 0]), (("b", "z"), [0, 1])])
def test_columns_map_by_name_or_else_by_position(wanted, row):
    result = conform(graphs_of(numeric("a", "b")), Schema(Layout(columns=wanted)), "d")
    assert result.nodes.values[0].tolist() == row


def test_one_hot_columns_and_categories_stand_for_each_other():
    numbers, codes = graphs_of(numeric("a", "b", "c")), graphs_of(coded("C", "N", "O"))
    assert np.array_equal(conform(numbers, codes.schema, "d").nodes.dense(3), numbers.nodes.values)
    assert np.array_equal(conform(codes, numbers.schema, "d").nodes.dense(3), np.eye(3))


def test_a_wrong_width_gives_both():
    with pytest.raises(InputError, match=r"d: its node features have width 2, .* width 3"):
        conform(graphs_of(numeric("a", "b")), Schema(Layout(columns=("a", "b", "c"))), "d")
    with pytest.raises(InputError, match=r"edge features have width 0, .* width 1"):
        conform(graphs_of(numeric("a")), Schema(*[Layout(columns=("a",))] * 2), "d")


def test_unused_edge_features_go_and_nothing_is_copied():
    plain = graphs_of(coded("C", "N", "O"), y=np.array([0, 1, 0]), class_names=("0", "1"))
    edges = Features(Layout(columns=("w",)), values=np.zeros((0, 1), np.float32))
    result = conform(replace(plain, edges=edges), plain.schema, "d")
    assert result.schema == plain.schema
    assert result.nodes.codes is plain.nodes.codes and result.y is plain.y


def test_labels_map_by_name():
    graphs = graphs_of(numeric("a"), y=np.array([0, 1, -1]), class_names=("true", "maybe"))
    with pytest.warns(SdWarning, match=r"maybe \(1\)"):
        result = conform(graphs, Schema(graphs.nodes.layout, class_names=("0", "1")), "d")
    assert (result.y.tolist(), result.class_names) == ([1, -1, -1], ("0", "1"))


@pytest.mark.parametrize("chemistry, y", [(None, [1, 0, 1]), (Chemistry(), [-1, -1, -1])])
def test_numbers_stand_for_named_classes_except_beside_molecules(chemistry, y):
    graphs = graphs_of(
        numeric("a"), y=np.array([1, 0, 1]), class_names=("0", "1"), chemistry=chemistry
    )
    schema = Schema(graphs.nodes.layout, class_names=("mutagen", "nonmutagen"))
    with pytest.warns(SdWarning):
        assert conform(graphs, schema, "d").y.tolist() == y
