"""`denoise` on many molecules: Benzene's 12,000, packed ten or a hundred times over."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch_geometric.loader import DataLoader

from sdcli.core.device import computing_on
from sdcli.data.source import load_data
from sdcli.files.pack import load_pack, save_pack
from sdcli.stages.model_source import open_model
from sdcli.stages.rule_choice import build_rule
from tests.benchmarks.timing import in_turn, peak_bytes, process, sd_command, seconds
from tests.oracle import Oracle, as_pyg

SHIPPED = Path(__file__).parents[2] / "checkpoints"
CHECKPOINT = SHIPPED / "gsat-gin-benzene-seed0.safetensors"


def against_pyg(options):
    graphs = load_pack(_pack(options, 10))
    listed = as_pyg(graphs, with_reverse=False)
    for threads in options.threads:
        with computing_on(options.device, threads) as device:
            loop = partial(_plain_loop, Oracle(graphs.nodes.layout.width).to(device).eval(), device)
            # The baseline gets the batch size that suits it best.
            trial = {size: seconds(partial(loop, listed[:4096], size)) for size in (128, 512, 2048)}
            baseline = partial(loop, listed, min(trial, key=trial.get))
            ours = process(_command(options, "denoise", 10, threads))
            theirs, mine = in_turn(options.repeats, baseline, ours)
        yield {
            "Threads": threads,
            "Plain PyG, loop alone": f"{theirs:.1f} s",
            "sd, whole process": f"{mine:.1f} s",
            "Ratio": f"{theirs / mine:.1f}×",
        }


def over_explain(options):
    threads, graphs = options.threads[-1], load_data("benzene").graphs
    source = open_model(CHECKPOINT)
    with computing_on(options.device, threads) as device:
        runner = source.runner(graphs, device)
        passes = (
            partial(runner.explain, graphs),
            partial(build_rule("sd", source, runner).denoise, graphs, 1.0),
        )
        works = {
            "The passes alone, 12,000 molecules": passes,
            "Whole process, 120,000 molecules": [
                process(_command(options, stage, 10, threads)) for stage in ("explain", "denoise")
            ],
            "Whole process, 1,200 molecules (the test split)": [
                process(_command(options, stage, None, threads)) for stage in ("explain", "denoise")
            ],
        }
        for name, pair in works.items():
            explain, denoise = in_turn(options.repeats, *pair)
            yield {
                "Work": name,
                "explain": f"{explain:.2f} s",
                "denoise": f"{denoise:.2f} s",
                "Extra": f"{denoise / explain - 1:+.0%}",
            }


def rules(options):
    """Each rule's passes and prediction, in multiples of Equation 16's."""
    names = ("sd", "mean", "population")
    for data in ("benzene", "ba-2motifs"):
        source = open_model(SHIPPED / f"gsat-gin-{data}-seed0.safetensors")
        graphs = load_data(data).graphs.take(slice(0, 2400))
        with computing_on(options.device, options.threads[0]) as device:
            built = [build_rule(name, source, source.runner(graphs, device)) for name in names]
            works = [partial(rule.denoise, graphs, 1.0) for rule in built]
            times = in_turn(2 * options.repeats + 1, *works)
        ratios = {name: f"{took / times[0]:.1f}×" for name, took in zip(names, times, strict=True)}
        yield {"Data": data, **ratios}


def scaling(options):
    for copies in (10, 100):
        command, peaks = _command(options, "denoise", copies, options.threads[-1]), []
        took = seconds(lambda command=command, peaks=peaks: peaks.append(peak_bytes(command)))
        yield {
            "Molecules": f"{12_000 * copies:,}",
            "Whole process": f"{took:.1f} s",
            "Peak memory": f"{peaks[0] / 1e9:.2f} GB",
            "Output": f"{(options.folder / 'out.safetensors').stat().st_size / 1e9:.2f} GB",
        }


@torch.no_grad()
def _plain_loop(oracle, device, listed, batch_size):
    results = []
    for data in DataLoader(listed, batch_size):
        data = data.to(device)
        first = oracle.explain(data)
        second = oracle.explain(data, first)
        score = ((1 - (first - second).abs()) * first).clamp(min=0)
        results.append([it.cpu() for it in (first, second, score, oracle.predict(data, score))])
    return results


def _command(options, stage, copies, threads):
    data = () if copies is None else ("--data", _pack(options, copies))
    where = ("--device", options.device, "--threads", threads)
    out = options.folder / "out.safetensors"
    return sd_command(stage, "--ckpt", CHECKPOINT, *data, *where, "--out", out)


def _pack(options, copies):
    path = options.folder / f"benzene-{copies}.safetensors"
    if not path.exists():
        once = load_data("benzene").graphs
        count = copies * len(once)
        many = once.take(np.tile(np.arange(len(once)), copies))
        save_pack(path, replace(many, graph_id=np.arange(count), row_count=count))
    return path
