from dataclasses import replace

import numpy as np
import pytest
import torch

from sdcli import SdError, SdWarning
from sdcli.core import passes
from sdcli.core.batches import Resident, make_batch, reverse_edges, shuffled_rows
from sdcli.core.device import computing_on
from sdcli.core.passes import Runner
from sdcli.core.rules.sd import SelfDenoising
from sdcli.core.scheduling import within_memory
from sdcli.graphs import owners, pointers
from sdcli.models.model import Model
from sdcli.registry import BACKBONES
from sdcli.settings import Architecture
from tests.samples import graphs_of, mixed_graphs, random_shapes

CPU = torch.device("cpu")
GRAPHS = mixed_graphs(30, edge_width=2)


def denoised(graphs, backbone="gin", scorer="edge", device=CPU):
    torch.manual_seed(0)
    model = Model(Architecture(backbone=backbone, scorer=scorer), GRAPHS.schema).to(device).eval()
    return SelfDenoising(Runner(model, device), {}).denoise(graphs, 1.0)


@pytest.mark.parametrize("scorer", ["node", "edge"])
@pytest.mark.parametrize("backbone", BACKBONES.entries)
class TestInvariance:
    def test_a_graph_does_not_depend_on_its_batch_or_the_threads(
        self, backbone, scorer, monkeypatch
    ):
        together = denoised(GRAPHS, backbone, scorer)
        monkeypatch.setitem(passes.BUDGETS, "cpu", 1)
        with computing_on("cpu", 2):
            alone = denoised(GRAPHS, backbone, scorer)
            assert torch.get_num_threads() == 2
        for key, values in together.items():
            np.testing.assert_allclose(alone[key], values, atol=1e-5)

    def test_renumbering_and_reordering_only_reorder_the_scores(self, backbone, scorer):
        rng = np.random.default_rng(1)
        nodes, edges = (
            np.argsort(owners(ptr) + rng.random(ptr[-1]))
            for ptr in (GRAPHS.node_ptr, GRAPHS.edge_ptr)
        )
        ends = (
            np.argsort(nodes)[GRAPHS.global_edge_index()] - GRAPHS.node_ptr[owners(GRAPHS.edge_ptr)]
        )
        shuffled = replace(
            GRAPHS,
            nodes=GRAPHS.nodes.take(nodes),
            edges=GRAPHS.edges.take(edges),
            edge_index=ends[:, edges].astype(np.int32),
        )
        before, after = denoised(GRAPHS, backbone, scorer), denoised(shuffled, backbone, scorer)
        np.testing.assert_allclose(after["score"], before["score"][edges], atol=1e-4)
        np.testing.assert_allclose(after["logits"], before["logits"], atol=1e-4)

    def test_both_directions_get_the_same_score(self, backbone, scorer):
        graphs = graphs_of(random_shapes(8), edge_width=2)
        scores = denoised(graphs, backbone, scorer)["score"]
        by_edge = dict(zip(map(tuple, graphs.global_edge_index().T), scores, strict=True))
        assert all(by_edge[b, a] == score for (a, b), score in by_edge.items())

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
    def test_a_gpu_agrees_with_the_cpu(self, backbone, scorer):
        on_gpu = denoised(GRAPHS, backbone, scorer, torch.device("cuda"))
        for key, values in denoised(GRAPHS, backbone, scorer).items():
            np.testing.assert_allclose(on_gpu[key], values, atol=1e-3)


def test_only_a_wholly_undirected_graph_pairs_its_edges():
    graphs = graphs_of([(3, [(0, 1), (1, 1), (1, 0), (0, 1)]), (3, [(0, 1), (1, 0), (1, 2)])])
    assert reverse_edges(graphs.global_edge_index(), graphs.edge_ptr).tolist() == [
        2,
        1,
        0,
        2,
        4,
        5,
        6,
    ]


def test_cut_batches_are_the_graphs_themselves():
    torch.manual_seed(3)
    order, spans = shuffled_rows(len(GRAPHS), 8)
    torch.manual_seed(3)
    for rows, cut in zip(
        spans, Resident(GRAPHS, make_batch(GRAPHS, CPU, True)).shuffled(8), strict=True
    ):
        torch.testing.assert_close(
            vars(cut), vars(make_batch(GRAPHS.take(order[rows].numpy()), CPU, True))
        )


@pytest.mark.parametrize(
    ("count", "size", "sizes"), [(9, 4, [4, 5]), (10, 4, [4, 4, 2]), (1, 4, [1]), (2, 1, [1, 1])]
)
def test_a_last_lone_graph_joins_the_batch_before(count, size, sizes):
    assert [rows.stop - rows.start for rows in shuffled_rows(count, size)[1]] == sizes


def test_a_huge_graph_gets_a_batch_of_its_own():
    star = (40_000, [(0, node) for node in range(1, 40_000)])
    graphs = graphs_of([(2, [(0, 1)]), (2, []), star, (1, [])], width=1)
    runner = Runner(Model(Architecture(), graphs.schema), CPU)
    assert [batch.graph_count for batch in runner.batches(graphs)] == [2, 1, 1]


def test_running_out_of_memory_halves_the_budget_and_goes_on():
    def run_batch(span):
        if load[span.stop] - load[span.start] > 25:
            raise torch.OutOfMemoryError
        done.extend(range(span.start, span.stop))
        return span.stop - span.start

    load, done = pointers(np.full(11, 10)), []
    with pytest.warns(SdWarning, match="half the size"):
        assert list(within_memory(run_batch, load, 80)) == [2, 2, 2, 2, 2, 1]
    assert done == list(range(11))
    load = pointers(np.array([10, 99]))
    with pytest.raises(SdError, match="even alone"):
        list(within_memory(run_batch, load, 80))
