# Where our rules were developed: the validation splits of seeds 0 and 1.
data: [ba-2motifs, 3mr, benzene, mutagenicity]
backbone: gin
method: [gat, cal, smgnn, gsat]
seed: [0, 1]
split: valid
variants:
  - raw
  - {name: sd, eta: 1, rule: [sd, second, mean, best]}
  - sd*
  - {name: sd*, eta: 1, rule: best}
