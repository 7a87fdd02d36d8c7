# FCN on KITTI with every id as a class. The source gives the networks and the split's sizes; the rest is ours.
datasets: [kitti_ids]
model: {name: fcn32s, backbone: resnet18.tv_in1k}
stages:
  - {steps: 1500, crop: 352, batch_size: 4, scale: [0.85, 1.3]}  # well above the 224 pixels that the pool averages
learning_rate: 1.5e-3
warmup: 0.03
rare_crops: 0.5
class_balance: 0.3
color_jitter: 0.2
