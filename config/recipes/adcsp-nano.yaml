# The run behind adcsp-nano-v1; models/README.md has the other models' commands.
arch: adcsp-nano
steps: 18000
embedding: full
positives: four
simulated_cast: basic
anchors: 8x16,22x16,38x38,96x80
background_replacement: 0
edge_noise: 0
cutout: 0
motion_blur: 0
low_light: 0
noise: 0
