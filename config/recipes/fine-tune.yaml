# Go on from the default model, on your own pictures.
init: convnext-slim
minutes: 15
learning_rate: 0.0007
embedding: full
background_replacement: 0
cutout: 0
