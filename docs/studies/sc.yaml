# The 3MR columns of the paper's Table 4, on two seeds.
# sc* applies to cal and gat. For gat it is smgnn's sc, which needs no further training.
data: 3mr
backbone: gin
method: [gat, cal, smgnn, gsat]
seed: [0, 1]
variants: [raw, sc, sc*]
