# Our rules on what was held back: the test splits of seeds 2 to 4, and the other two backbones.
data: [ba-2motifs, 3mr, benzene, mutagenicity]
method: [gat, cal, smgnn, gsat]
eta: 1
variants:
  - {name: sd, rule: [sd, second, mean, best]}
  - {name: sd*, rule: best}
grids:
  - {backbone: gin, seed: [2, 3, 4]}
  - {backbone: [sage, gatedgcn], seed: 0}
