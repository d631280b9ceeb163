# Go on from the shipped model, on your own pictures.
init: adcsp-nano
steps: 2000
learning_rate: 0.001
