# The most accuracy per minute that we found on a CPU, chosen on the val splits of KITTI and CamVid.
model:
  name: swiftnet_pyramid
  backbone: vit_small_patch14_reg4_dinov2.lvd142m
  levels: 2
  width: 64
  frozen_blocks: 12

stages:
  - {steps: 3000, crop: 224, batch_size: 4, scale: [0.8, 1.35]}
working_size: 384

learning_rate: 3.0e-3
muon_factor: 2.5
pretrained_factor: 0.03
warmup: 0.05
plateau: 0.35
weight_decay: 0.05
decoupled_decay: true

rare_crops: 0.5
class_balance: 0.3
naming_prior: 0.2
color_jitter: 0.2
