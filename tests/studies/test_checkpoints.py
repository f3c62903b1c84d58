"""The shipped models give the figures that their table states."""

import pytest

import sdcli
from tests.studies.generate import ROOT, committed_rows
from tests.studies.paper_tables import CELLS


@pytest.mark.parametrize(("data", "method"), CELLS)
def test_a_shipped_model_gives_its_row(real_data, tmp_path, data, method):
    rows = committed_rows().usual().where(backbone="gin", data=data, method=method, seed=0)
    (row,) = rows.variant("sd*")
    made = sdcli.denoise(ROOT / "checkpoints" / f"{row.model}.safetensors", out_dir=tmp_path)
    found = sdcli.evaluate(made.path).files[0]
    assert made.eta == row.eta_used
    assert found.auc == pytest.approx(row.auc, abs=1e-3)
    assert found.acc == pytest.approx(row.acc, abs=1.001 / found.graphs)
