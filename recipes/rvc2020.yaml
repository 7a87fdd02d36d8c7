# The entry SN_RN152pyrx8_RVC to the Robust Vision Challenge 2020: four days on six V100s of 32 GB.
# "Our reading" marks what its authors (arXiv 2009.01636 and their talk) do not say in so many words.
datasets: [ade20k, cityscapes, kitti, viper, scannet, vistas, wilddash]
taxonomy: rvc
splits: [train, val, test]  # all 93,369 labelled images; 'test' is the rest of KITTI's 200
size_power: 1  # our reading: every image is as likely as any other

model:
  name: swiftnet_pyramid
  backbone: resnet152.tv_in1k
  stride: 8  # our reading of "x8"

stages:  # their epochs, as steps
  - {steps: 15562, crop: 384, batch_size: 96, device_batch: 16, scale: [0.75, 1.33]}
  - {steps: 31123, crop: 512, batch_size: 48, device_batch: 8, scale: [0.6, 1.67]}
  - {steps: 70027, crop: 768, batch_size: 24, device_batch: 4, scale: [0.5, 2.0]}
  - {steps: 23342, crop: 1024, batch_size: 12, device_batch: 2, scale: [0.4, 2.5], freeze_norm: true}  # frozen: our reading

learning_rate: 1.0e-3
final_learning_rate: 6.0e-6
sync_norm: false
