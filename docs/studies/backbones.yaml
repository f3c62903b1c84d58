# Tables 5 and 7 of the paper, on one seed.
data: [ba-2motifs, 3mr, benzene, mutagenicity]
backbone: [sage, gatedgcn]
method: [gat, cal, smgnn, gsat]
seed: 0
variants: [raw, sd, sd*]
