# The panoptic labels, read as classes. COCO's own metric is panoptic quality; mIoU over the 133 is a convention.
name: coco
title: COCO 2017, panoptic
homepage: https://cocodataset.org
licence: unknown
download: [train2017.zip, val2017.zip, panoptic_annotations_trainval2017.zip and the two zips inside it]
layouts:
  - images: "{split}/*"
    masks: "annotations/panoptic_{split}/*"
    encoding: panoptic
    segments: "annotations/panoptic_{split}.json"
splits:
  train: {folder: train2017}
  val: {folder: val2017}
exif: stored
void: 0
scoring: cityscapes
classes:
  - {id: 0, name: unlabeled, color: [0, 0, 0], scored: false}
  - {id: 1, name: person}
  - {id: 2, name: bicycle}
  - {id: 3, name: car}
  - {id: 4, name: motorcycle}
  - {id: 5, name: airplane}
  - {id: 6, name: bus}
  - {id: 7, name: train}
  - {id: 8, name: truck}
  - {id: 9, name: boat}
  - {id: 10, name: traffic light}
  - {id: 11, name: fire hydrant}
  - {id: 13, name: stop sign}
  - {id: 14, name: parking meter}
  - {id: 15, name: bench}
  - {id: 16, name: bird}
  - {id: 17, name: cat}
  - {id: 18, name: dog}
  - {id: 19, name: horse}
  - {id: 20, name: sheep}
  - {id: 21, name: cow}
  - {id: 22, name: elephant}
  - {id: 23, name: bear}
  - {id: 24, name: zebra}
  - {id: 25, name: giraffe}
  - {id: 27, name: backpack}
  - {id: 28, name: umbrella}
  - {id: 31, name: handbag}
  - {id: 32, name: tie}
  - {id: 33, name: suitcase}
  - {id: 34, name: frisbee}
  - {id: 35, name: skis}
  - {id: 36, name: snowboard}
  - {id: 37, name: sports ball}
  - {id: 38, name: kite}
  - {id: 39, name: baseball bat}
  - {id: 40, name: baseball glove}
  - {id: 41, name: skateboard}
  - {id: 42, name: surfboard}
  - {id: 43, name: tennis racket}
  - {id: 44, name: bottle}
  - {id: 46, name: wine glass}
  - {id: 47, name: cup}
  - {id: 48, name: fork}
  - {id: 49, name: knife}
  - {id: 50, name: spoon}
  - {id: 51, name: bowl}
  - {id: 52, name: banana}
  - {id: 53, name: apple}
  - {id: 54, name: sandwich}
  - {id: 55, name: orange}
  - {id: 56, name: broccoli}
  - {id: 57, name: carrot}
  - {id: 58, name: hot dog}
  - {id: 59, name: pizza}
  - {id: 60, name: donut}
  - {id: 61, name: cake}
  - {id: 62, name: chair}
  - {id: 63, name: couch}
  - {id: 64, name: potted plant}
  - {id: 65, name: bed}
  - {id: 67, name: dining table}
  - {id: 70, name: toilet}
  - {id: 72, name: tv}
  - {id: 73, name: laptop}
  - {id: 74, name: mouse}
  - {id: 75, name: remote}
  - {id: 76, name: keyboard}
  - {id: 77, name: cell phone}
  - {id: 78, name: microwave}
  - {id: 79, name: oven}
  - {id: 80, name: toaster}
  - {id: 81, name: sink}
  - {id: 82, name: refrigerator}
  - {id: 84, name: book}
  - {id: 85, name: clock}
  - {id: 86, name: vase}
  - {id: 87, name: scissors}
  - {id: 88, name: teddy bear}
  - {id: 89, name: hair drier}
  - {id: 90, name: toothbrush}
  - {id: 92, name: banner}
  - {id: 93, name: blanket}
  - {id: 95, name: bridge}
  - {id: 100, name: cardboard}
  - {id: 107, name: counter}
  - {id: 109, name: curtain}
  - {id: 112, name: door-stuff}
  - {id: 118, name: floor-wood}
  - {id: 119, name: flower}
  - {id: 122, name: fruit}
  - {id: 125, name: gravel}
  - {id: 128, name: house}
  - {id: 130, name: light}
  - {id: 133, name: mirror-stuff}
  - {id: 138, name: net}
  - {id: 141, name: pillow}
  - {id: 144, name: platform}
  - {id: 145, name: playingfield}
  - {id: 147, name: railroad}
  - {id: 148, name: river}
  - {id: 149, name: road}
  - {id: 151, name: roof}
  - {id: 154, name: sand}
  - {id: 155, name: sea}
  - {id: 156, name: shelf}
  - {id: 159, name: snow}
  - {id: 161, name: stairs}
  - {id: 166, name: tent}
  - {id: 168, name: towel}
  - {id: 171, name: wall-brick}
  - {id: 175, name: wall-stone}
  - {id: 176, name: wall-tile}
  - {id: 177, name: wall-wood}
  - {id: 178, name: water-other}
  - {id: 180, name: window-blind}
  - {id: 181, name: window-other}
  - {id: 184, name: tree-merged}
  - {id: 185, name: fence-merged}
  - {id: 186, name: ceiling-merged}
  - {id: 187, name: sky-other-merged}
  - {id: 188, name: cabinet-merged}
  - {id: 189, name: table-merged}
  - {id: 190, name: floor-other-merged}
  - {id: 191, name: pavement-merged}
  - {id: 192, name: mountain-merged}
  - {id: 193, name: grass-merged}
  - {id: 194, name: dirt-merged}
  - {id: 195, name: paper-merged}
  - {id: 196, name: food-other-merged}
  - {id: 197, name: building-other-merged}
  - {id: 198, name: rock-merged}
  - {id: 199, name: wall-other-merged}
  - {id: 200, name: rug-merged}
