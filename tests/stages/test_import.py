import shutil

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.data import Batch
from torch_geometric.nn import GINEConv

import sdcli
from tests.oracle import Oracle, as_pyg
from tests.samples import mixed_graphs


def gsat_repository_model(edge_width):
    """An oracle with a one-Linear head, and its tensors under that repository's names."""
    torch.manual_seed(0)
    oracle = Oracle(10, "gin", "edge", edge_width=64 if edge_width else 0).eval()
    oracle.heads["main"] = nn.Sequential(nn.Linear(64, 1))
    parts = {"node_encoder": oracle.embed, "convs": oracle.convs, "fc_out": oracle.heads["main"]}
    if edge_width:
        assert isinstance(oracle.convs[0], GINEConv)
        parts["edge_encoder"] = oracle.edge_encoder = nn.Linear(edge_width, 64)
    layers = nn.ModuleDict(zip("048", (*oracle.hidden, oracle.out), strict=True))
    return oracle, nn.ModuleDict(parts), nn.ModuleDict({"feature_extractor": layers})


@pytest.mark.parametrize(
    ("layout", "edge_width"), [("gsat-pair", 0), ("gsat-single", 0), ("gsat-single", 3)]
)
def test_the_gsat_repositorys_layouts_give_pygs_scores(tmp_path, layout, edge_width):
    graphs = mixed_graphs(edge_width=edge_width)
    oracle, classifier, scorer = gsat_repository_model(edge_width)
    modules = {"gsat_clf_epoch_3.pt": classifier, "gsat_att_epoch_3.pt": scorer}
    if layout == "gsat-single":
        modules = {"epoch_3.pt": nn.ModuleDict({"clf": classifier, "extractor": scorer})}
    for name, module in modules.items():
        torch.save({"model_state_dict": module.state_dict()}, tmp_path / name)

    data = Batch.from_data_list(as_pyg(graphs))
    with torch.no_grad():
        data.edge_attr = oracle.edge_encoder(data.edge_attr) if edge_width else None
        first = oracle.explain(data)
        logits = oracle.predict(data, first)
    for known in (graphs, None):
        (made,) = sdcli.import_checkpoint(
            [tmp_path / it for it in modules], data=known, out_dir=tmp_path
        ).files
        assert (made.layout, made.method, made.scorer) == (layout, "gsat", "edge")
        masks = sdcli.load_masks(
            sdcli.explain(made.path, data=graphs, split="all", out_dir=tmp_path).path
        )
        np.testing.assert_allclose(masks.score, first, atol=1e-4)
        np.testing.assert_allclose(masks.logits, logits, atol=1e-4)


def test_it_says_what_it_inferred(sd, reference):
    shown = sd("import", reference / "size_mr_1.pth", reference / "gsat_ba_2motifs_0.pth").out
    for line in ("method: smgnn", "data: 3mr", "seed: 1", "scorer: edge", "data: ba-2motifs"):
        assert f"{line}, inferred from" in shown
    assert sd("inspect", "size_mr_1.safetensors", "--json").json["counts"]["test_graphs"] == 289


def test_a_nameless_file_needs_the_right_flags(sd, reference):
    shutil.copy(reference / "att_mr_0.pth", "model.pth")
    assert "--method" in sd("import", "model.pth", code=2).err
    assert "never trained" in sd("import", "model.pth", "--method", "cal", code=2).err
    assert (
        "14 node features"
        in sd("import", "model.pth", "--method", "gat", "--data", "demo", code=2).err
    )
    sd("import", "model.pth", "--method", "gat", "--data", "3mr")


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_bad_files_are_refused_and_no_code_runs(sd, tmp_path):
    _, classifier, scorer = gsat_repository_model(0)
    good = nn.ModuleDict({"clf": classifier, "extractor": scorer}).state_dict()
    torch.save({"model_state_dict": good}, "good.pt")
    for content, cause in (
        ({"model_state_dict": Trap()}, "never unpickles code"),
        ([1, 2], "model_state_dict"),
        ({"model_state_dict": classifier.state_dict()}, "only part of a model"),
        ({"model_state_dict": good | {"clf.convs.0.eps": torch.ones(1)}}, "eps is not 0"),
        ({"model_state_dict": good | {"clf.fc_out.0.bias": torch.tensor([np.nan])}}, "NaN"),
        ({"model_state_dict": good | {"clf.convs.1.nn.3.bias": torch.ones(3)}}, "do not fit"),
        ({"model_state_dict": dict(list(good.items())[1:])}, "node_encoder.weight"),
    ):
        torch.save(content, "bad.pt")
        assert cause in sd("import", "good.pt", "bad.pt", code=2).err
    (tmp_path / "bad.pt").write_bytes((tmp_path / "good.pt").read_bytes()[:5000])
    assert "cut off" in sd("import", "bad.pt", code=2).err
    assert {path.name for path in tmp_path.iterdir()} == {"good.pt", "bad.pt"}
