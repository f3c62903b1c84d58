"""`make bench`: sd against plain PyG, in turn and at equal threads. Prints Markdown tables."""

import argparse
import platform
import tempfile
import warnings
from pathlib import Path

import torch

from sdcli.errors import SdWarning
from tests.benchmarks import inference, startup, training

PARTS = {
    "training": training.epochs,
    "select-eta": training.eta_grid,
    "denoise": inference.against_pyg,
    "overhead": inference.over_explain,
    "rules": inference.rules,
    "scale": inference.scaling,
    "startup": startup.commands,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    warnings.simplefilter("ignore", SdWarning)
    on_gpu = options.device.startswith("cuda")
    hardware = torch.cuda.get_device_name(options.device) if on_gpu else platform.machine()
    print(f"{hardware}, torch {torch.__version__}, median of {options.repeats}")
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        for name in options.parts or PARTS:
            print(f"\n## {name}\n")
            for place, row in enumerate(PARTS[name](options)):
                if place == 0:
                    print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
                print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


main()
