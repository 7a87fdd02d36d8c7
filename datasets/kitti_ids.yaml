# KITTI as the FCN experiment reads it: id 0 is a background class, and every id is scored.
# It has no entry in a taxonomy, so it trains alone with each class as its own concept.
name: kitti_ids
title: KITTI semantics 2015, all ids
homepage: https://www.cvlibs.net/datasets/kitti/eval_semseg.php?benchmark=semantics2015
licence: CC BY-NC-SA 3.0
download: [data_semantics.zip]
folder: kitti
layouts:
  - {images: "{split}/image_2/*", masks: "{split}/semantic/*"}
splits:  # 70/15/15 by frame number, as KITTI publishes labels for its training frames only
  train: {folder: training, without: [val, test]}
  val: {folder: training, numbers: {modulo: 20, remainders: [3, 10, 16]}}
  test: {folder: training, numbers: {modulo: 20, remainders: [6, 13, 19]}}
exif: stored
classes:
  - {id: 0, name: background, color: [0, 0, 0], scored: true}
  - {id: 1, name: ego vehicle, color: [0, 0, 0], scored: true}
  - {id: 2, name: rectification border, color: [0, 0, 0], scored: true}
  - {id: 3, name: out of roi, color: [0, 0, 0], scored: true}
  - {id: 4, name: static, color: [0, 0, 0], scored: true}
  - {id: 5, name: dynamic, color: [111, 74, 0], scored: true}
  - {id: 6, name: ground, color: [81, 0, 81], scored: true}
  - {id: 7, name: road, color: [128, 64, 128], scored: true}
  - {id: 8, name: sidewalk, color: [244, 35, 232], scored: true}
  - {id: 9, name: parking, color: [250, 170, 160], scored: true}
  - {id: 10, name: rail track, color: [230, 150, 140], scored: true}
  - {id: 11, name: building, color: [70, 70, 70], scored: true}
  - {id: 12, name: wall, color: [102, 102, 156], scored: true}
  - {id: 13, name: fence, color: [190, 153, 153], scored: true}
  - {id: 14, name: guard rail, color: [180, 165, 180], scored: true}
  - {id: 15, name: bridge, color: [150, 100, 100], scored: true}
  - {id: 16, name: tunnel, color: [150, 120, 90], scored: true}
  - {id: 17, name: pole, color: [153, 153, 153], scored: true}
  - {id: 18, name: polegroup, color: [153, 153, 153], scored: true}
  - {id: 19, name: traffic light, color: [250, 170, 30], scored: true}
  - {id: 20, name: traffic sign, color: [220, 220, 0], scored: true}
  - {id: 21, name: vegetation, color: [107, 142, 35], scored: true}
  - {id: 22, name: terrain, color: [152, 251, 152], scored: true}
  - {id: 23, name: sky, color: [70, 130, 180], scored: true}
  - {id: 24, name: person, color: [220, 20, 60], scored: true}
  - {id: 25, name: rider, color: [255, 0, 0], scored: true}
  - {id: 26, name: car, color: [0, 0, 142], scored: true}
  - {id: 27, name: truck, color: [0, 0, 70], scored: true}
  - {id: 28, name: bus, color: [0, 60, 100], scored: true}
  - {id: 29, name: caravan, color: [0, 0, 90], scored: true}
  - {id: 30, name: trailer, color: [0, 0, 110], scored: true}
  - {id: 31, name: train, color: [0, 80, 100], scored: true}
  - {id: 32, name: motorcycle, color: [0, 0, 230], scored: true}
  - {id: 33, name: bicycle, color: [119, 11, 32], scored: true}
