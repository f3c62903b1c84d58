import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from sdcli.errors import InputError
from sdcli.files.masks import load_masks
from sdcli.graphs import owners
from sdcli.stages.denoise import denoise
from tests.samples import mixed_graphs

TABLE = """graph,source,target,first,second,truth
7,0,1,0.5,0.25,1
3,0,1,1,0,0
7,1,0,0.75,0.75,1
3,1,2,0.25,0.75,0
"""
SCORES = [0.375, 0.75, 0, 0.125]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text(TABLE)


def denoised(passes, **options):
    return load_masks(denoise(passes=passes, **options).path)


def columns_of(graphs, seed=0):
    first, second = np.random.default_rng(seed).random((2, graphs.edge_count), np.float32)
    source, target = graphs.edge_index
    graph = graphs.graph_id[owners(graphs.edge_ptr)]
    return {"first": first, "second": second, "graph": graph, "source": source, "target": target}


def test_a_table_by_hand_goes_through_the_other_commands(sd):
    path = sd("denoise", "--passes", "p.csv", "--json").json["path"]
    masks = load_masks(path)
    assert path == "p.sd-eta1.safetensors" and masks.score.tolist() == SCORES
    assert (masks.graph_id.tolist(), masks.edge_ptr.tolist()) == ([7, 3], [0, 2, 4])
    assert masks.edge_index.tolist() == [[0, 1, 0, 1], [1, 0, 1, 2]]
    metrics = sd("evaluate", path, "--json").json["mean"]
    assert (metrics["auc"], metrics["spa"], metrics["acc"]) == (1, 0.3125, None)
    sd("denoise", "--passes", "p.csv", "--eta", 4, "--out", "strong.sd")
    sd("ensemble", path, "strong.sd", "--out", "both.sd")
    sd("export", "both.sd", "--out", "both.csv")
    rows = csv.DictReader(Path("both.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["score"]) for row in rows] == [0.1875, 0.75, 0, 0.0625]


def test_a_table_as_a_spreadsheet_saves_it():
    rows = TABLE.replace(",", " ; ").replace(".", ",").replace("; 1\n", "; TRUE\n").title()
    Path("messy.csv").write_text(f"My run\n\n{rows}\n", "utf-16", newline="\r\n")
    assert (
        denoise(passes="messy.csv").path.read_bytes() == denoise(passes="p.csv").path.read_bytes()
    )


def test_no_torch_is_imported():
    code = (
        "import sys; from sdcli.cli import run; "
        "assert run(['denoise', '--passes', 'p.csv']) == 0; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_bare_pair_of_arrays(sd):
    first = torch.tensor([[0.5], [0.75], [1], [0.25]], requires_grad=True)
    masks = denoised((first, [0.25, 0.75, 0, 0.75]))
    assert masks.score.tolist() == SCORES and masks.edge_ptr.tolist() == [0, 4]
    assert sd("export", masks.path, "--per", "bond", "--json").json["rows"] == 4


def test_an_exported_table_gives_the_models_own_scores_back(sd, demo_ckpt):
    sd("denoise", "--ckpt", demo_ckpt, "--eta", 2, "--out", "model.sd")
    sd("export", "model.sd", "--out", "edges.csv")
    model, again = load_masks("model.sd"), denoised("edges.csv", data="demo", eta=2)
    assert (again.header.split, again.header.data) == ("test", model.header.data)
    for name in ("graph_id", "edge_ptr", "edge_index", "truth", "y"):
        np.testing.assert_array_equal(getattr(again, name), getattr(model, name))
    np.testing.assert_allclose(again.score, model.score, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_rows_in_any_order_find_their_edges(seed):
    graphs = mixed_graphs(seed=seed)
    columns = columns_of(graphs, seed)
    # Parallel edges can only be told apart by their order, so they are shuffled as one.
    keys = (columns["graph"] * 100 + columns["source"]) * 100 + columns["target"]
    order = np.argsort(np.random.default_rng(seed).random(keys.max() + 1)[keys], kind="stable")
    shuffled = denoised({name: it[order] for name, it in columns.items()}, data=graphs)
    bare = denoised((columns["first"], columns["second"]), data=graphs)
    for masks in (shuffled, bare):
        np.testing.assert_array_equal(masks.first, columns["first"])
        np.testing.assert_array_equal(masks.edge_ptr, graphs.edge_ptr)
        np.testing.assert_array_equal(masks.truth, graphs.truth)


@pytest.mark.parametrize("ids", [("water", "ethane", "methanol"), (1, 2, 3)])
def test_graphs_named_by_the_users_ids(sd, ids):
    Path("m.csv").write_text("id,smiles\n{},O\n{},CC\n{},CO\n".format(*ids))
    Path("p.csv").write_text(f"graph,first,second\n{ids[2]},0.5,0.5\n{ids[2]},1,0.5\n")
    path = sd("denoise", "--passes", "p.csv", "--data", "m.csv", "--json").json["path"]
    masks = load_masks(path)
    assert (masks.graph_id.tolist(), masks.score.tolist()) == ([2], [0.5, 0.5])
    sd("export", path, "--out", "out.csv")
    assert ",C,O," in Path("out.csv").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.5,0.25", "1.5,0.25", "line 2: first is '1.5', not a score from 0 to 1"),
        ("0.75,0.75", "0.75,", "line 4: second is '', not a score"),
        ("0.75,0.75", "nan,0.75", "line 4: first is 'nan'"),
        ("3,1,2", "3,-1,2", "line 5: source is '-1', not a node's number"),
        ("3,1,2", "3,1,2.5", "line 5: target is '2.5'"),
        ("3,1,2", ",1,2", "line 5: graph is ''"),
        ("1,0,0\n", "1,0,2\n", "line 3: truth is '2', not 0 or 1"),
        ("1,0,0\n", "1,0,0,9\n", "line 3: 7 cells under a header of 6"),
        ("\n", "\nx,y,z\n", "5 of 9 rows cannot be used: line 2"),
        ("second", "other", "no column 'second'"),
        ("truth", "First", "two columns are named first"),
        ("target", "other", "only one of source and target"),
        (TABLE, "first,second\n", "no row under the header"),
    ],
)
def test_bad_tables(sd, old, new, cause):
    Path("p.csv").write_text(TABLE.replace(old, new))
    assert cause in sd("denoise", "--passes", "p.csv", code=2).err
    assert not list(Path().glob("*.safetensors"))


@pytest.mark.parametrize(
    ("passes", "cause"),
    [
        (([0.5, 0.5], [0.5]), "first has 2, second has 1"),
        (([], []), "first has 0"),
        (([0.5, np.nan], [0.5, 0.5]), "row 1: first is 'nan'"),
        ((np.ones((2, 2)), np.ones((2, 2))), r"shape \[2, 2\]"),
        (([[1], [1, 1]], [1, 1]), "ragged"),
        ({"first": [1]}, "needs first and second"),
        ({"first": [1], "second": [1], "graphs": [0]}, "Unknown array of passes 'graphs'"),
        ([0.1, 0.2, 0.3], "give a CSV"),
    ],
)
def test_bad_arrays(passes, cause):
    with pytest.raises(InputError, match=cause):
        denoise(passes=passes)


def test_rows_that_do_not_fit_the_graphs():
    graphs = mixed_graphs()
    good = columns_of(graphs)

    def changed(name, value):
        return good | {name: np.concatenate([good[name][:3], [value], good[name][4:]])}

    for passes, options, cause in (
        (changed("target", 99), {}, "row 3: graph 0 of memory .all. has no edge from . to 99"),
        (changed("graph", 99), {}, "row 3: '99' names no single graph"),
        (changed("graph", 1), {}, r"graph 0 has \d+ rows, from row 0, but \d+ directed edges"),
        (good, {"split": "test"}, r"is not in memory \(test\)"),
        (([1], [1]), {}, f"1 rows, but memory .all. has {graphs.edge_count} directed edges"),
    ):
        with pytest.raises(InputError, match=cause):
            denoise(passes=passes, data=graphs, **options)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--ckpt", "x"), "takes the place of a model"),
        (("--split", "test"), "--split applies to the graphs"),
        (("--eta", -1), "0 or more"),
        (("--out", "p.csv"), "is an input"),
    ],
)
def test_bad_options(sd, words, cause):
    assert cause in sd("denoise", "--passes", "p.csv", *words, code=2).err
