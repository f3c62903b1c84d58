import base64
import csv
import re
import shutil
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import msgspec
import numpy as np
import pytest

from sdcli.files.checkpoint import load_checkpoint, save_checkpoint
from sdcli.files.masks import MaskHeader, Masks, load_masks, save_masks
from sdcli.stages import probing
from sdcli.stages.denoise import denoise
from sdcli.stages.evaluate import evaluate
from sdcli.stages.explain import explain
from sdcli.stages.report import report
from sdcli.stages.train import train

NAMES = ["<script>alert(1)</script>", r'$\oops{$ "a" & {{ 7*7 }}', "17", "bell\a苯"]
SMILES = ["c1ccccc1CO", "CC(=O)N", "C1CC1CCl", "C"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]

    def plot(self, title):
        (source,) = [it["src"] for it in self.all("img") if it["alt"] == title]
        return svg_texts(base64.b64decode(source.partition(",")[2]))


def svg_texts(data):
    return [it.text for it in ElementTree.fromstring(data).iterfind(".//{*}text")]


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(probing, "_SAMPLED_LOAD", 300)


@pytest.fixture
def no_matplotlib(monkeypatch):
    """Also how a test that looks at no plot saves the time that they take."""
    monkeypatch.setitem(sys.modules, "matplotlib", None)


@pytest.fixture(scope="module")
def molecules(tmp_path_factory):
    """Denoised masks of four named molecules with no labels and no true edges."""
    folder = tmp_path_factory.mktemp("molecules")
    known = [("C" * size + end, f"<b>{end}") for size in range(1, 11) for end in ("O", "N", "Cl")]
    tables = {"known": [("smiles", "label"), *known], "new": [("smiles", "id")]}
    tables["new"] += zip(SMILES, NAMES, strict=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    ckpt = train(folder / "known.csv", epochs=1, out=folder / "<i>model").path
    return denoise(ckpt, data=folder / "new.csv", out_dir=folder).path


def test_the_page_stands_alone_and_holds_what_evaluate_measures(sd, demo_ckpt, tmp_path):
    checkpoint = load_checkpoint(demo_ckpt)
    curve = ((0.0, 0.61), (0.5, 0.62))
    header = msgspec.structs.replace(checkpoint.header, eta=0.5, rule="sd", eta_curve=curve)
    save_checkpoint(tmp_path / "chosen", replace(checkpoint, header=header))
    result = sd("report", "--ckpt", "chosen", "--grid", "0", "--json").json
    assert (result["path"], result["eta"]) == ("chosen.demo-test.sd-eta0.5.report.html", 0.5)

    page = Page(result["path"])
    links = [it[key] for _, it in page.tags for key in ("src", "href") if key in it]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert not page.all("script")
    assert str(tmp_path) not in page.text
    assert "validation, head adapted" in page.plot("Accuracy")
    assert "true edges" in page.plot("First against second score")
    assert "Kendall" in page.plot("Correlation of Δs with Δc")
    assert "score" in page.plot("η = 0.5")
    assert len(page.all("svg")) == 3 * 6

    denoised = denoise("chosen").path
    before, after = evaluate([explain("chosen").path, denoised]).files
    for key in ("auc", "acc", "spa", "fid_minus", "fid_plus", "esc"):
        assert f"({key}) {getattr(before, key):.4f} {getattr(after, key):.4f}" in page.text
    masks = load_masks(denoised)
    changes = [it.mean() for it in np.split(masks.first - masks.score, masks.edge_ptr[1:-1])]
    assert result["cases"] == masks.graph_id[np.argsort(changes)[:-7:-1]].tolist()


def test_names_stay_text_in_the_page_and_the_figures(molecules, tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        result = report(molecules, grid=(), figures="svg", out=tmp_path / "page.html")
    page = Page(result.path)
    assert not {"script", "b", "i"} & {tag for tag, _ in page.tags}
    captions = " ".join(svg_texts((tmp_path / "page.cases.svg").read_bytes()))
    for text in (*NAMES[:3], "bell\ufffd苯", "predicted: <b>"):
        assert text in page.text
        assert text in captions
    assert "<i>model on new" in page.text
    assert "the data marks no true edges" in page.text
    assert all(smiles in page.text for smiles in SMILES)
    names = {path.name.split(".")[1] for path in result.figures}
    assert names == {"passes", "correlations", "eta", "distributions", "cases"}


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_an_ensemble_gets_a_page_and_figures_with_the_same_bytes_twice(sd, molecules, kind, start):
    sd("ensemble", molecules, molecules, "--out", "both")
    runs = [report("both", figures=kind, cases=1, out_dir=folder) for folder in "ab"]
    one, other = ([path.read_bytes() for path in (it.path, *it.figures)] for it in runs)
    assert one == other
    assert [data.startswith(start) for data in one[1:]] == [True] * 3
    assert "standard deviation" in Page(runs[0].path).plot("Spread across the models")
    assert "Drop --eta" in sd("report", "both", "--eta", 2, code=2).err
    assert "one of its members" in sd("diagnose", "both", code=2).err


def test_cases_are_picked_by_either_id_and_then_by_change(sd, molecules, no_matplotlib):
    def cases(*words):
        return sd("report", molecules, "--grid", 1, "--json", *words).json["cases"]

    assert cases("--id", "17", "--graph-id", 3, "--id", NAMES[0], "--graph-id", 2) == [3, 2, 0]
    ranked = cases()
    assert ranked[-1] == 3  # Methane has no bond to change.
    assert cases("--graph-id", ranked[0], "--cases", 1) == ranked[:2]
    assert cases("--cases", 0) == []


def test_without_the_extras_the_page_keeps_its_tables_and_cases(
    sd, molecules, no_matplotlib, monkeypatch, tmp_path
):
    assert "'plot' extra" in sd("report", "not-even-read", "--figures", "png", code=2).err
    sd("pack", molecules.parent / "new.csv", "--out", "pack")
    sd("denoise", "--ckpt", molecules.parent / "<i>model", "--data", "pack", "--out", "masks")
    for module in ("rdkit", "sdcli.figures.molecule"):
        monkeypatch.setitem(sys.modules, module, None)
    ran = sd("report", "masks", "--grid", 1, "--out", "page.html")
    assert "'plot' extra" in ran.err
    assert "'chem' extra" in ran.err
    page = Page("page.html")
    assert (len(page.all("img")), len(page.all("svg")), len(page.all("table"))) == (0, 12, 5)
    assert "Cl" in page.texts


def test_files_outlive_their_model_and_their_data(sd, molecules, no_matplotlib, demo_ckpt):
    moved = shutil.copy(molecules, "moved")
    ran = sd("report", moved, "--eta", 2)
    assert "is gone" in ran.err
    assert "Denoised, η = 2" in Page("moved.sd-eta2.report.html").text
    explain(shutil.copy(demo_ckpt, "model"), out="raw")
    Path("model").unlink()
    sd("report", "raw")
    assert "Only one pass is shown" in Page("raw.report.html").text


def test_a_huge_graph_makes_a_small_page(tmp_path):
    leaves = np.arange(1, 100_001, dtype=np.int32)
    first, second = np.random.default_rng(0).random((2, len(leaves)), np.float32)
    header = MaskHeader(stage="denoise", data=None, split="all")
    edges = np.array([0, len(leaves)]), np.stack([leaves * 0, leaves])
    save_masks(tmp_path / "hub", Masks(header, np.array([0]), *edges, first, first, second))
    path = report(tmp_path / "hub", grid=(), out_dir=tmp_path).path
    assert path.stat().st_size < 1_000_000
    assert re.search(r"Only a part is drawn: \d+ of 100,000 edges", Page(path).text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--graph-id", "9"], "not among the 4 graphs"),
        (["--id", "nobody"], "not among the 4 graphs"),
        (["--cases", "-1"], "0 or more"),
        (["--cases", "101"], "at most 100"),
        (["--figures", "gif"], "png, svg, pdf"),
        (["--out", "{masks}"], "an input of the command"),
        (["--out", "{masks.parent}/new.csv"], "an input of the command"),
        (["--out", "{masks.parent}/<i>model"], "an input of the command"),
    ],
)
def test_bad_input_gets_a_clear_error_and_writes_nothing(sd, molecules, tmp_path, words, message):
    words = [word.format(masks=molecules) for word in words]
    assert message in sd("report", molecules, *words, code=2).err
    assert not list(tmp_path.iterdir())
