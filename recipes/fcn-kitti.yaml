# FCN on KITTI with every id as a class. The source gives the networks and the split's sizes; the rest is ours.
datasets: [kitti_ids]
model: {name: fcn32s, backbone: resnet18.tv_in1k}
stages:
  - {steps: 2400, crop: 320, batch_size: 4, scale: [0.75, 1.5]}
learning_rate: 1.0e-3
warmup: 0.03
rare_crops: 0.5
color_jitter: 0.2
