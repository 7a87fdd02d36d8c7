# Either release. The further ids of a class are those that the benchmark folds into it.
name: wilddash
title: WildDash 2
homepage: https://wilddash.cc
licence: unknown
download: [wd_public_v2p0.zip or the older wd_public_02.zip, wd_both_02.zip into a folder of that name]
layouts:
  - {images: images/*, masks: panoptic/*, encoding: panoptic, segments: panoptic.json}
splits:  # there is no official val split; ours is a tenth of the frames, by the first number in their names
  train: {without: val}
  val: {numbers: {modulo: 10, remainders: [3]}}
  benchmark: {images: [wd_both_02/images/*, test/images/*]}
exif: stored
void: 0
scoring: cityscapes  # assumed, as the scorer is not public
scored_flags: wilddash2-eval-meta.json
submission: {name: "{stem}.png", count: 812}
classes:
  - {id: [0, 39, 40, 42, 44, 50, 51, 53, 54, 55, 57, 59, 60, 62, 63, 66, 68, 69, 71, 72, 73], name: unlabeled, color: [255, 255, 255], scored: false}
  - {id: [1, 67], name: egovehicle, color: [0, 20, 50], scored: true}
  - {id: 2, name: overlay, color: [20, 20, 20], scored: false}
  - {id: 3, name: outofroi, color: [3, 3, 3], scored: false}
  - {id: 4, name: static, color: [4, 4, 4], scored: false}
  - {id: 5, name: dynamic, color: [111, 74, 0], scored: false}
  - {id: 6, name: ground, color: [81, 0, 81], scored: false}
  - {id: [7, 41, 43, 61, 64, 70, 74, 75, 76, 79], name: road, color: [128, 64, 128], scored: true}
  - {id: [8, 52, 65, 77, 80], name: sidewalk, color: [244, 35, 232], scored: true}
  - {id: 9, name: parking, color: [250, 170, 160], scored: false}
  - {id: 10, name: railtrack, color: [230, 150, 140], scored: false}
  - {id: 11, name: building, color: [70, 70, 70], scored: true}
  - {id: [12, 56], name: wall, color: [102, 102, 156], scored: true}
  - {id: 13, name: fence, color: [190, 153, 153], scored: true}
  - {id: 14, name: guardrail, color: [180, 165, 180], scored: true}
  - {id: 15, name: bridge, color: [150, 100, 100], scored: false}
  - {id: 16, name: tunnel, color: [150, 120, 90], scored: false}
  - {id: [17, 18, 45, 46], name: pole, color: [152, 152, 152], scored: true}
  - {id: 19, name: trafficlight, color: [250, 170, 30], scored: true}
  - {id: 20, name: trafficsign, color: [220, 220, 0], scored: true}
  - {id: 21, name: vegetation, color: [107, 142, 35], scored: true}
  - {id: [22, 78], name: terrain, color: [152, 251, 152], scored: true}
  - {id: 23, name: sky, color: [70, 130, 180], scored: true}
  - {id: 24, name: person, color: [220, 20, 60], scored: true}
  - {id: [25, 47, 48, 49], name: rider, color: [255, 0, 0], scored: true}
  - {id: 26, name: car, color: [0, 0, 142], scored: true}
  - {id: 27, name: truck, color: [0, 0, 70], scored: true}
  - {id: 28, name: bus, color: [0, 60, 100], scored: true}
  - {id: 29, name: caravan, color: [0, 0, 90], scored: false}
  - {id: 30, name: trailer, color: [0, 0, 110], scored: false}
  - {id: 31, name: onrails, color: [0, 80, 100], scored: false}
  - {id: [32, 58], name: motorcycle, color: [0, 0, 230], scored: true}
  - {id: 33, name: bicycle, color: [119, 11, 32], scored: true}
  - {id: 34, name: pickup, color: [40, 0, 100], scored: true}
  - {id: 35, name: van, color: [0, 40, 120], scored: true}
  - {id: 36, name: billboard, color: [174, 64, 67], scored: true}
  - {id: 37, name: streetlight, color: [210, 170, 100], scored: true}
  - {id: 38, name: roadmarking, color: [196, 176, 128], scored: true}
