name: viper
title: VIPER (Playing for Benchmarks)
homepage: https://playing-for-benchmarks.org
licence: unknown
download: [the img and cls archives of train and val, the img archive of test]
layouts:
  - {images: "{split}/img/*/*", masks: "{split}/cls/*/*"}
splits:
  train: {}
  val: {}
  benchmark: {images: test/img/*/*}
exif: stored
void: 0
hint: VIPER's ids are the palette indices, 0 to 31. Were the masks converted to grey, or to train ids?
scoring: cityscapes  # assumed, as the scorer is not public
submission: {name: "{stem}.png", count: 2500}
classes:
  - {id: 0, name: unlabeled, color: [0, 0, 0], scored: false}
  - {id: 1, name: ambiguous, color: [111, 74, 0], scored: false}
  - {id: 2, name: sky, color: [70, 130, 180], scored: true}
  - {id: 3, name: road, color: [128, 64, 128], scored: true}
  - {id: 4, name: sidewalk, color: [244, 35, 232], scored: true}
  - {id: 5, name: railtrack, color: [230, 150, 140], scored: false}
  - {id: 6, name: terrain, color: [152, 251, 152], scored: true}
  - {id: 7, name: tree, color: [87, 182, 35], scored: true}
  - {id: 8, name: vegetation, color: [35, 142, 35], scored: true}
  - {id: 9, name: building, color: [70, 70, 70], scored: true}
  - {id: 10, name: infrastructure, color: [153, 153, 153], scored: true}
  - {id: 11, name: fence, color: [190, 153, 153], scored: true}
  - {id: 12, name: billboard, color: [150, 20, 20], scored: true}
  - {id: 13, name: trafficlight, color: [250, 170, 30], scored: true}
  - {id: 14, name: trafficsign, color: [220, 220, 0], scored: true}
  - {id: 15, name: mobilebarrier, color: [180, 180, 100], scored: true}
  - {id: 16, name: firehydrant, color: [173, 153, 153], scored: true}
  - {id: 17, name: chair, color: [168, 153, 153], scored: true}
  - {id: 18, name: trash, color: [81, 0, 21], scored: true}
  - {id: 19, name: trashcan, color: [81, 0, 81], scored: true}
  - {id: 20, name: person, color: [220, 20, 60], scored: true}
  - {id: 21, name: animal, color: [255, 0, 0], scored: false}
  - {id: 22, name: bicycle, color: [119, 11, 32], scored: false}
  - {id: 23, name: motorcycle, color: [0, 0, 230], scored: true}
  - {id: 24, name: car, color: [0, 0, 142], scored: true}
  - {id: 25, name: van, color: [0, 80, 100], scored: true}
  - {id: 26, name: bus, color: [0, 60, 100], scored: true}
  - {id: 27, name: truck, color: [0, 0, 70], scored: true}
  - {id: 28, name: trailer, color: [0, 0, 90], scored: false}
  - {id: 29, name: train, color: [0, 80, 100], scored: false}
  - {id: 30, name: plane, color: [0, 100, 100], scored: false}
  - {id: 31, name: boat, color: [50, 0, 90], scored: false}
