name: bdd100k
title: BDD100K, 10K images
homepage: https://github.com/bdd100k/bdd100k
licence: unknown
download: [the 10K images, the semantic segmentation labels]
layouts:
  - {images: "images/10k/{split}/*", masks: "labels/sem_seg/masks/{split}/*"}
  - {images: "images/{split}/*", masks: "labels/{split}/*_train_id"}  # the older bdd100k_seg.zip
# Skipped are the download's known faults (bdd100k/bdd100k#103). Those on a split's first line have no mask, or in some
# copies an image that is turned against it. Those on its second have no image.
splits:
  train:
    skip: [3d581db5-2564fb7e, 52e3fd10-c205dec2, 781756b0-61e0a182, 78ac84ba-07bd30c2,
           fee92217-63b3f87f, ff1e4d6d-f4d85cfd, ff3d3536-04986e25, ff3da814-c3463a43]
  val:
    skip: [80a9e37d-e4548ac1, 9342e334-33d167eb,
           ff55861e-a06b953c, ff7b98c7-3cb964ac]
  benchmark: {images: [images/10k/test/*, images/test/*]}
exif: stored
void: 255
hint: BDD100K uses Cityscapes' train ids, 0 to 18 and 255. Are these label ids?
scoring: bdd100k
submission: {name: "{stem}.png", count: 2000}
classes:
  - {id: 0, name: road, color: [128, 64, 128], scored: true}
  - {id: 1, name: sidewalk, color: [244, 35, 232], scored: true}
  - {id: 2, name: building, color: [70, 70, 70], scored: true}
  - {id: 3, name: wall, color: [102, 102, 156], scored: true}
  - {id: 4, name: fence, color: [190, 153, 153], scored: true}
  - {id: 5, name: pole, color: [153, 153, 153], scored: true}
  - {id: 6, name: traffic light, color: [250, 170, 30], scored: true}
  - {id: 7, name: traffic sign, color: [220, 220, 0], scored: true}
  - {id: 8, name: vegetation, color: [107, 142, 35], scored: true}
  - {id: 9, name: terrain, color: [152, 251, 152], scored: true}
  - {id: 10, name: sky, color: [70, 130, 180], scored: true}
  - {id: 11, name: person, color: [220, 20, 60], scored: true}
  - {id: 12, name: rider, color: [255, 0, 0], scored: true}
  - {id: 13, name: car, color: [0, 0, 142], scored: true}
  - {id: 14, name: truck, color: [0, 0, 70], scored: true}
  - {id: 15, name: bus, color: [0, 60, 100], scored: true}
  - {id: 16, name: train, color: [0, 80, 100], scored: true}
  - {id: 17, name: motorcycle, color: [0, 0, 230], scored: true}
  - {id: 18, name: bicycle, color: [119, 11, 32], scored: true}
  - {id: 255, name: unknown, color: [0, 0, 0], scored: false}
