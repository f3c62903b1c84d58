"""Backbones, scorers, heads and objectives, and the operations under them."""
