import csv
import json
import shutil

import numpy as np
import pytest

from tests.helpers import COLORFUL, PLACES, blocks, official, own_card, photo, rows_of, save, write_official
from unitax import UnitaxError
from unitax.data.card import read_card
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader, StrayPixels


@pytest.mark.parametrize("name", PLACES)
def test_each_download_reads_as_it_is(tmp_path, name):
    masks = write_official(tmp_path, name)
    (dataset,) = open_datasets(name, tmp_path)
    for split in PLACES[name]:
        frames = dataset.frames(split)
        assert len(frames) == 3
        for frame in frames if split != "benchmark" else ():
            image, rows = Reader(dataset.card).read(frame)
            assert image.shape == (48, 64, 3) and np.array_equal(rows, rows_of(name, masks[frame.mask]))


FACTS = {"vistas": "vistas_v1.2", "camvid": "camvid11", "wilddash": "wilddash2"}


@pytest.mark.parametrize("name", ["ade20k", "cityscapes", "kitti", "viper", "scannet", "vistas", "wilddash", "camvid"])
def test_cards_agree_with_the_official_tables(real_data, name):
    tables = real_data.parent / "facts/classes"
    if not tables.is_dir():
        pytest.skip("the official class tables are not beside the data")
    rows = list(csv.DictReader((tables / f"{FACTS.get(name, name)}.csv").read_text().splitlines()))
    card = read_card(name)
    assert sorted(id for entry in card.table for id in entry.ids) == [int(row["id"]) for row in rows]
    assert [entry.ids[0] for entry in card.table if entry.scored] == [
        int(row["id"]) for row in rows if row["evaluated"] == "1"
    ]


@pytest.mark.slow
def test_the_real_data_has_its_documented_splits(real_data):
    kitti, camvid = open_datasets("kitti,camvid", real_data)
    assert [len(kitti.frames(split)) for split in ("train", "val", "test")] == [140, 30, 30]
    assert [len(camvid.frames(split)) for split in ("train", "val")] == [367, 101]
    assert Reader(kitti.card).read(kitti.frames("val")[0])[1].shape == (375, 1242)


def test_archives_may_keep_their_own_folders_and_be_linked(tmp_path):
    write_official(tmp_path / "disk", "cityscapes")
    for part in ("leftImg8bit", "gtFine"):
        (tmp_path / f"data/Cityscapes/{part}_trainvaltest").mkdir(parents=True)
        (tmp_path / f"data/Cityscapes/{part}_trainvaltest/{part}").symlink_to(tmp_path / "disk/cityscapes" / part)
    (tmp_path / "disk/cityscapes/gtFine/train/ulm/loop").symlink_to(tmp_path / "disk/cityscapes/gtFine/train")
    assert len(open_datasets("cityscapes", tmp_path / "data")[0].frames("train")) == 3


def test_clutter_is_passed_over_and_extensions_may_be_upper_case(tmp_path):
    dataset = official(tmp_path, "cityscapes")
    folder = tmp_path / "cityscapes/gtFine/train/ulm"
    for name in (
        ".DS_Store",
        "._a_gtFine_labelIds.png",
        "a_gtFine_color.png",
        "a.json",
        "__MACOSX/b_gtFine_labelIds.png",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("junk")
    first = folder / "ulm_000000_000019_gtFine_labelIds.png"
    first.rename(first.with_suffix(".PNG"))
    assert [frame.key for frame in dataset.frames("train")] == [f"ulm/ulm_00000{n}_000019" for n in range(3)]


def test_cityscapes_with_only_train_ids(tmp_path):
    save(tmp_path / "leftImg8bit/val/a/a_1_leftImg8bit.png", photo(0, (1, 3)))
    save(tmp_path / "gtFine/val/a/a_1_gtFine_labelTrainIds.png", np.uint8([[0, 18, 255]]))
    (dataset,) = open_datasets(f"cityscapes={tmp_path}")
    assert Reader(dataset.card).labels(dataset.frames("val")[0]).tolist() == [[7, 33, -1]]


def test_kitti_with_only_colours(tmp_path):
    save(tmp_path / "training/image_2/000000_10.png", photo(0, (1, 3)))
    save(tmp_path / "training/semantic_rgb/000000_10.png", np.uint8([[[153, 153, 153], [0, 0, 142], [0, 0, 0]]]))
    (dataset,) = open_datasets(f"kitti={tmp_path}")
    assert Reader(dataset.card).labels(dataset.frames("train")[0]).tolist() == [[17, 26, 0]]


def test_vistas_in_its_older_layout_and_never_from_the_v2_labels(tmp_path):
    dataset = official(tmp_path, "vistas")
    (tmp_path / "vistas/training/v1.2/labels").rename(tmp_path / "vistas/training/labels")
    (tmp_path / "vistas/validation/v1.2").rename(tmp_path / "vistas/validation/v2.0")
    assert len(dataset.frames("train")) == 3
    with pytest.raises(UnitaxError, match="3 images but no masks"):
        dataset.frames("val")


def test_wilddash_folds_the_final_release_and_obeys_its_meta_file(tmp_path):
    card = official(tmp_path, "wilddash").card
    assert [card.names[row] for row in rows_of("wilddash", [52, 48, 39, 35])] == [
        "sidewalk",
        "rider",
        "unlabeled",
        "van",
    ]
    assert len(card.scored_rows) == 25
    (tmp_path / "wilddash/wilddash2-eval-meta.json").write_text(
        json.dumps({"categories": [{"id": 31, "evaluate": True}]})
    )
    assert len(open_datasets("wilddash", tmp_path)[0].card.scored_rows) == 26


def test_cityscapes_coarse_labels_are_for_its_extra_split_alone(tmp_path):
    for split in ("train", "train_extra"):
        save(tmp_path / f"leftImg8bit/{split}/a/a_1_leftImg8bit.png", photo(0, (1, 2)))
        save(tmp_path / f"gtCoarse/{split}/a/a_1_gtCoarse_labelIds.png", np.uint8([[0, 26]]))
    (dataset,) = open_datasets(f"cityscapes={tmp_path}")
    assert Reader(dataset.card).labels(dataset.labelled_frames("train_extra")[0]).tolist() == [[0, 26]]
    with pytest.raises(UnitaxError, match="1 images but no masks"):
        dataset.frames("train")
    shutil.rmtree(tmp_path / "leftImg8bit/train_extra")
    assert not dataset.index("train_extra").faults


def test_bdd100k_skips_its_known_faults(tmp_path):
    dataset = official(tmp_path, "bdd100k")
    save(dataset.root / "bdd100k/images/10k/train/3d581db5-2564fb7e.jpg", photo(0))
    save(dataset.root / "bdd100k/labels/sem_seg/masks/val/ff55861e-a06b953c.png", blocks([0], 0))
    assert [len(dataset.frames(split)) for split in ("train", "val")] == [3, 3]
    assert sum(len(split.skip) for split in dataset.card.splits.values()) == 12


def test_voc_follows_its_lists(tmp_path):
    home = tmp_path / "voc/VOCdevkit/VOC2012"
    for key in ("2007_1", "2007_2", "2007_3"):
        save(home / f"JPEGImages/{key}.jpg", photo(0, (1, 3)))
    (home / "ImageSets/Segmentation").mkdir(parents=True)
    for split, key in (("train", "2007_2"), ("val", "2007_1")):
        save(home / f"SegmentationClass/{key}.png", np.uint8([[0, 15, 255]]), COLORFUL)
        (home / f"ImageSets/Segmentation/{split}.txt").write_text(f"{key}\n")
    (dataset,) = open_datasets("voc", tmp_path)
    assert [[frame.key for frame in dataset.frames(split)] for split in ("train", "val")] == [["2007_2"], ["2007_1"]]
    assert Reader(dataset.card).labels(dataset.frames("val")[0]).tolist() == [[0, 15, -1]]
    assert dataset.card.names[15] == "person" and len(dataset.card.scored_rows) == 21
    (home / "ImageSets/Segmentation/val.txt").unlink()
    with pytest.raises(UnitaxError, match=r"lacks ImageSets/Segmentation/val\.txt"):
        dataset.frames("val")


def test_a_segment_that_the_json_lacks_is_an_error_and_segment_0_is_void(tmp_path):
    save(tmp_path / "val2017/val2017/1.jpg", photo(0, (1, 3)))
    save(tmp_path / "zip/annotations/panoptic_val2017/1.png", np.uint8([[[0, 0, 0], [5, 1, 0], [9, 0, 0]]]))
    entry = {"file_name": "1.png", "segments_info": [{"id": 261, "category_id": 3}]}
    (tmp_path / "zip/annotations/panoptic_val2017.json").write_text(json.dumps({"annotations": [entry]}))
    (dataset,) = open_datasets(f"coco={tmp_path}")
    (frame,) = dataset.frames("val")
    with pytest.raises(UnitaxError, match=r"1\.png: 1 pixels hold segments 9, which its entry"):
        Reader(dataset.card).labels(frame)
    no_void = dataset.card.changed(void=None, stray=0.5, classes=[{"id": 0, "name": "a"}, {"id": 3, "name": "b"}])
    with pytest.warns(StrayPixels):
        assert Reader(no_void).labels(frame).tolist() == [[-1, 1, -1]]
    assert Reader(no_void.changed(lenient=True)).labels(frame).tolist() == [[0, 1, 0]]


def listed(folder, lines, more=""):
    for key in ("x/a", "x/b 1", "y/b 1", "y/c.2", "z/é", "z/7"):
        save(folder / f"images/{key}_rgb.jpg", photo(0, (2, 2)))
        save(folder / f"masks/{key}.png", blocks([0], 0, (2, 2)))
    (folder / "val.txt").write_bytes(lines.encode())
    (folder / "mine.yaml").write_text(
        "root: .\nlayouts: [{images: images/**/*_rgb, masks: masks/**/*}]\nclasses: [{id: 0, name: a}]\n"
        f"splits: {{train: {{without: val}}, val: {{only: val.txt, {more}}}}}"
    )
    return open_datasets(str(folder / "mine.yaml"))[0]


@pytest.mark.parametrize(
    ("lines", "keys"),
    [
        ("\ufeffx/a\r\n\r\n# mine\r\n y/c.2 \r\n", ["x/a", "y/c.2"]),
        ("x/\n", ["x/a", "x/b 1"]),
        ("a\nc.2.PNG\ne\u0301\n", ["x/a", "y/c.2", "z/é"]),
        ("a_rgb.jpg\nX/B 1", ["x/a", "x/b 1"]),
        ("C:\\data\\images\\y\\b 1_rgb.jpg\n./masks/x/a.png", ["x/a", "y/b 1"]),
        ("images/x/a_rgb.jpg masks/x/a.png\ny/b 1\t7\nc.2 7", ["x/a", "y/b 1", "y/c.2"]),
        ('7,"x/b 1.png",cat', ["x/b 1"]),
    ],
)
def test_a_split_list_matches_however_it_names_its_frames(tmp_path, lines, keys):
    dataset = listed(tmp_path, lines)
    assert [frame.key for frame in dataset.frames("val")] == keys
    assert len(dataset.frames("train")) == 6 - len(keys)


@pytest.mark.parametrize("split", ["train", "val"])
def test_lines_that_match_no_frame_or_several_are_named_for_both_splits(tmp_path, split):
    with pytest.raises(UnitaxError, match=r"list of the split 'val' has 3 lines.*'y/a', 'b 1', 'gone\.jpg'"):
        listed(tmp_path, "x/a\ny/a\nb 1\ngone.jpg").frames(split)
    with pytest.raises(UnitaxError, match="'gone'"):
        listed(tmp_path, "gone").frames(split)
    index = listed(tmp_path, "x/a\ngone", "partial: true").index(split)
    assert not index.faults and len(index.notices) == (split == "val")


def test_an_image_without_a_mask_is_what_the_card_says(tmp_path):
    for key in "ab":
        save(tmp_path / f"images/train/{key}.jpg", photo(0))
    save(tmp_path / "masks/train/a.png", blocks([0, 1], 0))
    skipping, blank, strict = (
        open_datasets(str(own_card(tmp_path, more=f"no_mask: {rule}")))[0] for rule in ("skip", "background", "error")
    )
    assert [frame.key for frame in skipping.frames("train")] == ["a"]
    assert np.array_equal(Reader(blank.card).read(blank.frames("train")[1])[1], np.zeros((48, 64)))
    with pytest.raises(UnitaxError, match=r"b\.jpg has no mask.*no_mask: background"):
        strict.frames("train")


def test_a_folder_for_each_frame_with_its_own_list_of_names(tmp_path):
    for key, names in (("one", "_background_\napple\npear\n"), ("two", "_background_\r\npear\r\nplum")):
        save(tmp_path / key / "img.png", photo(0, (1, 2)))
        save(tmp_path / key / "label.png", np.uint8([[0, 1]]), COLORFUL)
        (tmp_path / key / "names.txt").write_text(names)
    (tmp_path / "t.yaml").write_text(
        "root: .\nlayouts: [{images: '*/img', masks: '*/label', names: names.txt}]\n"
        "classes: [{id: 0, name: background}, {id: 1, name: apple}, {id: 2, name: pear}]"
    )
    (dataset,) = open_datasets(str(tmp_path / "t.yaml"))
    found = {frame.key: Reader(dataset.card).labels(frame).tolist() for frame in dataset.frames("train")}
    assert found == {"one": [[0, 1]], "two": [[0, 2]]}
    save(tmp_path / "two/label.png", np.uint8([[0, 2]]), COLORFUL)
    with pytest.raises(UnitaxError, match="'plum', which the card lacks"):
        Reader(dataset.card).labels(dataset.frames("train")[1])


def test_all_pairing_faults_are_named_at_once(tmp_path):
    dataset = official(tmp_path, "ade20k")
    images = tmp_path / "ade20k/ADEChallengeData2016/images/training"
    (images / "ADE_train_00000000.jpg").rename(images / "extra.jpg")
    shutil.copy(images / "ADE_train_00000001.jpg", images / "ADE_train_00000001.png")
    with pytest.raises(
        UnitaxError, match=r"(?s)3 faults.*are both frame.*00000000.png has no image.*extra.jpg has no mask"
    ):
        dataset.frames("train")


def test_a_missing_dataset_says_where_what_and_how(tmp_path):
    with pytest.raises(UnitaxError) as error:
        open_datasets("cityscapes", tmp_path)[0].frames("train")
    for part in (
        str(tmp_path / "cityscapes"),
        "gtFine_trainvaltest.zip",
        "cityscapes-dataset.com",
        "leftImg8bit/train/",
    ):
        assert part in str(error.value)


@pytest.mark.parametrize(
    ("classes", "more", "message"),
    [
        ("[{id: 0, name: a}]", "viod: 3", "mine.yaml:4: unknown key 'viod'. Did you mean 'void'"),
        ("[{id: 0, name: a, colour: [1, 2, 3]}]", "", "mine.yaml:3: unknown key 'colour'. Did you mean 'color'"),
        ("[{id: x, name: a}]", "", "mine.yaml:3: classes.0.id: .*integer"),
        ("[{id: 0, name: a}, {id: 0, name: b}]", "", "'a' and 'b' both have id 0"),
        ("[{id: 0, name: a}]", "void: 0", "must have 'scored: false'"),
        ("[{id: 0, name: a}]", "threshold: 128", "needs both ids"),
        ("[{id: 0, name: a}]", "pixels: {low: 5, high: 5}", "less than 'high'"),
        ("[{id: 0, name: a}]", "pixels: {bands: [1, 2]}", "one value, or three"),
        ("[{id: 1, name: a}]", "no_mask: background", "no such class"),
        ("[{id: 0, name: a}]", "format: 2", "has format 2"),
    ],
)
def test_a_mistake_in_a_card_is_named(tmp_path, classes, more, message):
    with pytest.raises(UnitaxError, match=message):
        read_card(own_card(tmp_path, classes, more))


def test_check_reports_every_fault_at_once(cli, tmp_path):
    own_card(tmp_path)
    smooth = blocks(range(256), 0, (256, 256), 32)
    for number, key in enumerate(["train/good", "train/cut", "train/shape", "train/id", "val/good"]):
        save(tmp_path / f"images/{key}.png", photo(number))
        save(
            tmp_path / f"masks/{key}.png",
            blocks([0, 9 if "id" in key else 1], number, (40, 40) if "shape" in key else (48, 64)),
        )
    (tmp_path / "images/train/cut.png").write_bytes((tmp_path / "images/train/cut.png").read_bytes()[:200])
    save(tmp_path / "images/val/lonely.png", photo(9))
    save(tmp_path / "images/train/seen.png", smooth)
    save(tmp_path / "masks/train/seen.png", smooth % 2)
    official(tmp_path / "data", "camvid")
    save(tmp_path / "data/camvid/CamVid/val/again.jpg", smooth, quality=90)
    save(tmp_path / "data/camvid/CamVid/valannot/again.png", smooth % 2)
    result = cli(
        "data",
        "check",
        "--datasets",
        f"{tmp_path}/mine.yaml,camvid,kitti",
        "--data-root",
        tmp_path / "data",
        "--out",
        tmp_path,
        fails=True,
    )
    for part in (
        "6 faults",
        "cut.png",
        "is 40x40",
        "ids 9",
        "lonely.png has no mask",
        "again.jpg is held out",
        "data_semantics.zip",
    ):
        assert part in result.err
    assert "pavement" in result.out and (tmp_path / "camvid.jpg").exists()
    assert (
        "No faults"
        in cli(
            "data", "check", "--datasets", "camvid", "--data-root", official(tmp_path / "clean", "camvid").root.parent
        ).out
    )
