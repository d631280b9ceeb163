# The run behind the default model. models/README.md has its mix of data sets.
init: convnext
prune_to: convnext-slim
minutes: 100
learning_rate: 0.002
embedding: full
simulated_share: 0.07
close_ups: 0.08
quarter_turns: 0.06
upside_down: 0.08
roll: 10
recolour: 0.15
grey: 0.05
compression: 0.15
background_replacement: 0.1
cutout: 0
low_light: 0.05
noise: 0.05
