name: gta5
title: GTA5 (Playing for Data)
homepage: https://download.visinf.tu-darmstadt.de/data/from_games/
licence: unknown
download: [01_images.zip to 10_images.zip, 01_labels.zip to 10_labels.zip]
layouts:
  - {images: images/*, masks: labels/*}
splits:
  train: {}
skip: ["15188", "17705"]  # blank images
exif: stored
void: 0
classes:
  - {id: 0, name: unlabeled, color: [0, 0, 0], scored: false}
  - {id: 1, name: ego vehicle, color: [0, 0, 0], scored: false}
  - {id: 2, name: rectification border, color: [0, 0, 0], scored: false}
  - {id: 3, name: out of roi, color: [0, 0, 0], scored: false}
  - {id: 4, name: static, color: [0, 0, 0], scored: false}
  - {id: 5, name: dynamic, color: [111, 74, 0], scored: false}
  - {id: 6, name: ground, color: [81, 0, 81], scored: false}
  - {id: 7, name: road, color: [128, 64, 128], scored: true, train_id: 0}
  - {id: 8, name: sidewalk, color: [244, 35, 232], scored: true, train_id: 1}
  - {id: 9, name: parking, color: [250, 170, 160], scored: false}
  - {id: 10, name: rail track, color: [230, 150, 140], scored: false}
  - {id: 11, name: building, color: [70, 70, 70], scored: true, train_id: 2}
  - {id: 12, name: wall, color: [102, 102, 156], scored: true, train_id: 3}
  - {id: 13, name: fence, color: [190, 153, 153], scored: true, train_id: 4}
  - {id: 14, name: guard rail, color: [180, 165, 180], scored: false}
  - {id: 15, name: bridge, color: [150, 100, 100], scored: false}
  - {id: 16, name: tunnel, color: [150, 120, 90], scored: false}
  - {id: 17, name: pole, color: [153, 153, 153], scored: true, train_id: 5}
  - {id: 18, name: polegroup, color: [153, 153, 153], scored: false}
  - {id: 19, name: traffic light, color: [250, 170, 30], scored: true, train_id: 6}
  - {id: 20, name: traffic sign, color: [220, 220, 0], scored: true, train_id: 7}
  - {id: 21, name: vegetation, color: [107, 142, 35], scored: true, train_id: 8}
  - {id: 22, name: terrain, color: [152, 251, 152], scored: true, train_id: 9}
  - {id: 23, name: sky, color: [70, 130, 180], scored: true, train_id: 10}
  - {id: 24, name: person, color: [220, 20, 60], scored: true, train_id: 11}
  - {id: 25, name: rider, color: [255, 0, 0], scored: true, train_id: 12}
  - {id: 26, name: car, color: [0, 0, 142], scored: true, train_id: 13}
  - {id: 27, name: truck, color: [0, 0, 70], scored: true, train_id: 14}
  - {id: 28, name: bus, color: [0, 60, 100], scored: true, train_id: 15}
  - {id: 29, name: caravan, color: [0, 0, 90], scored: false}
  - {id: 30, name: trailer, color: [0, 0, 110], scored: false}
  - {id: 31, name: train, color: [0, 80, 100], scored: true, train_id: 16}
  - {id: 32, name: motorcycle, color: [0, 0, 230], scored: true, train_id: 17}
  - {id: 33, name: bicycle, color: [119, 11, 32], scored: true, train_id: 18}
  - {id: 34, name: license plate, color: [0, 0, 142], scored: false}
