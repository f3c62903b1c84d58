"""Scorers, listed in `sdcli.registry.SCORERS`.

`scorer(h, batch)` gives a logit for each node or directed edge, and `scorer.mask(a, batch)`
turns their sigmoids `a` into a score for each edge.
"""
