# For the drawn scenes of 'unitax demo': a small network from random weights, so that nothing is downloaded.
model: {name: swiftnet_pyramid, backbone: resnet10t, weights: none, levels: 2, width: 32}
stages:
  - {steps: 500, crop: 96, batch_size: 8, scale: [0.9, 1.1]}
learning_rate: 4.0e-3
warmup: 0.05
