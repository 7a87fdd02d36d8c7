# Classes go by the first of their official synonyms.
name: ade20k
title: ADE20K SceneParse150
homepage: http://sceneparsing.csail.mit.edu
licence: unknown
download: [ADEChallengeData2016.zip, release_test.zip]
layouts:
  - {images: "images/{split}/*", masks: "annotations/{split}/*"}
splits:
  train: {folder: training}
  val: {folder: validation}
  benchmark: {images: [testing/*, images/testing/*]}
exif: stored
void: 0
hint: SceneParse150 has the ids 0 to 150. Is this the full ADE20K, whose format differs?
scoring: ade20k
submission: {name: "{stem}.png", count: 3352}
classes:
  - {id: 0, name: other objects, color: [0, 0, 0], scored: false}
  - {id: 1, name: wall, color: [120, 120, 120], scored: true}
  - {id: 2, name: building, color: [180, 120, 120], scored: true}
  - {id: 3, name: sky, color: [6, 230, 230], scored: true}
  - {id: 4, name: floor, color: [80, 50, 50], scored: true}
  - {id: 5, name: tree, color: [4, 200, 3], scored: true}
  - {id: 6, name: ceiling, color: [120, 120, 80], scored: true}
  - {id: 7, name: road, color: [140, 140, 140], scored: true}
  - {id: 8, name: bed, color: [204, 5, 255], scored: true}
  - {id: 9, name: windowpane, color: [230, 230, 230], scored: true}
  - {id: 10, name: grass, color: [4, 250, 7], scored: true}
  - {id: 11, name: cabinet, color: [224, 5, 255], scored: true}
  - {id: 12, name: sidewalk, color: [235, 255, 7], scored: true}
  - {id: 13, name: person, color: [150, 5, 61], scored: true}
  - {id: 14, name: earth, color: [120, 120, 70], scored: true}
  - {id: 15, name: door, color: [8, 255, 51], scored: true}
  - {id: 16, name: table, color: [255, 6, 82], scored: true}
  - {id: 17, name: mountain, color: [143, 255, 140], scored: true}
  - {id: 18, name: plant, color: [204, 255, 4], scored: true}
  - {id: 19, name: curtain, color: [255, 51, 7], scored: true}
  - {id: 20, name: chair, color: [204, 70, 3], scored: true}
  - {id: 21, name: car, color: [0, 102, 200], scored: true}
  - {id: 22, name: water, color: [61, 230, 250], scored: true}
  - {id: 23, name: painting, color: [255, 6, 51], scored: true}
  - {id: 24, name: sofa, color: [11, 102, 255], scored: true}
  - {id: 25, name: shelf, color: [255, 7, 71], scored: true}
  - {id: 26, name: house, color: [255, 9, 224], scored: true}
  - {id: 27, name: sea, color: [9, 7, 230], scored: true}
  - {id: 28, name: mirror, color: [220, 220, 220], scored: true}
  - {id: 29, name: rug, color: [255, 9, 92], scored: true}
  - {id: 30, name: field, color: [112, 9, 255], scored: true}
  - {id: 31, name: armchair, color: [8, 255, 214], scored: true}
  - {id: 32, name: seat, color: [7, 255, 224], scored: true}
  - {id: 33, name: fence, color: [255, 184, 6], scored: true}
  - {id: 34, name: desk, color: [10, 255, 71], scored: true}
  - {id: 35, name: rock, color: [255, 41, 10], scored: true}
  - {id: 36, name: wardrobe, color: [7, 255, 255], scored: true}
  - {id: 37, name: lamp, color: [224, 255, 8], scored: true}
  - {id: 38, name: bathtub, color: [102, 8, 255], scored: true}
  - {id: 39, name: railing, color: [255, 61, 6], scored: true}
  - {id: 40, name: cushion, color: [255, 194, 7], scored: true}
  - {id: 41, name: base, color: [255, 122, 8], scored: true}
  - {id: 42, name: box, color: [0, 255, 20], scored: true}
  - {id: 43, name: column, color: [255, 8, 41], scored: true}
  - {id: 44, name: signboard, color: [255, 5, 153], scored: true}
  - {id: 45, name: chest of drawers, color: [6, 51, 255], scored: true}
  - {id: 46, name: counter, color: [235, 12, 255], scored: true}
  - {id: 47, name: sand, color: [160, 150, 20], scored: true}
  - {id: 48, name: sink, color: [0, 163, 255], scored: true}
  - {id: 49, name: skyscraper, color: [140, 140, 140], scored: true}
  - {id: 50, name: fireplace, color: [250, 10, 15], scored: true}
  - {id: 51, name: refrigerator, color: [20, 255, 0], scored: true}
  - {id: 52, name: grandstand, color: [31, 255, 0], scored: true}
  - {id: 53, name: path, color: [255, 31, 0], scored: true}
  - {id: 54, name: stairs, color: [255, 224, 0], scored: true}
  - {id: 55, name: runway, color: [153, 255, 0], scored: true}
  - {id: 56, name: case, color: [0, 0, 255], scored: true}
  - {id: 57, name: pool table, color: [255, 71, 0], scored: true}
  - {id: 58, name: pillow, color: [0, 235, 255], scored: true}
  - {id: 59, name: screen door, color: [0, 173, 255], scored: true}
  - {id: 60, name: stairway, color: [31, 0, 255], scored: true}
  - {id: 61, name: river, color: [11, 200, 200], scored: true}
  - {id: 62, name: bridge, color: [255, 82, 0], scored: true}
  - {id: 63, name: bookcase, color: [0, 255, 245], scored: true}
  - {id: 64, name: blind, color: [0, 61, 255], scored: true}
  - {id: 65, name: coffee table, color: [0, 255, 112], scored: true}
  - {id: 66, name: toilet, color: [0, 255, 133], scored: true}
  - {id: 67, name: flower, color: [255, 0, 0], scored: true}
  - {id: 68, name: book, color: [255, 163, 0], scored: true}
  - {id: 69, name: hill, color: [255, 102, 0], scored: true}
  - {id: 70, name: bench, color: [194, 255, 0], scored: true}
  - {id: 71, name: countertop, color: [0, 143, 255], scored: true}
  - {id: 72, name: stove, color: [51, 255, 0], scored: true}
  - {id: 73, name: palm, color: [0, 82, 255], scored: true}
  - {id: 74, name: kitchen island, color: [0, 255, 41], scored: true}
  - {id: 75, name: computer, color: [0, 255, 173], scored: true}
  - {id: 76, name: swivel chair, color: [10, 0, 255], scored: true}
  - {id: 77, name: boat, color: [173, 255, 0], scored: true}
  - {id: 78, name: bar, color: [0, 255, 153], scored: true}
  - {id: 79, name: arcade machine, color: [255, 92, 0], scored: true}
  - {id: 80, name: hovel, color: [255, 0, 255], scored: true}
  - {id: 81, name: bus, color: [255, 0, 245], scored: true}
  - {id: 82, name: towel, color: [255, 0, 102], scored: true}
  - {id: 83, name: light, color: [255, 173, 0], scored: true}
  - {id: 84, name: truck, color: [255, 0, 20], scored: true}
  - {id: 85, name: tower, color: [255, 184, 184], scored: true}
  - {id: 86, name: chandelier, color: [0, 31, 255], scored: true}
  - {id: 87, name: awning, color: [0, 255, 61], scored: true}
  - {id: 88, name: streetlight, color: [0, 71, 255], scored: true}
  - {id: 89, name: booth, color: [255, 0, 204], scored: true}
  - {id: 90, name: television, color: [0, 255, 194], scored: true}
  - {id: 91, name: airplane, color: [0, 255, 82], scored: true}
  - {id: 92, name: dirt track, color: [0, 10, 255], scored: true}
  - {id: 93, name: apparel, color: [0, 112, 255], scored: true}
  - {id: 94, name: pole, color: [51, 0, 255], scored: true}
  - {id: 95, name: land, color: [0, 194, 255], scored: true}
  - {id: 96, name: bannister, color: [0, 122, 255], scored: true}
  - {id: 97, name: escalator, color: [0, 255, 163], scored: true}
  - {id: 98, name: ottoman, color: [255, 153, 0], scored: true}
  - {id: 99, name: bottle, color: [0, 255, 10], scored: true}
  - {id: 100, name: buffet, color: [255, 112, 0], scored: true}
  - {id: 101, name: poster, color: [143, 255, 0], scored: true}
  - {id: 102, name: stage, color: [82, 0, 255], scored: true}
  - {id: 103, name: van, color: [163, 255, 0], scored: true}
  - {id: 104, name: ship, color: [255, 235, 0], scored: true}
  - {id: 105, name: fountain, color: [8, 184, 170], scored: true}
  - {id: 106, name: conveyer belt, color: [133, 0, 255], scored: true}
  - {id: 107, name: canopy, color: [0, 255, 92], scored: true}
  - {id: 108, name: washer, color: [184, 0, 255], scored: true}
  - {id: 109, name: plaything, color: [255, 0, 31], scored: true}
  - {id: 110, name: swimming pool, color: [0, 184, 255], scored: true}
  - {id: 111, name: stool, color: [0, 214, 255], scored: true}
  - {id: 112, name: barrel, color: [255, 0, 112], scored: true}
  - {id: 113, name: basket, color: [92, 255, 0], scored: true}
  - {id: 114, name: waterfall, color: [0, 224, 255], scored: true}
  - {id: 115, name: tent, color: [112, 224, 255], scored: true}
  - {id: 116, name: bag, color: [70, 184, 160], scored: true}
  - {id: 117, name: minibike, color: [163, 0, 255], scored: true}
  - {id: 118, name: cradle, color: [153, 0, 255], scored: true}
  - {id: 119, name: oven, color: [71, 255, 0], scored: true}
  - {id: 120, name: ball, color: [255, 0, 163], scored: true}
  - {id: 121, name: food, color: [255, 204, 0], scored: true}
  - {id: 122, name: step, color: [255, 0, 143], scored: true}
  - {id: 123, name: tank, color: [0, 255, 235], scored: true}
  - {id: 124, name: trade name, color: [133, 255, 0], scored: true}
  - {id: 125, name: microwave, color: [255, 0, 235], scored: true}
  - {id: 126, name: pot, color: [245, 0, 255], scored: true}
  - {id: 127, name: animal, color: [255, 0, 122], scored: true}
  - {id: 128, name: bicycle, color: [255, 245, 0], scored: true}
  - {id: 129, name: lake, color: [10, 190, 212], scored: true}
  - {id: 130, name: dishwasher, color: [214, 255, 0], scored: true}
  - {id: 131, name: screen, color: [0, 204, 255], scored: true}
  - {id: 132, name: blanket, color: [20, 0, 255], scored: true}
  - {id: 133, name: sculpture, color: [255, 255, 0], scored: true}
  - {id: 134, name: hood, color: [0, 153, 255], scored: true}
  - {id: 135, name: sconce, color: [0, 41, 255], scored: true}
  - {id: 136, name: vase, color: [0, 255, 204], scored: true}
  - {id: 137, name: traffic light, color: [41, 0, 255], scored: true}
  - {id: 138, name: tray, color: [41, 255, 0], scored: true}
  - {id: 139, name: ashcan, color: [173, 0, 255], scored: true}
  - {id: 140, name: fan, color: [0, 245, 255], scored: true}
  - {id: 141, name: pier, color: [71, 0, 255], scored: true}
  - {id: 142, name: crt screen, color: [122, 0, 255], scored: true}
  - {id: 143, name: plate, color: [0, 255, 184], scored: true}
  - {id: 144, name: monitor, color: [0, 92, 255], scored: true}
  - {id: 145, name: bulletin board, color: [184, 255, 0], scored: true}
  - {id: 146, name: shower, color: [0, 133, 255], scored: true}
  - {id: 147, name: radiator, color: [255, 214, 0], scored: true}
  - {id: 148, name: glass, color: [25, 194, 194], scored: true}
  - {id: 149, name: clock, color: [102, 255, 0], scored: true}
  - {id: 150, name: flag, color: [92, 0, 255], scored: true}
