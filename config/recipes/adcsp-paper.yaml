# The ADCSP paper's recipe, for a GPU: 300 epochs of Adam at 608 px, in batches of 16, with the
# triplet losses alone. The paper starts from COCO weights; this starts from scratch.
arch: adcspdarknet53
epochs: 300
pairs: 8
crop: 608
long_side: 1216
learning_rate: 0.001
weight_decay: 0
schedule: stepped
embedding: triplet
simulated_share: 0
background_replacement: 0.3
edge_noise: 0.3
positives: four
