"""Calibration rules, listed in `sdcli.registry.RULES`."""
