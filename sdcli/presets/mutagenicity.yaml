scorer: node
methods:
  gsat: {beta: 0.5}
