# The default on a GPU: the default recipe with a larger network, crop and batch. It has not been tuned on a GPU.
extends: default
model: {backbone: vit_base_patch14_reg4_dinov2.lvd142m, width: 128, frozen_blocks: 0, layer_decay: 0.8}
stages:
  - {steps: 20000, crop: 512, batch_size: 8, scale: [0.5, 2.0]}
working_size: 768
learning_rate: 1.0e-3
pretrained_factor: 0.05
