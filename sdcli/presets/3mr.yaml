scorer: node
methods:
  gsat: {beta: 1.0}
