# Tables 1 and 2 of the paper, on five seeds.
data: [ba-2motifs, 3mr, benzene, mutagenicity]
backbone: gin
method: [gat, cal, smgnn, gsat]
seed: [0, 1, 2, 3, 4]
variants:
  - raw
  - {name: sd, eta: [selected, 1]}
  - sd*
  - ee
  - sd+ee
