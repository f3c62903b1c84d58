"""Rows, their summaries, and the tables' text."""

import csv
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from sdcli.errors import InputError
from sdcli.stages.evaluate import METRICS
from sdcli.stages.sweep.rows import (
    CORRELATIONS,
    MEASURES,
    SweepRow,
    merge_rows,
    read_rows,
    write_rows,
)
from sdcli.stages.sweep.summary import summarise
from sdcli.stages.sweep.tables import latex, markdown, tables_of


def rows_of(aucs, variant="raw", data="d"):
    cell = {"data": data, "backbone": "gin", "method": "gat", "variant": variant}
    return [
        SweepRow(**cell, seed=str(seed), model=f"m{seed}", auc=auc) for seed, auc in enumerate(aucs)
    ]


def last_auc(rows):
    return summarise(rows)[-1].metrics["auc"]


def test_rows_have_every_metric():
    assert (*METRICS, *CORRELATIONS) == MEASURES


@pytest.mark.parametrize("seed", range(5))
def test_statistics_match_scipy_in_any_order_and_with_a_seed_missing(seed):
    raw, tuned = np.random.default_rng(seed).random((2, 6))
    rows = rows_of(tuned, "sc")
    random.Random(seed).shuffle(rows)
    found = last_auc([*rows_of(1 - raw, data="other"), *rows_of(raw)[1:], *rows])
    assert (found.mean, found.std) == pytest.approx((tuned.mean(), tuned.std(ddof=0)))
    assert found.p == pytest.approx(ttest_rel(tuned[1:], raw[1:]).pvalue)


def test_what_is_undefined_is_left_out():
    one = last_auc(rows_of([0.5, 0.6]) + rows_of([0.7, None], "sc"))
    assert (one.mean, one.std, one.p, one.count) == (0.7, None, None, 1)
    assert last_auc(rows_of([0.1, 0.7]) + rows_of([0.1 + 0.2, 0.9], "sc")).p is None
    assert summarise(rows_of([None]))[0].metrics == {}


def test_tables_worked_by_hand():
    # The gains 0.1 and 0.3 give t = 2 with one degree of freedom.
    [table] = tables_of(summarise(rows_of([0.5, 0.6]) + rows_of([0.6, 0.9], "sc")), ["auc", "acc"])
    assert markdown(table).splitlines() == [
        "| data | backbone | method | split | variant | seeds | auc | p |",
        "|---|---|---|---|---|--:|--:|--:|",
        "| d | gin | gat | test | raw | 2 | 55.00 ± 5.00 |  |",
        "| d | gin | gat | test | sc | 2 | 75.00 ± 15.00 | 0.295 |",
    ]
    assert latex(table).splitlines()[-3:] == [
        r"d & gin & gat & test & sc & 2 & 75.00 $\pm$ 15.00 & 0.295 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_names_stay_text_in_tables():
    [table] = tables_of(summarise(rows_of([0.5], data="<b>|\\input{a_b}%\n")), ["auc"])
    assert markdown(table).splitlines()[2].startswith(r"| \<b\>\|\\input{a_b}%  | gin")
    assert r"$<$b$>$$|$\textbackslash{}input\{a\_b\}\%  & gin" in latex(table)


@pytest.mark.parametrize("name", ["=1+1", "'=x", "-x", "@x", 'a,"b"\nc', "é"])
def test_names_stay_text_in_rows(tmp_path, name):
    path, rows = tmp_path / "rows.csv", rows_of([1 / 3, None], data=name)
    write_rows(path, rows)
    assert read_rows(path) == rows
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(cells[0].startswith(tuple("=+-@")) for cells in csv.reader(file))


def test_a_later_row_wins_unless_it_only_lacks_the_diagnosis():
    [plain] = rows_of([0.5])
    diagnosed, newer = replace(plain, pearson_all=0.3), replace(plain, auc=0.6)
    assert merge_rows([diagnosed, plain]) == merge_rows([plain, diagnosed]) == [diagnosed]
    assert merge_rows([diagnosed, newer]) == [newer]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"backbone", b"layer", "no column 'backbone'"),
        (b"0.25", b"high", "line 3: auc is 'high'"),
        (b"0.25", b"nan", "line 3: auc is 'nan'"),
        (b",m1", b"", "line 3: it does not have one cell"),
        (b",m1", b",m1,more", "line 3: it does not have one cell"),
        (b"gat", b"\xff", "not a CSV file in UTF-8"),
    ],
)
def test_damaged_rows_are_refused(tmp_path, old, new, message):
    write_rows(path := tmp_path / "rows.csv", rows_of([0.5, 0.25]))
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_rows(path)
