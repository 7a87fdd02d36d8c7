# Classes go by the last part of their official names.
name: vistas
title: Mapillary Vistas v1.2
homepage: https://www.mapillary.com/dataset/vistas
licence: unknown
download: [the v1.2 or the v2.0 archive (which holds the v1.2 labels too)]
layouts:
  - {images: "{split}/images/*", masks: "{split}/v1.2/labels/*"}
  - {images: "{split}/images/*", masks: "{split}/labels/*"}
splits:
  train: {folder: training}
  val: {folder: validation}
  benchmark: {images: testing/images/*}
exif: stored
void: 65
hint: Ids above 65 belong to the v2.0 labels, or to masks converted to grey. This card reads the v1.2 palette indices.
scoring: vistas
submission: {name: "{stem}.png", count: 5000}
classes:
  - {id: 0, name: bird, color: [165, 42, 42], scored: true}
  - {id: 1, name: ground-animal, color: [0, 192, 0], scored: true}
  - {id: 2, name: curb, color: [196, 196, 196], scored: true}
  - {id: 3, name: fence, color: [190, 153, 153], scored: true}
  - {id: 4, name: guard-rail, color: [180, 165, 180], scored: true}
  - {id: 5, name: other-barrier, color: [90, 120, 150], scored: true}
  - {id: 6, name: wall, color: [102, 102, 156], scored: true}
  - {id: 7, name: bike-lane, color: [128, 64, 255], scored: true}
  - {id: 8, name: crosswalk-plain, color: [140, 140, 200], scored: true}
  - {id: 9, name: curb-cut, color: [170, 170, 170], scored: true}
  - {id: 10, name: parking, color: [250, 170, 160], scored: true}
  - {id: 11, name: pedestrian-area, color: [96, 96, 96], scored: true}
  - {id: 12, name: rail-track, color: [230, 150, 140], scored: true}
  - {id: 13, name: road, color: [128, 64, 128], scored: true}
  - {id: 14, name: service-lane, color: [110, 110, 110], scored: true}
  - {id: 15, name: sidewalk, color: [244, 35, 232], scored: true}
  - {id: 16, name: bridge, color: [150, 100, 100], scored: true}
  - {id: 17, name: building, color: [70, 70, 70], scored: true}
  - {id: 18, name: tunnel, color: [150, 120, 90], scored: true}
  - {id: 19, name: person, color: [220, 20, 60], scored: true}
  - {id: 20, name: bicyclist, color: [255, 0, 0], scored: true}
  - {id: 21, name: motorcyclist, color: [255, 0, 100], scored: true}
  - {id: 22, name: other-rider, color: [255, 0, 200], scored: true}
  - {id: 23, name: crosswalk-zebra, color: [200, 128, 128], scored: true}
  - {id: 24, name: marking-general, color: [255, 255, 255], scored: true}
  - {id: 25, name: mountain, color: [64, 170, 64], scored: true}
  - {id: 26, name: sand, color: [230, 160, 50], scored: true}
  - {id: 27, name: sky, color: [70, 130, 180], scored: true}
  - {id: 28, name: snow, color: [190, 255, 255], scored: true}
  - {id: 29, name: terrain, color: [152, 251, 152], scored: true}
  - {id: 30, name: vegetation, color: [107, 142, 35], scored: true}
  - {id: 31, name: water, color: [0, 170, 30], scored: true}
  - {id: 32, name: banner, color: [255, 255, 128], scored: true}
  - {id: 33, name: bench, color: [250, 0, 30], scored: true}
  - {id: 34, name: bike-rack, color: [100, 140, 180], scored: true}
  - {id: 35, name: billboard, color: [220, 220, 220], scored: true}
  - {id: 36, name: catch-basin, color: [220, 128, 128], scored: true}
  - {id: 37, name: cctv-camera, color: [222, 40, 40], scored: true}
  - {id: 38, name: fire-hydrant, color: [100, 170, 30], scored: true}
  - {id: 39, name: junction-box, color: [40, 40, 40], scored: true}
  - {id: 40, name: mailbox, color: [33, 33, 33], scored: true}
  - {id: 41, name: manhole, color: [100, 128, 160], scored: true}
  - {id: 42, name: phone-booth, color: [142, 0, 0], scored: true}
  - {id: 43, name: pothole, color: [70, 100, 150], scored: true}
  - {id: 44, name: street-light, color: [210, 170, 100], scored: true}
  - {id: 45, name: pole, color: [153, 153, 153], scored: true}
  - {id: 46, name: traffic-sign-frame, color: [128, 128, 128], scored: true}
  - {id: 47, name: utility-pole, color: [0, 0, 80], scored: true}
  - {id: 48, name: traffic-light, color: [250, 170, 30], scored: true}
  - {id: 49, name: traffic-sign-back, color: [192, 192, 192], scored: true}
  - {id: 50, name: traffic-sign-front, color: [220, 220, 0], scored: true}
  - {id: 51, name: trash-can, color: [140, 140, 20], scored: true}
  - {id: 52, name: bicycle, color: [119, 11, 32], scored: true}
  - {id: 53, name: boat, color: [150, 0, 255], scored: true}
  - {id: 54, name: bus, color: [0, 60, 100], scored: true}
  - {id: 55, name: car, color: [0, 0, 142], scored: true}
  - {id: 56, name: caravan, color: [0, 0, 90], scored: true}
  - {id: 57, name: motorcycle, color: [0, 0, 230], scored: true}
  - {id: 58, name: on-rails, color: [0, 80, 100], scored: true}
  - {id: 59, name: other-vehicle, color: [128, 64, 64], scored: true}
  - {id: 60, name: trailer, color: [0, 0, 110], scored: true}
  - {id: 61, name: truck, color: [0, 0, 70], scored: true}
  - {id: 62, name: wheeled-slow, color: [0, 0, 192], scored: true}
  - {id: 63, name: car-mount, color: [32, 32, 32], scored: true}
  - {id: 64, name: ego-vehicle, color: [120, 10, 10], scored: true}
  - {id: 65, name: unlabeled, color: [0, 0, 0], scored: false}
