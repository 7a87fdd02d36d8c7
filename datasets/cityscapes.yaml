name: cityscapes
title: Cityscapes
homepage: https://www.cityscapes-dataset.com
licence: unknown
download: [leftImg8bit_trainvaltest.zip, gtFine_trainvaltest.zip]
layouts:
  - images: leftImg8bit/{split}/**/*_leftImg8bit
    masks: gtFine/{split}/**/*_gtFine_labelIds
    instances: gtFine/{split}/**/*_gtFine_instanceIds
  - images: leftImg8bit/{split}/**/*_leftImg8bit
    masks: gtFine/{split}/**/*_gtFine_labelTrainIds
    instances: gtFine/{split}/**/*_gtFine_instanceIds
    encoding: train_ids
  # From leftImg8bit_trainextra.zip and gtCoarse.zip. The coarse labels of train and val never stand in for fine ones.
  - images: leftImg8bit/{split}/**/*_leftImg8bit
    masks: gtCoarse/{split}/**/*_gtCoarse_labelIds
    splits: train_extra
splits:
  train: {}
  val: {}
  train_extra: {optional: true}
  benchmark: {images: leftImg8bit/test/**/*_leftImg8bit}  # its label files mark only the ego vehicle and the border
exif: stored
void: 0
scoring: cityscapes
instances: {base: 1000}
submission: {name: "{stem}.png", count: 1525}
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
  - {id: 24, name: person, color: [220, 20, 60], scored: true, train_id: 11, category: human, instance_size: 3462.4756337644}
  - {id: 25, name: rider, color: [255, 0, 0], scored: true, train_id: 12, category: human, instance_size: 3930.4788056518}
  - {id: 26, name: car, color: [0, 0, 142], scored: true, train_id: 13, category: vehicle, instance_size: 12794.0202738185}
  - {id: 27, name: truck, color: [0, 0, 70], scored: true, train_id: 14, category: vehicle, instance_size: 27855.1264367816}
  - {id: 28, name: bus, color: [0, 60, 100], scored: true, train_id: 15, category: vehicle, instance_size: 35732.1511111111}
  - {id: 29, name: caravan, color: [0, 0, 90], scored: false, category: vehicle}
  - {id: 30, name: trailer, color: [0, 0, 110], scored: false, category: vehicle}
  - {id: 31, name: train, color: [0, 80, 100], scored: true, train_id: 16, category: vehicle, instance_size: 67583.7075812274}
  - {id: 32, name: motorcycle, color: [0, 0, 230], scored: true, train_id: 17, category: vehicle, instance_size: 6298.7200839748}
  - {id: 33, name: bicycle, color: [119, 11, 32], scored: true, train_id: 18, category: vehicle, instance_size: 4672.3249222261}
