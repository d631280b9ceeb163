# MMPW-Net's recipe for AI-TOD, for a GPU: 150 epochs at 800 px. The paper gives no optimiser or
# batch size, so those are ours. It starts from YOLOv5s weights; this starts from scratch.
arch: mmpw-net
epochs: 150
pairs: 4
crop: 800
long_side: 800
learning_rate: 0.001
simulated_share: 0
background_replacement: 0
edge_noise: 0
upside_down: 0.5
positives: four
