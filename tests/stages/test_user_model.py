import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file, save_model
from torch import nn
from torch_geometric.data import Batch

from sdcli.errors import InputError, SdWarning
from sdcli.files.masks import load_masks
from sdcli.files.pack import save_pack
from sdcli.stages.denoise import denoise
from sdcli.stages.evaluate import evaluate
from sdcli.stages.explain import explain
from sdcli.stages.load_pyg import load_pyg
from tests.samples import graphs_of, mixed_graphs, random_shapes

CODE = """
import torch

print("imported")


class Net(torch.nn.Module):
    def __init__(self, node_features=10, classes=2):
        super().__init__()
        self.scorer = torch.nn.Linear(node_features, 1)
        self.head = torch.nn.Linear(node_features, classes)

    def encode(self, batch, w):
        source, target = batch.edge_index
        return batch.x.index_add(0, target, w[:, None] * batch.x[source])

    def explain(self, batch, edge_weight):
        return self.scorer(self.encode(batch, edge_weight))[batch.edge_index[1]].sigmoid()

    def predict(self, batch, edge_weight):
        h = self.encode(batch, edge_weight)
        return self.head(h.new_zeros(batch.num_graphs, h.shape[1]).index_add(0, batch.batch, h))


def build():
    return Net()


def sized(node_features, classes):
    return Net(node_features, classes)


def trained():
    model = Net()
    model.load_state_dict(torch.load("a.pt"))
    return model


def fails():
    raise ValueError("no config")


def exits():
    raise SystemExit(1)


def asks(config):
    pass


def forgets():
    Net()
"""
GRAPHS = mixed_graphs()
_defined = {}
exec(CODE.replace('print("imported")', ""), _defined)
Net = _defined["Net"]


class Scripted:
    """A plain object whose methods are the given functions."""

    def __init__(self, explain=lambda batch, w: w / 2, **members):
        vars(self).update(explain=explain, **members)


def totals(batch, w):
    return w.new_zeros(batch.num_graphs).index_add(0, batch.batch[batch.edge_index[0]], w)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own_net.py").write_text(CODE)
    save_pack(Path("graphs.safetensors"), GRAPHS)
    for seed, name in enumerate("ab"):
        torch.manual_seed(seed)
        torch.save(Net().state_dict(), f"{name}.pt")
    yield
    sys.modules.pop("own_net", None)


def own(function="build", ckpt="a.pt", module="own_net"):
    weights = ("--ckpt", ckpt) if ckpt else ()
    return "--model", f"{module}:{function}", *weights, "--data", "graphs.safetensors"


def scores(model, data=GRAPHS, **options):
    return load_masks(denoise(model=model, data=data, out="m.safetensors", **options).path)


def warned(model, data=GRAPHS):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SdWarning)
        scores(model, data)
    return [str(it.message) for it in caught if it.category is SdWarning]


def test_every_command_runs_the_model(sd):
    path_before = list(sys.path)
    raw = sd("explain", *own(), "--json").json
    assert (raw["path"], raw["warnings"]) == ("a.graphs-all.raw.safetensors", [])
    sd("denoise", *own(), "--out", "a.sd")
    sd("denoise", *own()[:4], "--masks", raw["path"], "--out", "reused.sd")
    assert Path("reused.sd").read_bytes() == Path("a.sd").read_bytes()
    sd("denoise", *own(ckpt="b.pt"), "--out", "b.sd")
    sd("ensemble", "a.sd", "b.sd", "--out", "both.sd")
    a, b, both = map(load_masks, ("a.sd", "b.sd", "both.sd"))
    np.testing.assert_allclose(both.score, (a.score + b.score) / 2, atol=1e-7)
    assert sd("evaluate", "a.sd", *own()[:4], "--json").json["files"][0]["reasons"] == {}
    assert "another model" in sd("evaluate", "a.sd", *own(ckpt="b.pt"), code=2).err
    assert "another model" in sd("denoise", *own(ckpt="b.pt"), "--masks", "a.sd", code=2).err
    assert "is an input" in sd("explain", *own(), "--out", "a.pt", code=2).err
    assert sys.path == path_before


def test_diagnose_runs_the_model(sd):
    assert sd("diagnose", *own(), "--json").json["graphs"] == len(GRAPHS)


def test_code_that_a_file_names_is_never_imported(sd):
    sd("explain", *own(), "--out", "a.sd")
    del sys.modules["own_net"]
    ran = sd("evaluate", "a.sd", "--json")
    assert ran.json["mean"]["esc"] is None and "own_net:build" in ran.err
    assert "own_net" not in sys.modules and "imported" not in ran.err


def test_the_same_weights_are_the_same_model_by_any_route(sd):
    state = torch.load("a.pt")
    save_file(state, "a.weights")
    torch.save({"epoch": 3, "state_dict": state}, "nested.ckpt")
    Path("sub").mkdir()
    Path("sub/net.py").write_text(CODE)
    net, untouched = Net(), Net()
    net.load_state_dict(state)
    before = untouched.scorer.weight.clone()
    found = [scores(net), scores(untouched, ckpt="a.pt"), scores(Net, ckpt="a.pt")]
    assert untouched.scorer.weight.equal(before)
    for words in (
        own(ckpt="a.weights"),
        own("sized", "nested.ckpt"),
        own("Net"),
        own("trained", None),
        own(module="sub/net.py"),
    ):
        ran = sd("denoise", *words, "--json").json
        assert ran["warnings"] == []
        found.append(load_masks(ran["path"]))
    assert len({it.header.model.explainer_hash for it in found}) == 1
    assert all(np.array_equal(it.score, found[0].score) for it in found)


def test_shared_and_half_precision_weights():
    def tied():
        model = Net(classes=1).bfloat16()
        model.head = model.scorer
        return model

    model = tied()
    save_model(model, "tied.weights")
    np.testing.assert_array_equal(scores(tied, ckpt="tied.weights").score, scores(model).score)


def test_forgotten_weights_are_reported(sd):
    assert "untrained" in sd("explain", *own(ckpt=None)).err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--model", "own_net", "--data", "demo"), "expected package:function"),
        (own(module="absent"), "No module named 'absent'"),
        (own(module="absent.py"), "absent.py: no such file"),
        (own(module="broken.py"), "SyntaxError"),
        (own("absent"), "defines no absent"),
        (own("fails"), "building the model failed (ValueError: no config)"),
        (own("exits"), "SystemExit"),
        (own("asks"), "asks for config"),
        (own("sized", None), "Add --ckpt"),
        ((*own("sized"), "--ignore-labels"), "asks for classes"),
        (own("forgets"), "returned a NoneType"),
        (own(ckpt="absent.pt"), "absent.pt: no such file"),
        (own(ckpt="graphs.safetensors"), "sd wrote this file"),
        (own(ckpt="cut.pt"), "cut off"),
        (own(ckpt="whole.pt"), "never unpickles code"),
        (own(ckpt="tensor.pt"), "no state dict"),
        (own(ckpt="wide.pt"), "scorer.weight is [1, 7] in the file and [1, 10] in the model"),
        (own(ckpt="other.pt"), "lacks scorer.weight, scorer.bias, head.weight and 1 more; the"),
    ],
)
def test_bad_code_or_weights(sd, words, cause):
    Path("broken.py").write_text("def (")
    Path("cut.pt").write_bytes(Path("a.pt").read_bytes()[:200])
    torch.save(nn.Linear(2, 2), "whole.pt")
    torch.save(torch.ones(3), "tensor.pt")
    torch.save(Net(7).state_dict(), "wide.pt")
    torch.save(nn.Linear(2, 2).state_dict(), "other.pt")
    assert cause in sd("explain", *words, code=2).err


def test_the_batch_is_pygs_own_and_holds_no_answers():
    graphs, seen = mixed_graphs(edge_width=2), []
    model = Scripted(lambda batch, w: seen.append((batch, w)) or w / 2)
    explain(model=model, data=graphs)
    batch, w = seen[-1]
    items = load_pyg(graphs)
    expected = Batch.from_data_list(items)
    assert isinstance(batch, Batch) and batch.num_graphs == len(graphs)
    assert set(batch.keys()) == {"x", "edge_index", "edge_attr", "batch", "ptr"}
    assert all(value.equal(expected[key]) for key, value in batch)
    assert w.equal(torch.ones(graphs.edge_count))
    for part, item in zip(batch.to_data_list(), items, strict=True):
        assert all(part[key].equal(item[key]) for key in ("x", "edge_index", "edge_attr"))


def test_modes_come_back_even_after_an_error():
    class Watching(Net):
        def explain(self, batch, edge_weight):
            assert not any(it.training for it in self.modules()) and not torch.is_grad_enabled()
            return super().explain(batch, edge_weight)

    model = Watching()
    model.head.eval()
    scores(model)
    with pytest.raises(InputError, match="takes 4 node and 0 edge features"):
        scores(model, mixed_graphs(width=4))
    assert [it.training for it in model.modules()] == [True, True, False]


def test_working_in_place_changes_no_pass():
    def in_place(batch, w):
        return w.mul_(batch.x.add_(1)[batch.edge_index[0], 0].sigmoid())

    masks = scores(Scripted(in_place))
    x = GRAPHS.nodes.values[GRAPHS.global_edge_index()[0], 0]
    np.testing.assert_allclose(masks.first, 1 / (1 + np.exp(-x - 1)), rtol=1e-5)
    np.testing.assert_allclose(masks.second, masks.first**2, rtol=1e-5)


@pytest.mark.parametrize("graphs", [GRAPHS, graphs_of([(2, [(0, 1)])])], ids=["many", "one edge"])
@pytest.mark.parametrize(
    ("form", "times"),
    [
        (lambda it: it, [1]),
        (lambda it: it[:, None], [1]),
        (lambda it: torch.stack([it, 3 * it], 1).squeeze(), [2]),
        (lambda it: torch.stack([it, 2 * it, 3 * it], 1).double(), [1, 2, 3]),
    ],
)
def test_shapes_of_logits(graphs, form, times):
    model = Scripted(lambda b, w: (w / 2).squeeze(), predict=lambda b, w: form(totals(b, w)))
    # Both passes by hand: 0.5, then 0.25, so each edge ends at 0.75 × 0.5.
    expected = np.outer(0.375 * np.diff(graphs.edge_ptr), times)
    np.testing.assert_allclose(scores(model, graphs).logits, expected)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Scripted(lambda b, w: b.x[:, 0].sigmoid()), "a score for each edge"),
        (Scripted(lambda b, w: w * 3), "from 3 to 3.*sigmoid"),
        (Scripted(lambda b, w: -w), "from -1 to -1"),
        (Scripted(lambda b, w: w * torch.nan), "explain returned NaN"),
        (Scripted(lambda b, w: (w, w)), "returned a tuple"),
        (Scripted(predict=lambda b, w: b.x), "logits for each graph"),
        (Scripted(predict=lambda b, w: totals(b, w) / 0), "predict returned NaN"),
        (nn.Linear(2, 2), "no method explain"),
        (7, "no method explain"),
    ],
)
def test_bad_results(model, cause):
    with pytest.raises(InputError, match=cause):
        scores(model)
    assert not Path("m.safetensors").exists()


def test_a_model_that_cannot_predict():
    masks = scores(Scripted())
    (file,) = evaluate(masks.path, model=Scripted(), data=GRAPHS).files
    assert masks.logits is None and file.acc is None and file.fid_plus is None
    assert file.esc == pytest.approx(0.375 / 2)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Scripted(lambda b, w: b.x[b.edge_index[0], 0].sigmoid()), "explain ignores edge_weight"),
        (Scripted(predict=lambda b, w: b.x[b.ptr[:-1], 0]), "predict ignores edge_weight"),
        (Scripted(lambda b, w: torch.rand_like(w)), "other scores each time"),
        (Net(classes=3), "logits for 3 classes, but the data has 2 (cycle, house)"),
    ],
)
def test_suspect_models_are_reported(model, cause):
    (message,) = warned(model)
    assert cause in message


def test_tiny_scores_are_not_taken_for_ignoring_the_weights():
    assert warned(Scripted(lambda b, w: w * 1e-9)) == []


def test_running_out_of_memory_is_not_blamed_on_the_model():
    def small_only(batch, w):
        if batch.num_graphs > 3:
            raise torch.OutOfMemoryError
        return w / 2

    def exhausted(*_):
        raise MemoryError

    assert (scores(Scripted(small_only), graphs_of(random_shapes(12))).score == 0.375).all()
    for model in (Scripted(exhausted), exhausted):
        with pytest.raises(MemoryError):
            scores(model)


@pytest.mark.parametrize("features", ["elements", "rich"])
def test_a_vocabulary_fixes_the_columns_in_any_file(features):
    Path("new.csv").write_text("smiles\nCO\nCS\n")
    seen, vocabulary = [], ["O", "N", "C", "*"]
    model = Scripted(lambda batch, w: seen.append(batch.x) or w / 2, vocabulary=vocabulary)
    with pytest.warns(SdWarning, match=r"has not seen take its '\*' column.*S \(1\)"):
        scores(model, "new.csv", atom_features=features)
    assert seen[-1][:, :4].equal(torch.eye(4)[[2, 0, 2, 3]])
    items = load_pyg("new.csv", vocabulary=vocabulary, atom_features=features)
    assert seen[-1].equal(torch.cat([it.x for it in items]))
    assert "own columns (C O S)" in warned(Scripted(), "new.csv")[0]
