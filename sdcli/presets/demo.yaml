scorer: edge
methods:
  gsat: {beta: 0.05}
backbones:
  # All nodes have the same features, so a mean over neighbours is the same everywhere.
  sage: {aggregation: sum}
