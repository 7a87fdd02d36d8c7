"""A model of segmentation_models.pytorch in unitax's loop. Run `unitax demo` first: python smp_model.py [STEPS]"""

import sys

import unitax

segmenter = unitax.train(
    [f"runs/demo/{name}.yaml" for name in ("north", "east", "west")],
    taxonomy="runs/demo/taxonomy.yaml",
    model="smp:FPN",
    backbone="resnet10t",
    weights="none",  # drawn scenes need no download; leave this out for photos
    crop=96,
    steps=int(sys.argv[1]) if sys.argv[1:] else 300,
    out="runs/fpn",
)
print(f"mIoU {unitax.evaluate(segmenter, 'runs/demo/fine.yaml')['fine']['miou']:.3f}")
