model: {name: swiftnet_pyramid, backbone: convnext_atto.d2_in1k, levels: 2, width: 64}
stages:
  - {steps: 4000, crop: 256, batch_size: 4, scale: [0.75, 1.33]}
learning_rate: 4.0e-3
pretrained_factor: 0.06
warmup: 0.05
weight_decay: 0.05
decoupled_decay: true
rare_crops: 0.5
color_jitter: 0.2
