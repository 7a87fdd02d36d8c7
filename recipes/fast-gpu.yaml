# The recipe 'fast' for a GPU, with a larger network, crop and batch. It has not been tuned on a GPU.
extends: fast
model: {backbone: convnext_tiny.fb_in22k_ft_in1k, levels: 3, width: 128}
stages:
  - {steps: 20000, crop: 512, batch_size: 8, scale: [0.5, 2.0]}
working_size: 768
learning_rate: 2.0e-3
pretrained_factor: 0.05
