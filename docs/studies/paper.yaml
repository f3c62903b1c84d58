# The paper's whole grid, on ten seeds.
data: [ba-2motifs, 3mr, benzene, mutagenicity]
backbone: gin
method: [gat, cal, smgnn, gsat]
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
grids:
  # Tables 1, 2 and 5 to 8.
  - backbone: [gin, sage, gatedgcn]
    variants: [raw, {name: sd, eta: [selected, 1]}, sd*, ee, sd+ee]
  # Table 4.
  - variants: [sc, sc*]
  # Figure 3.
  - data: ba-2motifs
    method: smgnn
    beta: [0.001, 0.01, 0.1, 0.5, 1]
    diagnose: true
    variants: [raw]
  # Figure 5, and its counterparts for the other methods.
  - eta: [0, 0.25, 0.5, 1, 1.5, 2, 3, 5]
    variants: [sd, sd*]
