"""Writing labels as PNG masks, COCO JSON or a zip for CVAT, one frame at a time."""
