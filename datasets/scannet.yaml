name: scannet
title: ScanNet v2, 25k frames
homepage: http://www.scan-net.org
licence: unknown
download: [scannet_frames_25k.zip, scannet_frames_test.zip]
layouts:
  - {images: scene*/color/*, masks: scene*/label/*}
splits:  # all scenes lie in one folder, and the official lists divide them
  train: {without: [val, benchmark]}
  val: {only: scannet_val.txt, partial: true}
  benchmark: {images: [scannet_frames_test/scene*/color/*, scene*/color/*], only: scannet_test.txt, partial: true}
exif: stored
void: 0
hint: These look like the raw ScanNet ids of the per-scan label archives, not NYU40 ids. Use scannet_frames_25k.
scoring: scannet
submission: {name: "{key}.png", count: 2135}
classes:
  - {id: 0, name: unannotated, color: [0, 0, 0], scored: false}
  - {id: 1, name: wall, color: [174, 199, 232], scored: true}
  - {id: 2, name: floor, color: [152, 223, 138], scored: true}
  - {id: 3, name: cabinet, color: [31, 119, 180], scored: true}
  - {id: 4, name: bed, color: [255, 187, 120], scored: true}
  - {id: 5, name: chair, color: [188, 189, 34], scored: true}
  - {id: 6, name: sofa, color: [140, 86, 75], scored: true}
  - {id: 7, name: table, color: [255, 152, 150], scored: true}
  - {id: 8, name: door, color: [214, 39, 40], scored: true}
  - {id: 9, name: window, color: [197, 176, 213], scored: true}
  - {id: 10, name: bookshelf, color: [148, 103, 189], scored: true}
  - {id: 11, name: picture, color: [196, 156, 148], scored: true}
  - {id: 12, name: counter, color: [23, 190, 207], scored: true}
  - {id: 13, name: blinds, color: [178, 76, 76], scored: false}
  - {id: 14, name: desk, color: [247, 182, 210], scored: true}
  - {id: 15, name: shelves, color: [66, 188, 102], scored: false}
  - {id: 16, name: curtain, color: [219, 219, 141], scored: true}
  - {id: 17, name: dresser, color: [140, 57, 197], scored: false}
  - {id: 18, name: pillow, color: [202, 185, 52], scored: false}
  - {id: 19, name: mirror, color: [51, 176, 203], scored: false}
  - {id: 20, name: floor mat, color: [200, 54, 131], scored: false}
  - {id: 21, name: clothes, color: [92, 193, 61], scored: false}
  - {id: 22, name: ceiling, color: [78, 71, 183], scored: false}
  - {id: 23, name: books, color: [172, 114, 82], scored: false}
  - {id: 24, name: refrigerator, color: [255, 127, 14], scored: true}
  - {id: 25, name: television, color: [91, 163, 138], scored: false}
  - {id: 26, name: paper, color: [153, 98, 156], scored: false}
  - {id: 27, name: towel, color: [140, 153, 101], scored: false}
  - {id: 28, name: shower curtain, color: [158, 218, 229], scored: true}
  - {id: 29, name: box, color: [100, 125, 154], scored: false}
  - {id: 30, name: whiteboard, color: [178, 127, 135], scored: false}
  - {id: 31, name: person, color: [120, 185, 128], scored: false}
  - {id: 32, name: night stand, color: [146, 111, 194], scored: false}
  - {id: 33, name: toilet, color: [44, 160, 44], scored: true}
  - {id: 34, name: sink, color: [112, 128, 144], scored: true}
  - {id: 35, name: lamp, color: [96, 207, 209], scored: false}
  - {id: 36, name: bathtub, color: [227, 119, 194], scored: true}
  - {id: 37, name: bag, color: [213, 92, 176], scored: false}
  - {id: 38, name: otherstructure, color: [94, 106, 211], scored: false}
  - {id: 39, name: otherfurniture, color: [82, 84, 163], scored: true}
  - {id: 40, name: otherprop, color: [100, 85, 144], scored: false}
