"""A GSAT epoch with validation, and the η grid in such epochs."""

import itertools
from functools import partial
from unittest import mock

import torch
from torch.utils.flop_counter import FlopCounterMode
from torch_geometric.loader import DataLoader

from sdcli.core.adam import Adam
from sdcli.core.device import computing_on
from sdcli.core.loop import run_epoch, validate
from sdcli.core.training import ModelTask
from sdcli.data.source import load_data
from sdcli.data.splits import split_ids
from sdcli.models import ops
from sdcli.models.model import Model
from sdcli.models.objectives.gsat import Gsat
from sdcli.stages.adapt import select_eta
from sdcli.stages.train import settings_for, train
from tests.benchmarks.timing import in_turn, seconds
from tests.oracle import Oracle, as_pyg

DATASETS = ("3mr", "benzene", "ba-2motifs")


def epochs(options):
    for name, threads in itertools.product(DATASETS, options.threads):
        with computing_on(options.device, threads) as device:
            baseline, ours = _epoch_of_each(name, device)
            floor = _operations(ours) / _best_rate(device)
            baseline(), ours()
            theirs, mine = in_turn(options.repeats, baseline, ours)
        yield {
            "Data": name,
            "Threads": threads,
            "Plain PyG": f"{theirs:.2f} s",
            "sd": f"{mine:.3f} s",
            "Ratio": f"{theirs / mine:.1f}×",
            "Matrix products alone": f"{floor / mine:.0%}",
        }


def eta_grid(options):
    common = {"device": options.device, "threads": options.threads[0], "out_dir": options.folder}
    for name in DATASETS:
        ckpt = train(name, epochs=1, **common).path
        with computing_on(options.device, common["threads"]) as device:
            baseline, _ = _epoch_of_each(name, device)
            epoch, grid = in_turn(options.repeats, baseline, partial(select_eta, ckpt, **common))
        yield {
            "Data": name,
            "Threads": common["threads"],
            "Eight values of η": f"{grid:.2f} s",
            "In plain PyG epochs": f"{grid / epoch:.1f}",
        }


def _epoch_of_each(name, device):
    dataset = load_data(name)
    architecture, training = settings_for(dataset, None, {})
    learn, valid = (
        dataset.graphs.with_ids(split_ids(dataset.graphs)[it]) for it in ("train", "valid")
    )

    model = Model(architecture, learn.schema).to(device)
    task, optimiser = ModelTask(model, Gsat(training), learn, valid), Adam(model, 1e-3)
    counter = itertools.count()

    def ours():
        run_epoch(task, optimiser, 0, next(counter))
        validate(task, 0)

    oracle = Oracle(learn.nodes.layout.width, scorer=architecture.scorer).to(device)
    adam = torch.optim.Adam(oracle.parameters(), 1e-3)
    loader = DataLoader(as_pyg(learn, oracle.on_edges), training.batch_size, shuffle=True)
    valid_loader = DataLoader(as_pyg(valid, oracle.on_edges), training.batch_size)

    def baseline():
        oracle.train()
        for data in loader:
            adam.zero_grad()
            oracle.gsat_loss(data.to(device), training.beta, 0.9)[0].backward()
            adam.step()
        oracle.eval()
        correct = 0
        with torch.no_grad():
            for data in valid_loader:
                logits = oracle.gsat_loss(data.to(device), training.beta, 0.9)[1]
                correct += ((logits.view(-1) > 0) == data.y).sum()
        return int(correct)

    return baseline, ours


def _operations(work):
    """The floating-point operations of the matrix products, counted on the plain path."""
    with mock.patch.object(ops, "kernels", lambda: None), FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def _best_rate(device):
    """Operations a second on a warm product of a typical size, by our kernel or torch's."""
    x, weight = torch.randn(2600, 128, device=device), torch.randn(64, 128, device=device)
    fastest = min(
        seconds(lambda linear=linear: [len(linear(x, weight, None)) for _ in range(20)])
        for linear in (ops.linear, ops.plain.linear) * 10
    )
    return 20 * 2 * x.numel() * len(weight) / fastest
