"""The pages on data say what the program does."""

import csv
import re
import shlex
from pathlib import Path

import pytest

from sdcli.data.flags import ReadFlags, option
from sdcli.data.source import load_data

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def rows(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_walk_from_a_csv_to_a_report(sd):
    pytest.importorskip("rdkit")
    pytest.importorskip("matplotlib")
    labelled, new = blocks("own-data.md", "csv")
    groups = {"C1CO1": "active", "C(=O)OC": "inactive"}
    chains = [start + "C" * n for start in ("N", "O", "c1ccccc1", "CC(C)") for n in range(5)]
    more = [f"x,{chain}{group},{label}\n" for chain in chains for group, label in groups.items()]
    Path("molecules.csv").write_text(labelled + "".join(more))
    Path("new.csv").write_text(new)
    for line in blocks("own-data.md", "sh")[0].splitlines():
        sd(*shlex.split(line)[1:])
    predictions = rows("predictions.csv")
    assert [(it["id"], it["prediction"]) for it in predictions] == [
        ("new-1", "active"),
        ("new-2", "inactive"),
    ]
    assert all(it["fragment"] for it in predictions)
    assert [it["id"] for it in rows("bonds.csv")] == ["new-1"] * 5 + ["new-2"] * 5
    assert "new-1" in Path("report.html").read_text("utf-8")


def test_the_examples_of_tables_and_json_are_read(write):
    nodes, edges = blocks("data.md", "csv")
    write("edges.csv", edges)
    for path in (write("nodes.csv", nodes), write("g.json", blocks("data.md", "json")[0])):
        graphs = load_data(path).graphs
        assert (list(graphs.names), graphs.class_names) == (["g1"], ("1",))
        assert (graphs.edge_index.tolist(), graphs.truth.tolist()) == ([[0, 1], [1, 0]], [1, 1])


def test_every_reading_flag_is_documented():
    page = (DOCS / "data.md").read_text("utf-8")
    assert [key for key in ReadFlags.__annotations__ if f"`{option(key)}" not in page] == []
