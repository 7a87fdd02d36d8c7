"""One small scene, written as each labelling tool exports it."""

import base64
import json
import zlib
from io import BytesIO

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from tests.helpers import SIZE, photo, save
from unitax.data.card import Card
from unitax.data.dataset import Dataset
from unitax.data.reader import Reader
from unitax.drafting.exports import find_export

HEIGHT, WIDTH = SIZE
WINDOW = [[20, 10], [30, 10], [30, 20], [20, 20]]  # listed before the wall that it lies on, where there is no order
WALL = [[4, 4], [40, 4], [40, 30], [4, 30]]
BOX = [[46, 4], [60, 14]]  # of a car
STAIN = np.uint8([[1, 1, 0, 0], [1, 1, 1, 1], [0, 1, 0, 0]])  # at (50, 40)
SPOTS = {(15, 25): "window", (25, 10): "wall", (8, 50): None, (44, 4): "background", (40, 50): "stain"}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def png(pixels, **options):
    Image.fromarray(pixels).save(file := BytesIO(), "PNG", **options)
    return file.getvalue()


def text(content):
    return base64.b64encode(content).decode()


def rle(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}


def coco(names, shapes=None):
    stain = np.zeros(SIZE, np.uint8)
    stain[40:43, 50:54] = STAIN
    shapes = shapes or [
        {"category_id": 7, "segmentation": [np.ravel(WINDOW).tolist()]},
        {"category_id": 2, "segmentation": [np.ravel(WALL).tolist()]},
        {"category_id": 9, "segmentation": [], "bbox": [46, 4, 14, 10]},
        {"category_id": 8, "segmentation": rle(stain)},
    ]
    classes = {2: "wall", 7: "window", 8: "stain", 9: "car"}
    return {
        "categories": [{"id": 0, "name": "wall", "supercategory": "none"}]
        + [{"id": id, "name": name} for id, name in classes.items()],
        "images": [{"id": id, "file_name": name, "height": HEIGHT, "width": WIDTH} for id, name in enumerate(names)],
        "annotations": [
            {"id": 10 * image + number, "image_id": image, **shape}
            for image in range(len(names))
            for number, shape in enumerate(shapes)
        ],
    }


def cvat(images, shapes=None):
    """`images` are (name, subset)."""
    window, wall = (";".join(f"{x},{y}" for x, y in points) for points in (WINDOW, WALL))
    shapes = shapes or (
        f'<polygon label="window" points="{window}" z_order="1"><attribute name="a">b</attribute></polygon>'
        f'<polygon label="wall" points="{wall}" z_order="0"/><tag label="day"/>'
        '<box label="car" xtl="46" ytl="4" xbr="60" ybr="14" z_order="0"/>'
        '<mask label="stain" rle="0, 2, 2, 4, 1, 1, 2" left="50" top="40" width="4" height="3" z_order="0"/>'
    )
    labels = "".join(f"<label><name>{name}</name><color>#102030</color></label>" for name in ("wall", "window", "car"))
    labels += "<label><name>day</name><type>tag</type></label>"
    body = "".join(
        f'<image id="{id}" name="{name}" subset="{subset}" width="{WIDTH}" height="{HEIGHT}">{shapes}</image>'
        for id, (name, subset) in enumerate(images)
    )
    return f'<?xml version="1.0"?><annotations><meta><task><labels>{labels}</labels></task></meta>{body}</annotations>'


def labelme(shapes=None):
    shapes = shapes or [
        {"label": "wall", "points": WALL, "shape_type": "polygon"},
        {"label": "window", "points": WINDOW, "shape_type": None},
        {"label": "car", "points": BOX, "shape_type": "rectangle"},
        {"label": "stain", "points": [[50, 40], [53, 42]], "shape_type": "mask", "mask": text(png(STAIN))},
    ]
    return {"shapes": shapes, "imagePath": "..\\a.jpg", "imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH}


def yolo():
    stain = [[50, 40], [54, 40], [54, 43], [50, 43]]
    shapes = [(1, WINDOW), (0, WALL), (3, [[53, 9], [14, 10]]), (2, stain)]
    lines = [f"{id} " + " ".join(f"{v:.5f}" for v in np.ravel(np.divide(xy, SIZE[::-1]))) for id, xy in shapes]
    return "\r\n".join(lines) + "\r\n\r\n"


YOLO_NAMES = "path: C:\\Users\\me\\data\ntrain: ../train/images\nnames: [wall, window, stain, car]\n"


def supervisely(objects=None):
    bitmap = {"origin": [50, 40], "data": text(zlib.compress(png(STAIN, transparency=0)))}
    objects = objects or [
        {"classTitle": "window", "geometryType": "polygon", "points": {"exterior": WINDOW, "interior": []}},
        {"classTitle": "wall", "geometryType": "polygon", "points": {"exterior": WALL, "interior": []}},
        {"classTitle": "car", "geometryType": "rectangle", "points": {"exterior": BOX, "interior": []}},
        {"classTitle": "stain", "geometryType": "bitmap", "bitmap": bitmap},
    ]
    return {"tags": [], "size": {"height": HEIGHT, "width": WIDTH}, "objects": objects}


def export(root, images, files):
    for number, name in enumerate(images):
        save(root / name, photo(number))
    for name, content in files.items():
        write(root / name, content)
    return root


def drafted(root, **keys):
    found = find_export(root)
    return Dataset(Card.model_validate({"name": "mine", "classes": found.classes} | found.keys | keys), root)


FILES = {"coco": "a.json", "cvat": "a.xml", "labelme": "a.json", "yolo": "a.txt", "supervisely": "a.json"}


def one_frame(root, encoding, **keys):
    """A dataset of a.jpg and its file of FILES, which the caller writes."""
    save(root / "a.jpg", photo(0))
    layout = {"images": "*", "masks": FILES[encoding] if encoding in ("coco", "cvat") else "*", "encoding": encoding}
    classes = [{"id": id, "name": name} for id, name in enumerate(["wall", "window", "stain", "car", "background"])]
    return Dataset(Card.model_validate({"name": "t", "layouts": [layout], "classes": classes} | keys), root)


def names_in(dataset, frame=None):
    """Each pixel's class, or None."""
    rows = Reader(dataset.card).labels(frame or dataset.frames("train")[0])
    return np.array([*dataset.card.names, None])[rows]
