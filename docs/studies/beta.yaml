# Figures 3 and 5 of the paper, on two seeds: correlations along β, and test metrics along η.
data: ba-2motifs
backbone: gin
method: smgnn
beta: [0.001, 0.01, 0.1, 0.5, 1]
seed: [0, 1]
diagnose: true
eta: [0, 0.25, 0.5, 1, 1.5, 2, 3, 5, selected]
variants: [raw, sd, sd*]
