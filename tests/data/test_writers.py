import base64
import json
import shutil
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from pycocotools.coco import COCO

from tests.data.exports import cvat, drafted, export, supervisely
from tests.helpers import blocks, official, own_card, photo, save
from unitax import UnitaxError
from unitax.core.outputs import Outputs
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader
from unitax.data.writers.convert import WRITERS, convert, convert_all, labelled_frames

CLASSES = """[{id: 0, name: 'sofa, couch'}, {id: 1, name: '<b>&"é"'}, {id: 300, name: 'no'}]"""


@pytest.fixture
def mine(tmp_path):
    for number, key in enumerate(["train/a", "train/b.1", "val/a"]):
        save(tmp_path / f"in/images/{key}.jpg", photo(number))
        save(tmp_path / f"in/masks/{key}.png", blocks([0, 1, 255, 300], number, side=5))
    return open_datasets(str(own_card(tmp_path / "in", CLASSES, "void: 255")))[0]


def contents(dataset):
    reader = Reader(dataset.card)
    frames = labelled_frames(dataset)
    return {(split, f.key): (f.image, reader.labels(f).tolist()) for split in frames for f in frames[split]}


def opened(card):
    return open_datasets(str(card))[0]


@pytest.mark.parametrize("format", ["masks", "coco"])
@pytest.mark.parametrize("name", ["cityscapes", "kitti", "scannet", "wilddash"])
def test_the_written_card_reads_the_same_labels_for_the_images_where_they_lie(tmp_path, name, format):
    dataset = official(tmp_path, name)
    written = opened(*convert(dataset, tmp_path / "out", format))
    assert contents(written) == contents(dataset)
    assert written.card.table == dataset.card.table and not list((tmp_path / "out").rglob("*.jpg"))
    assert contents(opened(*convert(written, tmp_path / "far/down/there/again", format))) == contents(dataset)


def test_masks_hold_ids(mine, tmp_path):
    assert contents(opened(*convert(mine, tmp_path / "out"))) == contents(mine)
    stored = Reader(mine.card).mask(str(tmp_path / "out/masks/train/b.1.png"))
    assert stored.tolist() == contents(mine)["train", "b.1"][1]


@pytest.mark.filterwarnings("ignore:__array__")
def test_pycocotools_reads_the_json(mine, tmp_path):
    convert(mine, tmp_path / "out", "coco")
    for (split, key), (_, rows) in contents(mine).items():
        coco = COCO(tmp_path / f"out/annotations/instances_{split}.json")
        (image,) = (image for image in coco.imgs.values() if image["file_name"] == f"{key}.jpg")
        assert (tmp_path / "out/images" / split / image["file_name"]).is_file()
        found = np.full((image["height"], image["width"]), -1)
        for shape in coco.imgToAnns[image["id"]]:
            found[coco.annToMask(shape) > 0] = mine.card.names.index(coco.cats[shape["category_id"]]["name"])
            assert shape["area"] == coco.annToMask(shape).sum()
        assert found.tolist() == rows and 0 not in coco.cats


def test_the_zip_follows_cvats_format(mine, tmp_path):
    archive = zipfile.ZipFile(*convert(mine, tmp_path / "out", "cvat"))
    top = ElementTree.fromstring(archive.read("annotations.xml"))
    assert [label.findtext("name") for label in top.iter("label")] == mine.card.names
    found = {}
    for image in top.iter("image"):
        rows = np.full((int(image.get("height")), int(image.get("width"))), -1)
        for mask in image:
            left, upper, width, height = (int(mask.get(key)) for key in ("left", "top", "width", "height"))
            bits = [number % 2 for number, run in enumerate(mask.get("rle").split(",")) for _ in range(int(run))]
            inside = np.array(bits, bool).reshape(height, width)
            rows[upper : upper + height, left : left + width][inside] = mine.card.names.index(mask.get("label"))
        path = f"images/{image.get('subset')}/{image.get('name')}"
        assert archive.read(path) == (mine.root / path).read_bytes()
        found[image.get("subset"), image.get("name")[:-4]] = (str(mine.root / path), rows.tolist())
    assert found == contents(mine)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["coco", "cvat"])
def test_datumaro_reads_it(mine, tmp_path, format):
    datumaro = pytest.importorskip("datumaro")
    (written,) = convert(mine, tmp_path / "out", format)
    if format == "cvat":
        shutil.unpack_archive(written, tmp_path / "out")
    theirs = datumaro.Dataset.import_from(str(tmp_path / "out"), "coco_instances" if format == "coco" else format)
    names, found = theirs.categories()[datumaro.AnnotationType.label], {}
    for item in theirs:
        rows = np.full(item.media.size, -1)
        for mask in (shape for shape in item.annotations if shape.type == datumaro.AnnotationType.mask):
            rows[mask.image > 0] = mine.card.names.index(names[mask.label].name)
        found[item.subset, item.id] = rows.tolist()
    assert found == {key: rows for key, (_, rows) in contents(mine).items()}


@pytest.mark.parametrize("format", WRITERS)
def test_a_job_resumes_and_another_starts_over(mine, tmp_path, format):
    frames, reader = labelled_frames(mine), Reader(mine.card)

    def start(job):
        return WRITERS[format](Outputs(tmp_path / "out", "relabel"), mine.card, mine, frames, job)

    for frame in frames["train"]:
        start("one").add("train", frame, reader.labels(frame))
    assert (start("one").pending("train"), start("one").pending("val")) == ([], frames["val"])
    save(tmp_path / "in/images/train/a.jpg", photo(9))
    assert start("one").pending("train") == frames["train"][:1]
    assert start("two").pending("train") == frames["train"] == start("one").pending("train")


def test_nothing_is_replaced_that_was_corrected_or_is_another_datasets(mine, tmp_path):
    convert(mine, tmp_path / "out")
    with pytest.raises(UnitaxError, match=r"holds the labels of mine\.yaml"):
        convert(official(tmp_path, "camvid"), tmp_path / "out")
    save(tmp_path / "out/masks/val/a.png", blocks([0, 1], 5))
    with pytest.raises(UnitaxError, match=r"would replace.*a\.png"):
        convert(mine, tmp_path / "out")
    assert contents(opened(*convert(mine, tmp_path / "out", force=True))) == contents(mine)


def test_a_frame_that_left_a_split_does_not_stay_in_it(mine, tmp_path):
    convert(mine, tmp_path / "out")
    fewer = opened(own_card(mine.root, CLASSES, "void: 255\nskip: b.1"))
    assert contents(opened(*convert(fewer, tmp_path / "out"))) == contents(fewer)


def test_images_inside_labelme_files_are_written_out(tmp_path):
    image = save(tmp_path / "photo.png", photo(0)).read_bytes()
    shapes = [{"label": "a", "points": [[2, 2], [30, 4], [9, 40]]}]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/x.json").write_text(json.dumps({"shapes": shapes, "imageData": base64.b64encode(image).decode()}))
    (tmp_path / "in/t.yaml").write_text(
        "root: .\nlayouts: [{images: '*', masks: '*', encoding: labelme}]\nsplits: {train: {}}\n"
        "classes: [{id: 0, name: background}, {id: 1, name: a}]"
    )
    source = opened(tmp_path / "in/t.yaml")
    ((path, rows),) = contents(opened(*convert(source, tmp_path / "out"))).values()
    assert (tmp_path / "out/images/train/x.png").read_bytes() == image and path.endswith("x.png")
    assert rows == contents(source)["train", "x"][1]


@pytest.mark.parametrize("format", ["masks", "coco"])
def test_force_does_not_write_among_the_source(mine, tmp_path, format):
    (tmp_path / "link").symlink_to(mine.root)
    for out in (mine.root, tmp_path / "link"):
        with pytest.raises(UnitaxError, match="holds the old labels of mine"):
            convert(mine, out, format, force=True)


def test_a_zip_may_lie_above_its_source(mine, tmp_path):
    assert convert(mine, tmp_path, "cvat") == [tmp_path / "mine.zip"]


def test_force_replaces_neither_the_card_nor_masks_behind_a_link(mine, tmp_path):
    (tmp_path / "cards").mkdir()
    card = shutil.copy(mine.card_file, tmp_path / "cards/mine.yaml")
    with pytest.raises(UnitaxError, match=r"mine\.yaml belongs to mine"):
        convert(opened(f"{card}={mine.root}"), tmp_path / "cards", force=True)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/masks").symlink_to(mine.root / "masks")
    with pytest.raises(UnitaxError, match=r"\.png belongs to mine"):
        convert(mine, tmp_path / "out", force=True)


def test_one_dataset_is_not_written_over_another(mine, tmp_path):
    other = drafted(export(tmp_path / "other", ["a.jpg"], {"a.json": supervisely()}), name="in")
    with pytest.raises(UnitaxError, match="holds the old labels of mine"):
        list(convert_all([other, mine], tmp_path, "masks", force=True))


@pytest.mark.parametrize(
    ("images", "name", "content"),
    [("img", "ann/a.jpg.json", supervisely()), ("images", "annotations.xml", cvat([("a.jpg", "")]))],
)
def test_coco_tells_equal_names_apart_where_a_split_lies_in_one_folder(tmp_path, images, name, content):
    root = export(tmp_path / "in", [f"{j}/{images}/a.jpg" for j in "xy"], {f"{j}/{name}": content for j in "xy"})
    source = drafted(root, splits={"train": {"only": "x"}, "val": {"only": "y"}})
    assert contents(opened(*convert(source, tmp_path / "out", "coco"))) == contents(source)


def test_a_mistyped_card_is_said_not_to_exist(mine):
    with pytest.raises(UnitaxError, match=r"mien\.yaml does not exist"):
        opened(mine.root / "mien.yaml")
