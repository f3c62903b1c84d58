import csv
import random
from dataclasses import replace

import pytest
from scipy.stats import ttest_rel

from sdcli.stages.sweep.rows import SweepRow
from sdcli.stages.sweep.study import read_study
from tests.studies import own_tables
from tests.studies.generate import PUBLISHED, ROOT, STUDIES, committed_rows, render
from tests.studies.paper_tables import Paper
from tests.studies.selection import Rows


def row(data="3mr", method="gsat", variant="raw", seed=0, backbone="gin", **cells):
    if variant.startswith("sd"):
        cells = {"rule": "sd", "eta": "selected", "eta_used": 0.5} | cells
    model = f"{method}-{backbone}-{data}-seed{seed}"
    cell = {"data": data, "backbone": backbone, "method": method}
    return SweepRow(**cell, variant=variant, seed=str(seed), model=model, **{"beta": 0.05} | cells)


@pytest.fixture(scope="module")
def as_published():
    """One seed that scores just what the paper does, in every cell."""
    cells = {}
    with PUBLISHED.open() as file:
        for it in csv.DictReader(file):
            metrics = cells.setdefault(
                (it["dataset"], it["method"], it["variant"], it["backbone"]), {}
            )
            metrics[it["metric"].replace("fid", "fid_minus")] = float(it["mean"]) / 100
    return Rows(row(*key[:3], backbone=key[3], **metrics) for key, metrics in cells.items())


def along_beta_and_eta():
    rows = Rows()
    for seed, step in enumerate((0, 0.02)):
        cell = {"data": "ba-2motifs", "method": "smgnn", "settings": "beta=0.5", "beta": 0.5}
        rows.append(row(**cell, seed=seed, auc=0.9, acc=1.0, pearson_true=0.3 + step))
        for eta, acc in (("0", 0.9), ("2", 0.5), ("selected", 0.7)):
            rows.append(row(**cell, seed=seed, variant="sd", eta=eta, auc=0.8, acc=acc + step))
            rows.append(row(**cell, seed=seed, variant="sd*", eta=eta, auc=0.8, acc=0.95))
    return rows


def test_pages_are_up_to_date():
    for page, text in render(committed_rows()).items():
        assert (ROOT / page).read_text("utf-8") == text, "run python -m tests.studies.generate"


@pytest.mark.parametrize(
    ("study", "models"), [("gin", 80), ("backbones", 32), ("sc", 8), ("beta", 10), ("paper", 850)]
)
def test_study_files_can_be_read(study, models):
    assert sum(len(grid.points) for grid in read_study(STUDIES / f"{study}.yaml")) == models


def test_the_papers_own_figures_give_its_means(as_published):
    page = render(as_published)["docs/results.md"]
    for mean in ("94.18", "95.36", "96.51", "97.37", "95.84"):
        assert f"| 16 of 16 | {mean} | {mean} |" in page
    assert "| ba-2motifs | gat | 1 | 99.31 (99.31 ± 0.35) | 99.47 (99.47 ± 0.28) |" in page
    paper = Paper(PUBLISHED, as_published)
    assert paper.shortfalls() == paper.not_run() == "None."


def test_shortfalls_begin_past_two_deviations():
    def shortfalls(auc):  # The paper has 97.25 ± 0.67.
        return Paper(PUBLISHED, Rows([row(method="gat", auc=auc)])).shortfalls()

    assert shortfalls(0.9591) == "None."
    assert "| gin | 3mr | gat | AUC | raw 95.90 (97.25 ± 0.67) |" in shortfalls(0.9590)


def test_missing_cells_are_named_and_left_out_of_both_means(as_published):
    rows = as_published.where(backbone="gin", data="3mr", method="gat")
    paper = Paper(PUBLISHED, Rows(replace(it, auc=it.auc - 0.01) for it in rows))
    assert "| raw | AUC | 1 of 16 | 96.25 | 97.25 | -1.00 | no |" in paper.means()
    assert "every method on ba-2motifs, benzene, mutagenicity; cal, smgnn, gsat on 3mr" in (
        paper.not_run()
    )


def test_other_splits_rules_and_settings_stay_out_of_the_papers_tables():
    others = [{"split": "valid"}, {"rule": "best"}, {"settings": "epochs=2"}, {"options": "x=1"}]
    rows = Rows([row(variant="sd", auc=0.9), *(row(variant="sd", auc=0.1, **it) for it in others)])
    assert "| 3mr | gsat | 1 | 90.00 (" in Paper(PUBLISHED, rows).beside("gin", "auc", ["sd"])


def test_any_subset_of_rows_gives_pages(as_published):
    rows = [*as_published, *along_beta_and_eta()]
    for seed, share in enumerate((0, 0.02, 0.1, 0.5, 0.5, 0.9)):
        chance = random.Random(seed)
        pages = render(Rows(it for it in rows if chance.random() < share))
        assert pages["docs/results.md"].count("\n## ") >= 10
        assert not any("nan" in text.split() or "None |" in text for text in pages.values())


def test_tables_along_beta_and_eta():
    rows = along_beta_and_eta()
    assert "| 0.5 | 2 | 90.00 ± 0.00 | 100.00 ± 0.00 | 0.31 | - |" in (
        own_tables.correlations_along_beta(rows)
    )
    table = own_tables.metrics_along_eta(rows)
    assert "| Accuracy | 91.00 | 51.00 | 71.00 |" in table
    assert "| Adapted accuracy | 95.00 | 95.00 | 95.00 |" in table


def test_shipped_models_are_those_of_seed_0():
    rows = [row(auc=0.9, acc=0.8), row(variant="sd", auc=0.95), row(variant="sd*", acc=0.85)]
    table = own_tables.shipped_models(Rows([*rows, row(variant="sd*", seed=1, acc=0.1)]))
    assert table.splitlines()[2:] == [
        "| gsat-gin-3mr-seed0.safetensors | 0.5 | 90.00 | 95.00 | - | - | 80.00 | 85.00 |"
    ]


def test_gains_pair_each_model_with_itself():
    old, new = [0.90, 0.80, 0.85, 0.70], [0.93, 0.81, 0.89, 0.69]
    models = [("gat", 0), ("gat", 1), ("gat", 2), ("cal", 0)]
    raw, best = (
        Rows(
            row(method=m, seed=s, auc=auc, **cells) for (m, s), auc in zip(models, it, strict=True)
        )
        for it, cells in ((old, {}), (new, {"variant": "sd", "rule": "best"}))
    )
    gain = best.gain_over(Rows(reversed(raw)), "auc")
    assert (gain.pairs, gain.wins) == (4, 1)
    assert gain.mean == pytest.approx((8 / 3 - 1) / 2)
    assert gain.p == pytest.approx(ttest_rel(new, old).pvalue)
    assert f"| best | 2 | 3 | 78.33 | +0.83 (p = {gain.p:.3f}) |" in own_tables.comparison(
        {"best": best}, raw, ["auc"]
    )
    losses = own_tables.gains_by_cell(best, {"raw": raw}, only_losses=True)
    assert losses.splitlines()[2:] == ["| gin | 3mr | cal | 1 | 69.00 | -1.00 |"]
