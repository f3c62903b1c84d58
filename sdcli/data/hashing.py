"""Integer hashing that gives the same numbers on every machine and library version."""

import numpy as np

from sdcli.graphs import Array


def scramble(values: Array) -> Array:
    """SplitMix64's output function, on uint64."""
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))
