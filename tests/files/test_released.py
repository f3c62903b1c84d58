"""Files that a release wrote open, whole, in every later one. Never rewrite them."""

from pathlib import Path

import numpy as np
import pytest

import sdcli

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: f"format {folder.name}")
def test_they_still_give_the_same_masks(folder, tmp_path):
    graphs = sdcli.load_pack(folder / "data.safetensors")
    assert (len(graphs), graphs.names[1], graphs.class_names) == (20, "m1", ("inactive", "active"))
    released = sdcli.load_masks(folder / "masks.safetensors")
    again = sdcli.denoise(folder / "checkpoint.safetensors", split="all", out_dir=tmp_path).path
    for name in ("score", "first", "second", "logits", "truth", "y", "trained"):
        found = getattr(sdcli.load_masks(again), name)
        np.testing.assert_allclose(found, getattr(released, name), atol=1e-4)
    # The hashes that tie the three together still hold, or this would be refused.
    assert sdcli.evaluate(released.path, ckpt=folder / "checkpoint.safetensors").mean["esc"] > 0
