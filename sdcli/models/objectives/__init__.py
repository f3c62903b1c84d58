"""Training methods, listed in `sdcli.registry.METHODS`. Each is a loss and a schedule."""
