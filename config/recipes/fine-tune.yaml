# Go on from the shipped model, on your own pictures.
init: adcsp-nano
embedding: full  # as that model was trained
steps: 2000
learning_rate: 0.001
