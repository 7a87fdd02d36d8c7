# A small convolutional pyramid for real-time use. Chosen on the val splits of KITTI and CamVid.
model: {name: swiftnet_pyramid, backbone: convnext_atto.d2_in1k, levels: 2, width: 64}

stages:  # many small crops learn fastest; larger ones then teach the context that whole images give
  - {steps: 3000, crop: 128, batch_size: 14, scale: [0.6, 1.3]}
  - {steps: 2000, crop: 224, batch_size: 6, scale: [0.6, 1.3]}
working_size: 384

learning_rate: 4.0e-3
pretrained_factor: 0.06
warmup: 0.05
weight_decay: 0.05
decoupled_decay: true

rare_crops: 0.5
class_balance: 0.3
color_jitter: 0.2
