import pytest

from tests.drafting.yard import COLORS, LISTS, NAMES, keys_of, write_pairs, write_yard
from tests.helpers import COLORFUL, blocks, photo, save
from unitax.data.copies import original
from unitax.drafting.splits import held_out


def test_a_made_split_keeps_neighbours_together():
    assert held_out([f"frame{n}" for n in range(20)])[0] == ["frame17", "frame18", "frame19"]
    assert held_out([f"drive{n // 5}/{n}" for n in range(30)])[0] == ["drive5"]


def test_a_made_split_has_every_kind_of_frame():
    keys = [f"{kind}/{n}" for kind in ("benign", "malignant", "normal") for n in range(7)]
    assert held_out(keys)[0] == ["benign/6", "malignant/6", "normal/6"]


def test_voc_keeps_its_lists_and_its_void(init, tmp_path):
    palette = [*COLORS, *[(9, 9, 9)] * 252, (224, 224, 192)]
    lists = {"ImageSets/Segmentation/val.txt": "f0\nf1\n", "ImageSets/Main/val.txt": "f3", "labelmap.txt": LISTS[0][1]}
    write_yard(tmp_path, [0, 1, 2, 255], palette=palette, files=lists)
    dataset, _ = init()
    assert [[frame.key for frame in dataset.frames(split)] for split in ("train", "val")] == [
        ["f2", "f3"],
        ["f0", "f1"],
    ]
    assert [dataset.card.names[row] for row in dataset.card.scored_rows] == NAMES


def test_held_out_folders_stay_out_and_unused_ones_are_named(init, tmp_path):
    write_yard(tmp_path, [0, 1], ["train2024", "eval2024", "holdout2024", "train2025"])
    dataset, out = init()
    assert [len(dataset.frames(split)) for split in ("train", "val", "test")] == [4, 4, 4]
    assert "4 in images/train2025/" in out


def test_the_unpacked_voc_tar_keeps_its_official_splits(init, tmp_path):
    top = "VOCtrainval/VOCdevkit/VOC2012"
    masks = [blocks([0, 1, 15, 255], n) for n in range(6)]
    write_pairs(tmp_path, masks, top + "/JPEGImages/{n}.jpg", top + "/SegmentationClass/{n}.png", COLORFUL)
    write_pairs(tmp_path, [m % 2 for m in masks], top + "/JPEGImages/{n}.jpg", top + "/SegmentationObject/{n}.png")
    save(tmp_path / "yard" / top / "JPEGImages/6.jpg", photo(6))
    lists = {"Segmentation/train": "234", "Segmentation/val": "01", "Segmentation/trainval": "01234", "Main/val": "56"}
    for name, keys in lists.items():
        (tmp_path / "yard" / top / "ImageSets" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "yard" / top / f"ImageSets/{name}.txt").write_text("\n".join(keys))
    dataset, out = init()
    assert keys_of(dataset, "train") == [*"234"] and keys_of(dataset, "val") == [*"01"]
    assert [dataset.card.names[row] for row in (0, 1, 15)] == ["background", "aeroplane", "person"]
    assert "in no list are not used: 5" in out and dataset.card.layouts[0].masks.endswith("SegmentationClass/*")


@pytest.mark.parametrize(
    "files",
    [
        {"lists/val_list.txt": "images/f0.jpg masks/f0.png\nimages/f1.jpg masks/f1.png"},
        {"valid.txt": "C:\\data\\images\\f0.jpg\r\nC:\\data\\images\\f1.jpg\r\ngone.jpg"},
        {"val.csv": "image,mask\nf0.jpg,f0.png\nf1.jpg,f1.png"},
        {"train.txt": "f2\nf3"},
        {"train.txt": "f1\nf2\nf3", "val.txt": "f0\nf1"},
        {"metadata.csv": "file;split\nf0.jpg;valid\nf1.jpg;valid\nf2.jpg;train\nf3.jpg;train"},
        {"splits.json": '{"train": ["f2", "f3"], "validation": ["f0", "f1"]}'},
    ],
)
def test_lists_give_the_splits(init, tmp_path, files):
    write_yard(tmp_path, [0, 1], files=files)
    dataset, out = init()
    assert keys_of(dataset, "train") == ["f2", "f3"] and keys_of(dataset, "val") == ["f0", "f1"]
    assert ("name no labelled frame: gone.jpg" in out) == ("valid.txt" in files)


def test_the_frames_names_give_the_splits(init, tmp_path):
    for word in ("dev", "train"):
        write_pairs(tmp_path, [blocks([0, 1], n) for n in range(3)], f"a/{word}_{{n}}.jpg", f"b/{word}_{{n}}.png")
    assert keys_of(init()[0], "val") == ["dev_0", "dev_1", "dev_2"]


@pytest.mark.parametrize("copy", ["f{}_jpg.rf.{}a", "f{}_aug{}", "f{}_rot{}0"])
def test_a_made_split_keeps_the_copies_of_a_frame_together(copy):
    assert held_out([copy.format(n, c) for n in range(4) for c in range(3)])[0] == [copy.format(3, c) for c in range(3)]


def test_copies_of_held_out_frames_are_not_trained_on(init, tmp_path):
    masks = [blocks([0, 1], n) for n in range(4)]
    write_pairs(tmp_path, masks, "train/f{n}_jpg.rf.a{n}.jpg", "train/f{n}_jpg.rf.a{n}_mask.png")
    write_pairs(tmp_path, masks[:1], "valid/f{n}_jpg.rf.b.jpg", "valid/f{n}_jpg.rf.b_mask.png")
    dataset, out = init()
    assert [original(key) for key in keys_of(dataset, "train")] == ["f1_jpg", "f2_jpg", "f3_jpg"] and "leak" in out
