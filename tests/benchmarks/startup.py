"""Whole processes on small files, against importing torch."""

import sys

from sdcli.places import demo_checkpoint
from sdcli.stages.denoise import denoise
from tests.benchmarks.timing import in_turn, process, sd_command


def commands(options):
    ckpt, where = demo_checkpoint(), ("--out-dir", options.folder)
    masks = [denoise(ckpt, eta=eta, out_dir=options.folder).path for eta in (1, 2)]
    lines = {
        'python -c "import torch"': [sys.executable, "-c", "import torch"],
        "sd denoise": sd_command("denoise", "--ckpt", ckpt, "--device", options.device, *where),
        "sd --help": sd_command("--help"),
        "sd inspect": sd_command("inspect", ckpt),
        "sd ensemble": sd_command("ensemble", *masks, *where),
        "sd export": sd_command("export", masks[0], *where),
    }
    times = in_turn(2 * options.repeats + 1, *map(process, lines.values()))
    for name, took in zip(lines, times, strict=True):
        yield {"Command": f"`{name}`", "Time": f"{took:.2f} s", "Ratio": f"{took / times[0]:.2f}×"}
