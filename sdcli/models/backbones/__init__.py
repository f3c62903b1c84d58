"""Message-passing layers, listed in `sdcli.registry.BACKBONES`.

A layer is built as `Layer(architecture, edge_features)`. `layer(nodes, batch, w, dropout)`
returns N × hidden, after the ReLU and dropout that follow every layer.
"""
