"""Calibrate the explanations of self-interpretable graph neural networks."""

__version__ = "0.1.0"
