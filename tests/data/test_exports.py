"""Exports as the tools lay them out, from recognising them to their pixels."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.data.exports import (
    SPOTS,
    WALL,
    YOLO_NAMES,
    coco,
    cvat,
    drafted,
    export,
    labelme,
    names_in,
    png,
    supervisely,
    text,
    write,
    yolo,
)
from tests.helpers import blocks, photo, save
from unitax import UnitaxError
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader
from unitax.drafting.draft import Choices, draft_card
from unitax.drafting.exports import BoxesOnly, find_export

META = {"classes": [{"title": "wall", "shape": "polygon", "color": "#102030"}]}
# The images of train, those of val, other images, and the annotation files.
EXPORTS = {
    "roboflow": (
        ["train/a.rf.1.jpg"], ["valid/a.rf.1.jpg"], [],
        {f"{split}/_annotations.coco.json": coco(["a.rf.1.jpg"]) for split in ("train", "valid")},
    ),
    "coco's own, beside rivals": (
        ["train2017/a.jpg"], ["val2017/a.jpg"], ["masks/train2017/a.png"],
        {f"annotations/instances_{split}2017.json": coco(["a.jpg"]) for split in ("train", "val")}
        | {"annotations/boxes_train2017.json": coco(["a.jpg"], [{"category_id": 2, "bbox": [1, 1, 5, 5]}])},
    ),
    "coco for one folder of images": (
        ["JPEGImages/a.jpg"], ["JPEGImages/b.jpg"], ["JPEGImages/spare.jpg", "JPEGImages/a.png"],
        {"train.json": coco(["a.jpg"]), "val.json": coco(["D:\\x\\b.jpg"]), "all.json": coco(["a.jpg", "b.jpg"])},
    ),
    "coco with bare names of images in folders": (
        ["images/x/a.jpg", "images/y/b.jpg"], [], [],
        {"annotations/instances_default.json": coco(["a.jpg", "b.jpg"])},
    ),
    "coco with the splits in its names": (
        ["train/a.jpg"], ["val/a.jpg"], [], {"result.json": coco(["train/a.jpg", "val/a.jpg"])},
    ),
    "coco in batches": (
        ["one/images/a.jpg", "two/images/a.jpg"], [], [],
        {f"{batch}/annotations/instances_default.json": coco(["a.jpg"]) for batch in ("one", "two")},
    ),
    "coco with splits that lie differently": (
        ["photos/a.jpg"], ["more/b.jpg"], [], {"train.json": coco(["a.jpg"]), "x/my_val.json": coco(["b.jpg"])},
    ),
    "cvat task": (["images/x/a.jpg"], [], [], {"annotations.xml": cvat([("x/a.jpg", "default")])}),
    "cvat project": (
        ["images/Train/a.jpg"], ["images/Validation/a.jpg"], [],
        {"annotations.xml": cvat([("a.jpg", "Train"), ("a.jpg", "Validation")])},
    ),
    "cvat with other subsets too": (
        ["images/default/a.jpg", "images/Train/a.jpg"], ["images/val/a.jpg"], [],
        {"annotations.xml": cvat([("a.jpg", subset) for subset in ("default", "Train", "val")])},
    ),
    "labelme": (["a.jpg", "x/é.1.JPG"], [], ["spare.jpg"], {"a.json": labelme(), "x/é.1.json": labelme()}),
    "labelme in its own folders": (
        ["img/train/a.jpg"], ["img/val/a.jpg"], [], {"json/train/a.json": labelme(), "json/val/a.json": labelme()},
    ),
    "ultralytics": (
        ["images/train/a.jpg"], ["images/val/a.jpg"], [],
        {"labels/train/a.txt": yolo(), "labels/val/a.txt": yolo(), "data.yaml": YOLO_NAMES},
    ),
    "yolo with its list among the labels": (
        ["images/a.png"], [], [], {"labels/a.txt": yolo(), "labels/classes.txt": "wall\nwindow\nstain\ncar\n"},
    ),
    "yolo with its names a folder up": (
        ["train/images/a.jpg"], ["valid/images/b.jpg"], [],
        {"train/labels/a.txt": yolo(), "valid/labels/b.txt": yolo()}
        | {"../data.yaml": "names: {0: wall, 1: window, 2: stain, 3: car}"},
    ),
    "supervisely": (
        ["train/img/a.jpg"], ["val/img/a.jpg"], [],
        {"train/ann/a.jpg.json": supervisely(), "val/ann/a.json": supervisely(), "meta.json": META},
    ),
    "supervisely with other datasets too": (
        ["ds0/img/a.jpg", "ds1/img/a.jpg"], ["val/img/a.jpg"], ["ds0/masks_machine/a.png"],
        {f"{name}/ann/a.jpg.json": supervisely() for name in ("ds0", "ds1", "val")} | {"meta.json": META},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_recognised_and_read_in_place(tmp_path, name):
    train, val, others, files = EXPORTS[name]
    root = export(tmp_path / "my test set", train + val + others, files)
    dataset = drafted(root)
    assert sorted(dataset.card.names) == ["background", "stain", "wall", "window"]
    assert find_export(root).left_out == {("box", "car"): len(train + val)}
    for split, images in (("train", train), ("val", val)):
        index = dataset.index(split)
        assert not index.faults and sorted(frame.image for frame in index.frames) == sorted(
            str(root / i) for i in images
        )
        for frame in index.frames:
            names = names_in(dataset, frame)
            assert {spot: names[spot] for spot in SPOTS} == SPOTS
            assert Reader(dataset.card).size(frame) == names.shape == Reader(dataset.card).read(frame)[0].shape[:2]


def test_shapes_are_counted_alike_beyond_the_frames_that_are_checked(tmp_path, monkeypatch):
    checked = find_export(export(tmp_path, ["a.jpg", "b.jpg"], {"a.json": coco(["a.jpg", "b.jpg"])}))
    monkeypatch.setattr("unitax.drafting.exports._CHECKED", 0)
    assert find_export(tmp_path) == checked


def test_masks_are_no_export(tmp_path):
    export(
        tmp_path, ["images/a.jpg"], {"images/a.txt": "a caption", "info.json": {"images": 1}, "a.xml": "<annotation/>"}
    )
    save(tmp_path / "masks/a.png", blocks([0, 1], 0))
    assert find_export(tmp_path) is None


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": coco(["a.jpg"], [{"category_id": 2, "bbox": [1, 1, 5, 5], "segmentation": []}])},
        {"a.xml": cvat([("a.jpg", "")], '<box label="car" xtl="1" ytl="1" xbr="5" ybr="5"/>')},
        {"a.json": labelme([{"label": "car", "shape_type": "rectangle", "points": [[1, 1], [5, 5]]}])},
        {"a.txt": "0 0.5 0.5 0.1 0.1\n"},
    ],
)
def test_boxes_alone_are_refused_by_name(tmp_path, files):
    with pytest.raises(BoxesOnly, match="only boxes, which are not masks"):
        find_export(export(tmp_path, ["a.jpg"], files))


def test_images_that_were_not_exported_are_named(tmp_path):
    export(tmp_path, [], {"annotations.xml": cvat([("a.jpg", ""), ("gone.jpg", "")])})
    with pytest.raises(UnitaxError, match=r"none of its images, such as 'a\.jpg'"):
        find_export(tmp_path)
    assert drafted(export(tmp_path, ["a.jpg"], {})).index("train").unpaired == ["gone"]
    assert len(drafted(tmp_path, skip="gone").frames("train")) == 1


def test_a_yolo_image_without_a_file_shows_nothing(tmp_path):
    dataset = drafted(export(tmp_path, ["images/a.jpg", "images/b.jpg"], {"labels/a.txt": yolo()}))
    assert (names_in(dataset, dataset.frames("train")[1]) == "background").all()
    assert dataset.card.names == ["class_0", "class_1", "class_2", "background"]


def test_an_image_inside_a_labelme_file_is_read(tmp_path):
    dataset = drafted(export(tmp_path, [], {"a.json": labelme() | {"imageData": text(png(photo(3)))}}))
    assert np.array_equal(Reader(dataset.card).read(dataset.frames("train")[0])[0], photo(3))


@pytest.mark.parametrize(("stored", "rule"), [((48, 64), "stored"), ((64, 48), "viewer")])
def test_the_stated_size_tells_whether_a_tool_turned_the_image(tmp_path, stored, rule):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "a.jpg", photo(0, stored), exif=exif)
    dataset = drafted(export(tmp_path, [], {"a.json": coco(["a.jpg"])}))
    assert dataset.card.exif == rule and Reader(dataset.card).read(dataset.frames("train")[0])[1].shape == (48, 64)


def test_labels_that_differ_in_letter_case_stay_apart_where_they_are_declared(tmp_path):
    shapes = "".join(f'<polygon label="{n}" points="{x},0;{x + 9},0;{x},9"/>' for n, x in (("R", 0), ("r", 20)))
    names = names_in(drafted(export(tmp_path / "cvat", ["a.jpg"], {"a.xml": cvat([("a.jpg", "")], shapes)})))
    assert names[1, 1] == "R" and names[1, 21].startswith("r ")
    typed = labelme([{"label": label, "points": WALL} for label in ("Wall", "wall ", "__ignore__", "_background_")])
    assert drafted(export(tmp_path / "labelme", ["a.jpg"], {"a.json": typed})).card.names == ["background", "Wall"]


@pytest.mark.slow
def test_the_real_samples(real_data):
    if not (real_data / "samples").is_dir():
        pytest.skip("the samples are not beside the data")
    dataset, agree = drafted(real_data / "samples/roboflow_coco"), []
    ids = np.array([entry.ids[0] for entry in dataset.card.table])
    for frame in dataset.frames("train") + dataset.frames("val"):
        (path,) = real_data.glob(f"facades/masks/*/{frame.key.partition('_png_jpg')[0]}.png")
        rows = cv2.resize(Reader(dataset.card).labels(frame), (384, 384), interpolation=cv2.INTER_NEAREST_EXACT)
        agree.append(np.mean(ids[rows] == cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)))
    assert len(agree) == 12 and min(agree) > 0.97
    (official,) = open_datasets(f"coco={real_data}/samples/coco")
    assert len(official.card.scored_rows) == 133 and len(official.frames("train")) == 10
    assert {"train", "railroad"} <= set(names_in(official).ravel())


def initialised(root):
    return open_datasets(str(write(root.parent / "mine.yaml", draft_card(root, "mine", root.parent, Choices()).text)))[
        0
    ]


def images_of(dataset):
    splits = {split: dataset.frames(split) for split in dataset.card.splits}
    return {split: " ".join(frame.image.rpartition("/")[2][:-4] for frame in splits[split]) for split in splits}


def ultralytics(root, frames, files):
    return export(
        root, [f"images/{key}.jpg" for key in frames], {f"labels/{key}.txt": yolo() for key in frames} | files
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("train: [images/day, images/night]\nval: images/test", {"train": "a b c", "val": "d"}),
        ("path: ../x\ntrain: images/night/\nval: ../images/day\ntest:", {"train": "c", "val": "a b"}),
        ("train: images\nval: 'D:\\y\\images\\night'\ntest: images/test", {"train": "a b", "val": "c", "test": "d"}),
        ("train: [images/day]\nval: images/test", {"train": "a b", "val": "d"}),
        ("train: one.txt\nval: lists/two.txt", {"train": "a d", "val": "b"}),
    ],
)
def test_the_splits_of_a_data_yaml_are_kept(tmp_path, settings, expected):
    lists = {"one.txt": "./images/day/a.jpg\r\n/home/me/images/test/d.jpg\n\n", "lists/two.txt": "images/day/b.jpg"}
    files = lists | {"data.yaml": f"{settings}\nnames: [wall, window, stain, car]"}
    root = ultralytics(tmp_path / "in", ["day/a", "day/b", "night/c", "test/d"], files)
    assert images_of(initialised(root)) == expected


def test_a_held_out_folder_without_labels_is_not_trained_on(tmp_path):
    files = {"data.yaml": "train: [images/day, images/night]\nval: images/dusk\nnames: [wall, window, stain, car]"}
    root = export(ultralytics(tmp_path / "in", ["day/a", "night/b"], files), ["images/dusk/c.jpg"], {})
    assert images_of(initialised(root)) == {"train": "a", "val": "b"}


def test_only_the_folders_under_train_are_trained_on_where_val_is_mistyped(tmp_path):
    files = {"data.yaml": "train: [images/day, images/night]\nval: images/dsuk\nnames: [wall, window, stain, car]"}
    root = ultralytics(tmp_path / "in", ["day/a", "night/b", "dusk/c"], files)
    assert images_of(initialised(root)) == {"train": "a", "val": "b"}


def test_supervisely_tags_are_splits(tmp_path):
    tags = {"a": [{"name": "val"}], "b": [{"name": "train"}], "c": [{"name": "split", "value": "val"}], "d": []}
    files = {f"ds0/ann/{key}.jpg.json": supervisely() | {"tags": tags[key]} for key in tags}
    root = export(tmp_path / "in", [f"ds0/img/{key}.jpg" for key in tags], files)
    assert images_of(initialised(root)) == {"train": "b d", "val": "a c"}


@pytest.mark.parametrize(("id", "owner"), [(4, "background"), (255, "void")])
def test_a_yolo_class_that_came_after_the_card_is_an_error(tmp_path, id, owner):
    dataset = initialised(ultralytics(tmp_path / "in", ["train/a", "val/b"], {"data.yaml": YOLO_NAMES}))
    write(tmp_path / "in/labels/train/a.txt", f"{id} 0.1 0.1 0.9 0.1 0.5 0.9")
    with pytest.raises(UnitaxError, match=f"has the class {id}.*give '{owner}' another id"):
        names_in(dataset)


def test_a_coco_class_that_came_after_the_card_is_an_error(tmp_path):
    dataset = drafted(export(tmp_path, ["a.jpg"], {"a.json": coco(["a.jpg"])}))
    later = coco(["a.jpg"], [{"category_id": 0, "segmentation": [np.ravel(WALL).tolist()]}])
    write(tmp_path / "a.json", later | {"categories": [{"id": 0, "name": "bike"}]})
    with pytest.raises(UnitaxError, match="has the class 'bike'"):
        names_in(dataset)


@pytest.mark.parametrize("name", ["T1", "t_01", "other"])
def test_an_image_whose_yolo_file_is_misnamed_is_not_background(tmp_path, name):
    root = ultralytics(tmp_path / "in", ["train/a", "val/b"], {f"labels/train/{name}.txt": yolo()})
    dataset = initialised(export(root, ["images/train/t1.jpg"], {}))
    assert images_of(dataset) == {"train": "a", "val": "b"}
    if name != "other":
        assert "Give both one name" in drafted(root, skip=name).index("train").faults[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/a.txt": "0 0.5 0.5 0.2 0.2 0.4 0.4 2 0.6 0.6 1"}, "is YOLO pose"),
        ({"a.txt": "0 0.5 0.5 0.2 0.2 0.4 0.4 0.6 0.6", "data.yaml": "names: [a]\nkpt_shape: [2, 2]"}, "YOLO pose"),
        ({"a.txt": "0 0.1 0.1 0.9 0.1 0.5 0.9 0.87"}, "confidence in YOLO's predictions"),
        ({"a.json": coco(["a.jpg"], [{"category_id": 2, "segmentation": [[0, 0, 1, 0.1, 0.5, 0.9]]}])}, "from 0 to 1"),
        ({"a.json": labelme([{"label": "a", "points": [[0, 0], [1, 0.1], [0.5, 0.9]]}])}, "from 0 to 1"),
    ],
)
def test_formats_that_only_look_like_masks_are_refused_by_name(tmp_path, files, message):
    with pytest.raises(UnitaxError, match=message):
        find_export(export(tmp_path, ["a.jpg"], files))
