# The recipe for models that are not ours, with a GPU's crops and length. It has not been tuned.
extends: outside
stages:
  - {steps: 20000, crop: 512, batch_size: 8, scale: [0.5, 2.0]}
working_size: 1024
learning_rate: 6.0e-4
