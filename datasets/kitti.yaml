name: kitti
title: KITTI semantics 2015
homepage: https://www.cvlibs.net/datasets/kitti/eval_semseg.php?benchmark=semantics2015
licence: CC BY-NC-SA 3.0
download: [data_semantics.zip]
layouts:
  - {images: "{split}/image_2/*", masks: "{split}/semantic/*", instances: "{split}/instance/*"}
  # Colours cannot tell polegroup from pole, or ids 0 to 4 apart.
  - {images: "{split}/image_2/*", masks: "{split}/semantic_rgb/*", instances: "{split}/instance/*", encoding: colors}
splits:  # 70/15/15 by frame number, as KITTI publishes labels for its training frames only
  train: {folder: training, without: [val, test]}
  val: {folder: training, numbers: {modulo: 20, remainders: [3, 10, 16]}}
  test: {folder: training, numbers: {modulo: 20, remainders: [6, 13, 19]}}
  benchmark: {images: testing/image_2/*}
exif: stored
void: 0
scoring: cityscapes
instances: {base: 256, first: 1}
submission: {name: "semantic/{stem}.png", count: 200}
classes:
  - {id: 0, name: unlabeled, color: [0, 0, 0], scored: false}
  - {id: 1, name: ego vehicle, color: [0, 0, 0], scored: false}
  - {id: 2, name: rectification border, color: [0, 0, 0], scored: false}
  - {id: 3, name: out of roi, color: [0, 0, 0], scored: false}
  - {id: 4, name: static, color: [0, 0, 0], scored: false}
  - {id: 5, name: dynamic, color: [111, 74, 0], scored: false}
  - {id: 6, name: ground, color: [81, 0, 81], scored: false}
  - {id: 7, name: road, color: [128, 64, 128], scored: true, train_id: 0, category: flat}
  - {id: 8, name: sidewalk, color: [244, 35, 232], scored: true, train_id: 1, category: flat}
  - {id: 9, name: parking, color: [250, 170, 160], scored: false, category: flat}
  - {id: 10, name: rail track, color: [230, 150, 140], scored: false, category: flat}
  - {id: 11, name: building, color: [70, 70, 70], scored: true, train_id: 2, category: construction}
  - {id: 12, name: wall, color: [102, 102, 156], scored: true, train_id: 3, category: construction}
  - {id: 13, name: fence, color: [190, 153, 153], scored: true, train_id: 4, category: construction}
  - {id: 14, name: guard rail, color: [180, 165, 180], scored: false, category: construction}
  - {id: 15, name: bridge, color: [150, 100, 100], scored: false, category: construction}
  - {id: 16, name: tunnel, color: [150, 120, 90], scored: false, category: construction}
  - {id: 17, name: pole, color: [153, 153, 153], scored: true, train_id: 5, category: object}
  - {id: 18, name: polegroup, color: [153, 153, 153], scored: false, category: object}
  - {id: 19, name: traffic light, color: [250, 170, 30], scored: true, train_id: 6, category: object}
  - {id: 20, name: traffic sign, color: [220, 220, 0], scored: true, train_id: 7, category: object}
  - {id: 21, name: vegetation, color: [107, 142, 35], scored: true, train_id: 8, category: nature}
  - {id: 22, name: terrain, color: [152, 251, 152], scored: true, train_id: 9, category: nature}
  - {id: 23, name: sky, color: [70, 130, 180], scored: true, train_id: 10, category: sky}
  - {id: 24, name: person, color: [220, 20, 60], scored: true, train_id: 11, category: human, instance_size: 1234.262573}
  - {id: 25, name: rider, color: [255, 0, 0], scored: true, train_id: 12, category: human, instance_size: 1318.393921}
  - {id: 26, name: car, color: [0, 0, 142], scored: true, train_id: 13, category: vehicle, instance_size: 3669.255859}
  - {id: 27, name: truck, color: [0, 0, 70], scored: true, train_id: 14, category: vehicle, instance_size: 1801.103394}
  - {id: 28, name: bus, color: [0, 60, 100], scored: true, train_id: 15, category: vehicle, instance_size: 2761.151611}
  - {id: 29, name: caravan, color: [0, 0, 90], scored: false, category: vehicle}
  - {id: 30, name: trailer, color: [0, 0, 110], scored: false, category: vehicle}
  - {id: 31, name: train, color: [0, 80, 100], scored: true, train_id: 16, category: vehicle, instance_size: 18448.460938}
  - {id: 32, name: motorcycle, color: [0, 0, 230], scored: true, train_id: 17, category: vehicle, instance_size: 695.617676}
  - {id: 33, name: bicycle, color: [119, 11, 32], scored: true, train_id: 18, category: vehicle, instance_size: 1244.791260}
