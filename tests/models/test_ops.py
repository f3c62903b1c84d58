"""Each kernel against its plain definition, in values and gradients."""

import copy

import pytest
import torch

from sdcli.core.batches import make_batch
from sdcli.models.ops import compiler, native, plain
from tests.samples import graphs_of, mixed_graphs

BATCH = make_batch(mixed_graphs(40), torch.device("cpu"), True)
NO_EDGES = make_batch(graphs_of([(1, []), (3, [])]), torch.device("cpu"), True)


@pytest.fixture(autouse=True, params=[1, 3], ids=["1 thread", "3 threads"])
def threads(request):
    if compiler.kernels() is None:
        pytest.skip("the C kernels cannot be built here")
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


def leaf(*shape):
    return torch.randn(*shape).requires_grad_()


def assert_same(fast, slow, inputs, slow_inputs=None):
    torch.testing.assert_close(fast, slow, atol=1e-4, rtol=1e-4)
    upstream = torch.randn_like(slow)
    found = torch.autograd.grad(fast, [it for it in inputs if it is not None], upstream)
    wanted = torch.autograd.grad(
        slow, [it for it in slow_inputs or inputs if it is not None], upstream
    )
    torch.testing.assert_close(found, wanted, atol=5e-4, rtol=1e-3)


def dropped_like(fast, undropped, rate):
    """The plain result under the kernel's own random mask."""
    return undropped * (fast > 0) / (1 - rate) if rate else undropped


@pytest.mark.parametrize("rows", [0, 1, 5, 96, 803])
@pytest.mark.parametrize(("inputs", "outputs"), [(64, 64), (16, 128), (3, 7), (64, 1), (70, 33)])
def test_linear(rows, inputs, outputs):
    x, weight, bias = leaf(rows, inputs), leaf(outputs, inputs), leaf(outputs)
    for it in (bias, None):
        assert_same(native.linear(x, weight, it), plain.linear(x, weight, it), [x, weight, it])
    for rate in (0, 0.3):
        fast = native.linear_relu(x, weight, bias, rate)
        slow = dropped_like(fast, plain.linear_relu(x, weight, bias, 0), rate)
        assert_same(fast, slow, [x, weight, bias])


@pytest.mark.parametrize(("inputs", "outputs"), [(16, 64), (64, 128), (136, 64), (70, 64)])
def test_skipping_zeros_changes_no_bit(inputs, outputs):
    x = (torch.randn(803, inputs) - 0.7).relu().requires_grad_()
    weight, bias = leaf(outputs, inputs), leaf(outputs)
    fast = native.linear_relu(x, weight, bias, 0.3)
    slow = dropped_like(fast, plain.linear_relu(x, weight, bias, 0), 0.3)
    assert_same(fast, slow, [x, weight, bias])
    among_dense_rows = torch.cat([x[:1], torch.randn(50, inputs)])
    assert torch.equal(*(native.linear(it, weight, bias)[0] for it in (x, among_dense_rows)))


def test_linear_takes_strided_and_frozen_tensors():
    x, weight = leaf(20, 50), torch.randn(20, 9)
    assert_same(native.linear(x.T, weight.T, None), plain.linear(x.T, weight.T, None), [x])


def test_a_row_does_not_depend_on_its_neighbours():
    x, weight, bias = torch.randn(200, 64), torch.randn(64, 64), torch.randn(64)
    assert torch.equal(
        native.linear(x, weight, bias)[101:104], native.linear(x[101:104], weight, bias)
    )


@pytest.mark.parametrize("rate", [0, 0.3])
@pytest.mark.parametrize(("rows", "width"), [(3, 64), (833, 64), (70, 5)])
def test_batch_norm(rows, width, rate):
    ours = torch.nn.BatchNorm1d(width)
    torch.nn.init.normal_(ours.weight), torch.nn.init.normal_(ours.bias)
    theirs, x = copy.deepcopy(ours), leaf(rows, width)
    fast = native.batch_norm_relu(x + 20, ours, rate)
    slow = dropped_like(fast, plain.batch_norm_relu(x + 20, theirs, 0), rate)
    assert_same(fast, slow, [x, *ours.parameters()], [x, *theirs.parameters()])
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("batch", [BATCH, NO_EDGES], ids=["mixed", "no edges"])
@pytest.mark.parametrize("width", [64, 11])
class TestOverGraphs:
    @pytest.mark.parametrize("rate", [0, 0.5])
    def test_graph_norm(self, batch, width, rate):
        for on_edges in (False, True):
            x = leaf(batch.edge_count if on_edges else batch.node_count, width)
            fast = native.graph_norm_relu(x, batch, on_edges, rate)
            slow = dropped_like(fast, plain.graph_norm_relu(x, batch, on_edges, 0), rate)
            assert_same(fast, slow, [x])
        halves = leaf(batch.node_count, 2 * width)
        fast = native.pair_norm_relu(halves, batch, rate)
        assert_same(
            fast, dropped_like(fast, plain.pair_norm_relu(halves, batch, 0), rate), [halves]
        )

    @pytest.mark.parametrize("weighted", [False, True])
    @pytest.mark.parametrize("edge_features", [False, True])
    def test_messages(self, batch, width, weighted, edge_features):
        w = leaf(batch.edge_count) if weighted else None
        h, edge = leaf(batch.node_count, width), leaf(batch.edge_count, width)
        for with_self in (False, True):
            given = (h, batch, w, edge if edge_features else None, with_self)
            assert_same(native.aggregate(*given), plain.aggregate(*given), [h, w, given[3]])
        terms, edge = leaf(batch.node_count, 4 * width), leaf(batch.edge_count, 2 * width)
        given = (terms, batch, w, edge if edge_features else None)
        assert_same(
            native.gated_aggregate(*given), plain.gated_aggregate(*given), [terms, w, given[3]]
        )

    def test_pool(self, batch, width):
        h = leaf(batch.node_count, width)
        for order in (None, torch.randperm(batch.node_count)):
            assert_same(native.pool(h, batch, order), plain.pool(h, batch, order), [h])


def test_the_gate_is_a_sigmoid_over_the_whole_range():
    batch = make_batch(graphs_of([(2, [(0, 1)])]), torch.device("cpu"), False)
    z = torch.cat([torch.linspace(-30, 30, 4001), torch.tensor([-1e30, -200, 200, 1e30])])
    terms = torch.cat([0 * z, 0 * z, z, torch.ones_like(z)]).expand(2, -1)
    found = native.gated_aggregate(terms, batch, None, None)[1]
    torch.testing.assert_close(found.double(), z.double().sigmoid(), atol=2e-7, rtol=0)


@pytest.mark.parametrize("rate", [0.3, 0.5])
def test_dropout_is_fair_independent_and_follows_the_seed(rate):
    def kept():
        return (native.linear_relu(torch.ones(4000, 1), torch.ones(64, 1), None, rate) > 0).float()

    first, second = kept(), kept()
    torch.manual_seed(0)
    assert torch.equal(first, kept())
    assert first.mean() == pytest.approx(1 - rate, abs=0.004)
    correlations = torch.corrcoef(torch.cat([first[1:], first[:-1], second[1:]], dim=1).T)
    assert (correlations - torch.eye(192)).abs().max() < 0.08  # Five standard errors.


def test_nan_is_not_swallowed():
    x = torch.full((3, 4), torch.nan)
    assert native.linear_relu(x, torch.ones(2, 4), None, 0).isnan().all()


def test_weights_of_the_wrong_length_never_reach_a_kernel():
    with pytest.raises(ValueError, match="weights"):
        native.aggregate(torch.ones(BATCH.node_count, 4), BATCH, torch.ones(3), None, True)
