# For models that are not ours: smp:, hf: and package.module:function. Common settings, tuned for none of them.
stages:
  - {steps: 5000, crop: 224, batch_size: 8, scale: [0.6, 1.3]}
working_size: 384

learning_rate: 1.0e-3
pretrained_factor: 0.1
warmup: 0.05
weight_decay: 0.05
decoupled_decay: true

rare_crops: 0.5
class_balance: 0.3
color_jitter: 0.2
