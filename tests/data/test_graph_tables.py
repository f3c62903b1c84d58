import json

import numpy as np
import pytest

from sdcli.data.source import load_data, load_referenced
from sdcli.errors import SdWarning

NODES = "graph_id,node_id,kind,x,label\ng,a,C,0.5,1\nh,a,N,2,0\ng,b,O,-1,1\nh,b,C,3,0\nh,c,C,4,0\n"
EDGES = "graph_id,source,target,w,truth\nh,c,a,1.5,1\ng,a,b,2,0\nh,b,b,3,\n"


@pytest.fixture
def tables(write):
    def make(nodes=NODES, edges=EDGES, graphs=None):
        write("d/edges.csv", edges)
        if graphs:
            write("d/graphs.csv", graphs)
        return write("d/nodes.csv", nodes)

    return make


@pytest.mark.parametrize("given", ["nodes.csv", "edges.csv", "."])
def test_two_tables_become_graphs(given, tables, symbols):
    graphs = load_data(tables().parent / given, {"undirected": True}).graphs
    assert (list(graphs.names), list(graphs.node_names)) == (["g", "h"], list("ababc"))
    assert symbols(graphs) == list("CONCC")
    assert graphs.nodes.values[:, 0].tolist() == [0.5, -1, 2, 3, 4]
    assert graphs.edge_index.tolist() == [[0, 1, 2, 1, 0], [1, 0, 0, 1, 2]]
    assert graphs.edges.values[:, 0].tolist() == [2, 2, 1.5, 3, 1.5]
    assert graphs.truth.tolist() == [0, 0, 1, 0, 1]
    assert (graphs.y.tolist(), graphs.line.tolist()) == ([1, 0], [2, 3])


def test_semicolons_and_decimal_commas_give_the_same(tables):
    clean = load_data(tables()).reference
    local = (it.replace(",", ";").replace(".", ",") for it in (NODES, EDGES))
    assert load_data(tables(*local)).reference == clean


@pytest.mark.parametrize("flags", [{}, {"label_column": "class"}, {"label_column": "label"}])
def test_a_graph_table_gives_order_labels_and_split(flags, tables):
    path = tables(graphs="graph_id,class,split\nh,0,valid\ng,1,train\n")
    graphs = load_data(path, flags | {"split_by": "column"}).graphs
    assert (list(graphs.names), graphs.y.tolist()) == (["h", "g"], [0, 1])
    assert graphs.part.tolist() == [1, 0]
    assert graphs.nodes.layout.vocabulary == ("C", "N", "O"), "the label must not be a feature"


def test_features_can_be_chosen(tables):
    graphs = load_data(tables(), {"node_columns": "x", "edge_columns": "none"}).graphs
    assert (graphs.nodes.layout.width, graphs.edges.layout.width) == (1, 0)


def test_edges_need_no_graph_id_where_node_ids_are_unique(tables):
    graphs = load_data(tables("graph,id\n0,7\n1,8\n1,9\n", "src,dst\n9.0,8\n")).graphs
    assert (graphs.edge_ptr.tolist(), graphs.edge_index.tolist()) == ([0, 0, 1], [[1], [0]])


def test_graphs_need_no_edge(tables):
    assert load_data(tables(edges="graph_id,source,target\n")).graphs.edge_ptr.tolist() == [0] * 3


@pytest.mark.parametrize(
    "nodes, edges, cause",
    [
        (NODES, EDGES + "g,a,c,1,0\n", "edges.csv, line 5: the edge from 'a' to 'c' points"),
        (NODES, EDGES + "z,a,b,1,0\n", "edges.csv, line 5: there is no graph 'z'"),
        (NODES, "source,target\na,b\n", "Node ids repeat"),
        (NODES, "a,b\n1,2\n", "source and target"),
        (NODES + "g,a,C,1,1\n", EDGES, "nodes.csv, line 7: node 'a' is listed twice"),
        (NODES.replace("-1", "NaN"), EDGES, "nodes.csv, line 4: 'x' is 'NaN'"),
        (NODES.replace("-1", "1e99"), EDGES, "not a finite number"),
        (NODES.replace("-1", '"1,234"'), EDGES, "decimals or thousands"),
        (NODES.replace("-1,1", "-1,0"), EDGES, "node-level"),
    ],
)
def test_faults_are_named(nodes, edges, cause, tables, refusal):
    assert cause in refusal(tables(nodes, edges))


def test_a_bad_edge_can_cost_just_its_graph(tables):
    with pytest.warns(SdWarning, match="line 5"):
        graphs = load_data(tables(edges=EDGES + "g,a,c,1,0\n"), {"skip_invalid": True}).graphs
    assert (graphs.graph_id.tolist(), list(graphs.names)) == ([1], ["h"])


def test_a_named_edge_table_moves_with_its_folder(write, tmp_path, monkeypatch):
    from msgspec.structs import replace

    first = load_data(write("a/v.csv", NODES), {"edge_table": str(write("a/e/e.csv", EDGES))})
    assert first.flags == {"edge_table": "e/e.csv"}
    (tmp_path / "a").rename(tmp_path / "b")
    write("e/e.csv", "not this one")
    monkeypatch.chdir(tmp_path)
    again = load_referenced(replace(first.reference, path=str(tmp_path / "b" / "v.csv")))
    assert again.reference.graphs_hash == first.reference.graphs_hash
    assert again.flags == first.flags


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("form", ["list", "object", "lines"])
def test_node_link_json_agrees_with_networkx(form, directed, write):
    nx = pytest.importorskip("networkx")
    rng, originals = np.random.default_rng(0), []
    for seed in range(4):
        graph = nx.gnp_random_graph(6, 0.15 * seed, seed, directed)
        graph.graph.update(label=seed % 2, name=f"g{seed}")
        nx.set_node_attributes(graph, {n: rng.random(11).tolist() for n in graph}, "x")
        nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, "weight")
        originals.append(nx.relabel_nodes(graph, {n: ("n", 9 - n) for n in graph}))
    items = [nx.node_link_data(it, edges="edges" if directed else "links") for it in originals]
    text = json.dumps(items if form == "list" else {"graphs": items})
    graphs = load_data(
        write("g.json", "\n".join(map(json.dumps, items)) if form == "lines" else text)
    ).graphs
    assert (graphs.y.tolist(), list(graphs.names)) == ([0, 1, 0, 1], ["g0", "g1", "g2", "g3"])
    for position, original in enumerate(originals):
        one, adjacency = graphs.take(np.array([position])), np.zeros((6, 6))
        np.add.at(adjacency, tuple(one.edge_index), one.edges.values[:, 0])
        assert np.allclose(adjacency, nx.to_numpy_array(original))
        assert np.allclose(one.nodes.values, [x for _, x in original.nodes(data="x")])


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"nodes": [0, 1], "edges": [[0, 1], [1, 2]]}', "graph 0, edge 1: the edge from '1' to"),
        ('{"nodes": [0], "edges": []}\n\n{"nodes": [], "edges": []}', "line 3: the graph has no"),
        ('[{"nodes": [0], "edges": []}, 5]', "graph 1: a graph must be an object"),
        ('{"nodes": [{"x": NaN}], "edges": []}', "not a finite number"),
        ('{"nodes": [{"y": 0}, {"y": 1}], "edges": []}', "node-level"),
        ('{"nodes": [0], "edges": [], "y": [0, 1]}', "several tasks"),
        ('{"nodes":\n[0,]}', "line 2: not valid JSON"),
        ("[]", "no graph in it"),
        pytest.param("[" * 100_000, "64 levels of nesting", id="deep"),
    ],
)
def test_faults_in_json_are_named(text, cause, write, refusal):
    assert cause in refusal(write("g.json", text))
