# The authors' network and optimiser, at a size that a CPU can train. Every key that is not here is as they had it too.
model: {name: swiftnet_pyramid, backbone: resnet18.tv_in1k}
stages:
  - {steps: 10000, crop: 256, batch_size: 8, scale: [0.75, 1.33]}
learning_rate: 1.0e-3
