# As mmpw-paper-aitod, for VisDrone: 150 epochs at 1000 px.
arch: mmpw-net
epochs: 150
pairs: 4
crop: 768
long_side: 1000
learning_rate: 0.001
simulated_share: 0
background_replacement: 0
edge_noise: 0
positives: four
