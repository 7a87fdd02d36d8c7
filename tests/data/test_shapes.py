"""Shapes against the tools' own drawing, and malformed ones."""

import json
import pickle
import random
import re
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from tests.data.exports import (
    FILES,
    HEIGHT,
    STAIN,
    WALL,
    WIDTH,
    WINDOW,
    coco,
    cvat,
    labelme,
    names_in,
    one_frame,
    png,
    rle,
    supervisely,
    text,
    write,
    yolo,
)
from tests.helpers import SIZE, blocks
from unitax import UnitaxError
from unitax.data.sources import coco as coco_source
from unitax.data.sources import jsonfile, shapes

pytestmark = pytest.mark.filterwarnings("ignore:__array__")  # pycocotools' own, in `decode`


def read(root, encoding, content, **keys):
    write(root / FILES[encoding], content)
    return names_in(one_frame(root, encoding, **keys))


def as_coco(*segmentations):
    return coco(["a.jpg"], [{"category_id": 2, "segmentation": one} for one in segmentations])


def as_cvat(shapes):
    return cvat([("a.jpg", "")], shapes)


def polygons(count):
    """Tangled ones, which stick out of the frame."""
    rng = np.random.default_rng(0)
    return [rng.uniform(-8, (WIDTH + 8, HEIGHT + 8), (rng.integers(3, 8), 2)).round(2) for _ in range(count)]


def differs_inside(ours, theirs):
    """Whether they differ other than on the outline."""
    outline = cv2.morphologyEx(theirs.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return ((ours != theirs) & (outline == 0)).any()


def test_polygons_agree_with_pycocotools(tmp_path):
    wrong, all_of_them = 0, polygons(30)
    for parts in [all_of_them[:2], *([one] for one in all_of_them)]:
        flat = [part.ravel().tolist() for part in parts]
        theirs = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(flat, *SIZE))) > 0
        ours = read(tmp_path, "coco", as_coco(flat)) == "wall"
        assert not differs_inside(ours, theirs)
        wrong += (ours != theirs).sum()
    assert wrong < 10


def test_rle_is_exact(tmp_path):
    inner = np.pad(blocks([0, 1], 1, (20, 20), 1), ((3, 25), (30, 14)))
    for mask in (blocks([0, 1], 0), blocks([0, 1], 0, side=1), inner, np.ones(SIZE), np.zeros(SIZE)):
        flat = np.concatenate([[0], mask.ravel("F"), [2]])
        counts = np.diff(np.flatnonzero(np.diff(flat)), prepend=0).tolist()
        for segmentation in (rle(mask), {"size": SIZE, "counts": counts}):
            assert np.array_equal(read(tmp_path, "coco", as_coco(segmentation)) == "wall", mask > 0)


def pillow_draws(points, kind):
    """With the calls that LabelMe makes, which itself cannot be imported without Qt."""
    picture = Image.new("L", SIZE[::-1])
    if kind == "circle":
        radius = np.hypot(*np.subtract(*points))
        ImageDraw.Draw(picture).ellipse([*np.subtract(points[0], radius), *np.add(points[0], radius)], 1, 1)
    else:
        ImageDraw.Draw(picture).polygon([tuple(point) for point in points], 1, 1)
    return np.asarray(picture) > 0


def test_shapes_agree_with_labelme(tmp_path):
    for points, kind in [*((one, "polygon") for one in polygons(30)), *((one[:2], "circle") for one in polygons(10))]:
        ours = read(tmp_path, "labelme", labelme([{"label": "wall", "points": points.tolist(), "shape_type": kind}]))
        assert not differs_inside(ours == "wall", pillow_draws(points.tolist(), kind))


@pytest.mark.parametrize(
    ("encoding", "content"), [("cvat", cvat([("a.jpg", "")])), ("labelme", labelme()), ("supervisely", supervisely())]
)
def test_brush_strokes_are_exact(tmp_path, encoding, content):
    assert np.array_equal(read(tmp_path, encoding, content) == "stain", np.pad(STAIN, ((40, 5), (50, 10))) > 0)


def test_a_tools_order_comes_before_size(tmp_path):
    later_wall = labelme([{"label": "window", "points": WINDOW}, {"label": "wall", "points": WALL}])
    assert read(tmp_path, "labelme", later_wall)[15, 25] == "wall"
    for layer, on_top in (("-1", "wall"), ("0", "window")):
        assert read(tmp_path, "cvat", as_cvat(None).replace('z_order="1"', f'z_order="{layer}"'))[15, 25] == on_top


def test_holes_and_turned_ellipses(tmp_path):
    holed = {"classTitle": "wall", "geometryType": "polygon", "points": {"exterior": WALL, "interior": [WINDOW]}}
    names = read(tmp_path, "supervisely", supervisely([holed]))
    assert (names[15, 25], names[25, 10]) == ("background", "wall")
    names = read(tmp_path, "cvat", as_cvat('<ellipse label="wall" cx="30" cy="24" rx="20" ry="4" rotation="45"/>'))
    assert (names[34, 40], names[14, 40]) == ("wall", "background")  # clockwise
    assert (names == "wall").sum() == pytest.approx(np.pi * 20 * 4, rel=0.03)


def test_what_is_no_mask_is_void_but_keeps_masks_of_its_class(tmp_path):
    drawn = labelme(
        [
            {"label": "wall", "points": WALL},
            {"label": "wall", "points": [[0, 0], [44, 12]], "shape_type": "rectangle"},
            {"label": "car", "points": [[6, 20], [12, 26]], "shape_type": "rectangle"},
            {"label": "crack", "points": [[4, 42], [30, 42]], "shape_type": "line"},
            {"label": "nail", "points": [[55, 30]], "shape_type": "point"},
            {"label": "__ignore__", "points": [[50, 0], [60, 0], [60, 10]]},
            {"label": "_background_", "points": WINDOW},
        ]
    )
    spots = {(6, 6): "wall", (1, 1): None, (23, 9): None, (42, 20): None, (32, 55): None, (2, 58): None}
    for keys, more in (
        ({}, {(15, 25): "background", (46, 60): "background"}),
        ({"undrawn": "void"}, {(15, 25): "background", (46, 60): None}),
        ({"boxes": "fill"}, {(1, 1): "wall", (23, 9): "car"}),
    ):
        names = read(tmp_path, "labelme", drawn, **keys)
        assert {spot: names[spot] for spot in spots | more} == spots | more


def test_a_renamed_class_keeps_its_label(tmp_path):
    classes = [{"id": 0, "name": "background"}, {"id": 1, "name": "facade"}]
    with pytest.raises(UnitaxError, match=r"annotation 0 has the class 'wall'.*'label'"):
        read(tmp_path, "coco", as_coco([np.ravel(WALL).tolist()]), classes=classes)
    classes[1]["label"] = "wall"
    assert read(tmp_path, "coco", as_coco([np.ravel(WALL).tolist()]), classes=classes)[9, 9] == "facade"


def test_a_shared_file_is_parsed_once_and_frames_only_point_into_its_index(tmp_path, monkeypatch):
    def frame_of(data):
        write(tmp_path / "a.json", data)
        return one_frame(tmp_path, "coco", skip="b").frames("train")[0]

    data = coco(["a.jpg", "b.jpg"])
    data["annotations"][0]["segmentation"] = [np.random.default_rng(0).uniform(0, 40, 4000).tolist()]
    first = frame_of(data)
    assert len(pickle.dumps(first)) < 1000
    with monkeypatch.context() as patch:
        patch.delattr(coco_source, "read_file")
        assert one_frame(tmp_path, "coco", skip="b").frames("train") == [first]
    data["annotations"][0]["id"], data["annotations"][-1]["category_id"] = 99, 2
    assert frame_of(data).shapes_digest == first.shapes_digest
    data["annotations"][0]["category_id"] = 2
    changed = frame_of(data)
    assert changed.shapes_digest != first.shapes_digest
    with open(changed.place[0], "r+b") as file:
        file.seek(500)
        file.write(b"damage")
    with pytest.raises(UnitaxError, match="Run the command again"):
        names_in(one_frame(tmp_path, "coco", skip="b"))
    assert names_in(one_frame(tmp_path, "coco", skip="b"))[25, 10] == "wall"


def test_large_frames_are_drawn_the_same_without_keeping_their_patches(tmp_path, monkeypatch):
    kept = read(tmp_path, "coco", coco(["a.jpg"]))
    monkeypatch.setattr(shapes, "_KEPT", 0)
    assert np.array_equal(read(tmp_path, "coco", coco(["a.jpg"])), kept)


def bitmap(content):
    return supervisely([{"classTitle": "wall", "bitmap": {"origin": [0, 0], "data": text(content)}}])


def huge_png():
    """Its header claims 9000x9000."""
    header = b"IHDR" + (9000).to_bytes(4) * 2 + png(STAIN)[24:29]
    return png(STAIN)[:12] + header + zlib.crc32(header).to_bytes(4) + png(STAIN)[33:]


ENTITIES = '<!DOCTYPE a [<!ENTITY a "aaaaaaaaaa"><!ENTITY b "&a;&a;&a;&a;&a;&a;">]><annotations>&b;</annotations>'
MALFORMED = [
    ("coco", as_coco([[1, 2, 3, 4, 5, 6, 7]]), "a.jpg': annotation 0 .*7 coordinates"),
    ("coco", as_coco([[1, 2, 3, 4, 5, float("nan")]]), "annotation 0 .*no number"),
    ("coco", as_coco([[1, 2, 3, 4, 5, 1e12]]), "annotation 0 .*beyond"),
    ("coco", as_coco([[0, 0, 9e5, 9e5] * 50]), "annotation 0 .*outlines are limited"),
    ("coco", as_coco({"size": SIZE, "counts": [5, 5]}), "annotation 0 .*covers 10 pixels"),
    ("coco", as_coco({"size": SIZE, "counts": [2**40, 5]}), "annotation 0 .*covers"),
    ("coco", as_coco({"size": SIZE, "counts": [3073, -1]}), "annotation 0 .*positive"),
    ("coco", as_coco(rle(np.ones((9, 9))) | {"size": SIZE}), "annotation 0 .*covers 81 pixels"),
    ("coco", as_coco({"size": SIZE, "counts": "o" * 99 + "0"}), "annotation 0 .*damaged"),
    ("coco", as_coco(rle(np.ones(SIZE[::-1]))), "annotation 0 .*RLE is for 48x64"),
    ("coco", coco(["a.jpg"], [{"category_id": 55, "bbox": [1, 1, 2, 2]}]), "annotation 0 is for category 55"),
    ("coco", json.dumps(coco(["a.jpg"])).replace('"height": 48', '"height": 9000000'), "image number 1 .*limit"),
    ("coco", json.dumps(coco(["a.jpg"]))[:-9], "not valid JSON"),
    ("coco", "[" * 100_000, "not valid JSON"),
    ("cvat", ENTITIES, "XML entities"),
    ("cvat", '<!DOCTYPE a [<!ENTITY a SYSTEM "a.jpg">]><annotations>&a;</annotations>', "XML entities"),
    ("cvat", "<annotations>" + "<a>" * 100, "limit of 32 levels"),
    ("cvat", '<annotations><track id="0"/></annotations>', "CVAT for video"),
    ("cvat", as_cvat('<mask label="wall" rle="1, 2" left="0" top="0" width="4" height="3"/>'), "shape 1 .*covers 3"),
    ("cvat", as_cvat('<mask label="wall" rle="0, 81000000" left="0" top="0" width="9000" height="9000"/>'), "not fit"),
    ("cvat", as_cvat('<polygon label="wall" points="1,2;3;4,5"/>'), "shape 1 .*malformed"),
    ("labelme", labelme([{"label": "wall"}]), "shape 1 has no 'points'"),
    ("labelme", labelme([{"label": "wall", "points": WALL, "shape_type": "blob"}]), "shape 1 .*'blob'"),
    ("labelme", labelme([{"label": "wall", "points": WALL, "shape_type": "mask", "mask": text(huge_png())}]), "fit"),
    ("labelme", labelme() | {"imageData": "A" * 3_000_000}, "over the limit of 2 MB"),
    ("yolo", "0 .1 .1 .5 .1 .5 .5\n0 10 10 50 10 50 40", "line 2 .*from 0 to 1"),
    ("yolo", "0 .1 .1 .5 .1 .5 .5 .9", "line 1 .*one number too many"),
    ("yolo", "0 0 0 1 0 1 1\n" * 100_001, "limit of 100,000 shapes"),
    ("yolo", "70000 0 0 1 0 1 1", "line 1 .*not from 0 to"),
    ("supervisely", json.dumps(supervisely()).replace('"wall"', "1"), "object 2 has the class '1'"),
    ("yolo", "17 .1 .1 .5 .1 .5 .5", "line 1 has the class 17"),
    ("supervisely", bitmap(zlib.compress(bytes(30_000_000), 1)), "object 1 .*over the limit"),
    ("supervisely", bitmap(zlib.compress(huge_png())), "object 1 .*9000x9000"),
    ("supervisely", bitmap(zlib.compress(b"no picture")), "object 1: it is no image"),
]  # fmt: skip


@pytest.mark.parametrize(("encoding", "content", "message"), MALFORMED, ids=[case[2] for case in MALFORMED])
def test_a_malformed_shape_is_named_with_its_file_in_little_memory(tmp_path, monkeypatch, encoding, content, message):
    monkeypatch.setattr(jsonfile, "MAX_FILE_BYTES", 2 << 20)
    monkeypatch.setattr("unitax.data.sources.supervisely.MAX_SHAPE_BYTES", 1 << 20)
    write(tmp_path / FILES[encoding], content)
    dataset = one_frame(tmp_path, encoding)
    tracemalloc.start()
    try:
        with pytest.raises(UnitaxError, match=f"{FILES[encoding]}.*{message}"):
            names_in(dataset)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


VALUES = ["null", "true", "-1", "0", "0.5", "1e308", "NaN", "-Infinity", "9" * 30, "99999", '""', '"x"', "[]", "{}"]
VALUES += ["[[]]", "[1]", "[[1, 2]]", '{"counts": 1}', "3", "47.5", "70", "-9"]
SCRAPS = ["nan", "", ";", ",", "<a/>", "&x;", "\0", "é", '"', "]"]
WHOLE = {
    "coco": coco(["a.jpg"]),
    "cvat": as_cvat(None),
    "labelme": labelme(),
    "yolo": yolo(),
    "supervisely": supervisely(),
}


def mutated(content, rng):
    """With a value, a list or a letter replaced, mostly so that the file still parses."""
    pattern = rng.choice([r'(?<=[ "\[,;])[\d.]+\b'] * 3 + [r'"[^"]*"(?=[,} /])', r"\[[^\[\]]*\]", r"\{[^{}]*\}", "."])
    found = rng.choice(list(re.finditer(pattern, content)) or list(re.finditer(".", content)))
    other = rng.choice([*VALUES, *VALUES, *SCRAPS, f'"{rng.choice(VALUES + SCRAPS)}"', found[0] * 2])
    return content[: found.start()] + other + content[found.end() :]


def fuzz(root, encoding, rounds):
    """How many damaged files were refused. Any other end than labels or a refusal that names the file fails."""
    rng, refused, dataset = random.Random(encoding), 0, one_frame(root, encoding)
    for _ in range(rounds):
        content = WHOLE[encoding] if isinstance(WHOLE[encoding], str) else json.dumps(WHOLE[encoding])
        for _ in range(rng.choice([1, 1, 2])):
            content = mutated(content, rng)
        write(root / FILES[encoding], content)
        try:
            assert names_in(dataset).ndim == 2
        except UnitaxError as error:
            assert FILES[encoding] in str(error), content
            refused += 1
    return refused


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("encoding", FILES)
def test_damaged_files_give_labels_or_a_refusal(tmp_path, encoding):
    assert 50 < fuzz(tmp_path, encoding, 300) < 300
