import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.drafting.yard import LISTS, NAMES, all_frames, as_colors, keys_of, named_labels, write_pairs, write_yard
from tests.helpers import COLORFUL, PLACES, blocks, photo, save, write_official
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader

EXPORTS = {
    "plain": ("images/{n}.jpg", "masks/{n}.png", 7, lambda ids: ids),
    "cvat": ("JPEGImages/{n}.jpg", "SegmentationClass/{n}.png", 0, as_colors),
    "roboflow": ("{split}/f{n}_jpg.rf.a1.jpg", "{split}/f{n}_jpg.rf.a1_mask.png", 1, lambda ids: ids),
    "one folder": ("{n}.jpg", "{n}.png", 11, lambda ids: np.dstack([ids] * 3)),
    "prefixes": ("all/img_{n}.png", "all/mask_{n}.png", 9, lambda ids: ids),
    "sequences": ("drive{group}/rgb/{n}.png", "drive{group}/gt/{n}_L.png", 2, as_colors),
    "glued": ("{n}.png", "{n}mask.png", 7, lambda ids: ids),
    "long prefixes": ("scan_image_{n}.png", "scan_label_{n}.png", 7, lambda ids: ids),
    "channel numbers": ("imagesTr/c{n}_0000.png", "labelsTr/c{n}.png", 7, lambda ids: ids),
    "split in names": ("{split}/img/{n}_{split}.tif", "{split}/manual/{n}_manual1.png", 7, lambda ids: ids),
    "folder each": ("case{n}/image.png", "case{n}/mask.png", 7, lambda ids: ids),
    "misleading top": ("test_labels/{split}/a/{n}.png", "test_labels/{split}/b/{n}.png", 7, lambda ids: ids),
    "two extensions": ("images/{n}.jpg", "masks/{n}.jpg.png", 7, lambda ids: ids),
    "masks unsplit": ("images/{split}/{n}.jpg", "masks/{n}.png", 7, lambda ids: ids),
    "camel case": ("Images{split}/{n}.jpg", "Masks{split}/{n}.png", 7, lambda ids: ids),
    "red channel": ("rgb/{n}.png", "semantic/{n}.png", 7, lambda ids: np.dstack([ids, ids * 0, ids * 0])),
    "nested": ("export/img/{split}/d{group}/{n}.jpg", "export/ann/{split}/d{group}/{n}.png", 12, lambda ids: ids),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_becomes_a_card_that_reads_it_right(init, tmp_path, export):
    image, mask, list_number, encode = EXPORTS[export]
    truth = {}
    for n in range(12):
        place = {"n": n, "group": n // 3, "split": "train" if n < 9 else "valid"}
        save(tmp_path / "yard" / image.format(**place), photo(n))
        truth[str(save(tmp_path / "yard" / mask.format(**place), encode(blocks([0, 1, 2], n))))] = blocks([0, 1, 2], n)
        if export == "cvat":
            save(tmp_path / f"yard/SegmentationObject/{n}.png", as_colors(blocks([0, 1], n)))
    (tmp_path / "yard" / LISTS[list_number][0]).write_text(LISTS[list_number][1])
    dataset, out = init()
    assert dataset.card.names == NAMES and "means 'rest'" in out
    frames = dataset.frames("train") + dataset.frames("val")
    assert "{split}" not in image or len(dataset.frames("val")) == 3
    assert sorted(frame.mask for frame in frames) == sorted(truth)
    assert all(np.array_equal(Reader(dataset.card).read(frame)[1], truth[frame.mask]) for frame in frames)


@pytest.mark.parametrize("name", ["ade20k", "cityscapes", "viper", "camvid", "bdd100k", "vistas"])
def test_official_layouts_are_recognised_as_unknown_folders(init, tmp_path, name):
    masks = write_official(tmp_path, name)
    dataset, _ = init(folder=tmp_path / name)
    assert {frame.mask for frame in dataset.frames("val")} == {
        path for path in masks if PLACES[name]["val"][1].split("{")[0] in path
    }


def test_panoptic_masks_take_their_classes_from_the_json(init, tmp_path):
    masks = [blocks([0, 1, 2], n) for n in range(4)]
    write_pairs(tmp_path, [np.dstack([m, m * 9, m * 7]) for m in masks], mask="annotations/panoptic/f{n}.png")
    segments = [{"id": (1 + 9 * 256 + 7 * 65536) * id, "category_id": 20 + id} for id in (1, 2)]
    content = {
        "annotations": [{"file_name": f"f{n}.png", "segments_info": segments} for n in range(4)],
        "categories": [{"id": 21, "name": "a"}, {"id": 22, "name": "b"}],
    }
    (tmp_path / "yard/annotations/panoptic.json").write_text(json.dumps(content))
    assert np.array_equal(named_labels(init()[0]), np.array(["void", "a", "b"])[masks])


def test_what_cannot_be_told_is_said(init, tmp_path):
    for n in range(4):
        save(tmp_path / f"yard/images/{n}.jpg", photo(n))
        save(tmp_path / f"yard/masks/{n}.png", blocks([0, 3, 255], n), COLORFUL)
    save(tmp_path / "yard/images/unlabelled.jpg", photo(9))
    dataset, out = init()
    assert [(entry.name, entry.scored) for entry in dataset.card.table] == [
        ("class_0", True),
        ("class_3", True),
        ("void", False),
    ]
    assert all(part in out for part in ("class_0 is a class", "255 is void", "no val split", "skipped: unlabelled"))


def test_a_card_is_drafted_again_unless_it_was_edited(init, tmp_path):
    write_yard(tmp_path, [0, 1])
    init()
    init()
    card = tmp_path / "yard.yaml"
    card.write_text(card.read_text().replace("class_1", "crack"))
    assert "--force" in init(fails=True) and "crack" in card.read_text()
    assert init("--force")[0].card.names == ["class_0", "class_1"]


def test_labels_win_over_a_field_of_view_unless_the_user_chooses(init, tmp_path):
    write_pairs(tmp_path, [blocks([0, 255], n) for n in range(5)], mask="vessels/f{n}.png")
    discs = [cv2.circle(np.zeros((48, 64), np.uint8), (32 + n % 2, 24), 22, 255, -1) for n in range(6)]
    write_pairs(tmp_path, discs, mask="mask/f{n}.png")
    dataset, out = init()
    assert dataset.card.layouts[0].masks == "vessels/*" and "not mask/* (which are all alike)" in out
    assert "Images: images/*" in out and "Labels: vessels/*" in out
    for choice in ("mask", "mask/*"):
        assert init("--masks", choice)[0].card.layouts[0].masks == "mask/*"


@pytest.mark.parametrize(("photos", "message"), [("DSC7{n}.jpg", "pair by name"), ("f{n}.heic", "HEIC photos")])
def test_a_painted_mask_is_never_taken_for_the_image(init, tmp_path, photos, message):
    for n in range(4):
        save(tmp_path / f"yard/ids/f{n}.png", blocks([0, 1, 2], n))
        save(tmp_path / f"yard/color/f{n}.png", as_colors(blocks([0, 1, 2], n)))
        save(tmp_path / "yard/photos" / photos.format(n=n), photo(n), format="JPEG")
    assert message in init(fails=True)


def test_second_masks_and_previews_are_no_frames(init, tmp_path):
    write_pairs(tmp_path, [blocks([0, 255], n) for n in range(8)], "case ({n}).png", "case ({n})_mask.png")
    save(tmp_path / "yard/case (2)_mask_1.png", blocks([0, 255], 99))
    save(tmp_path / "yard/case (3)_overlay.png", photo(99))
    assert init()[0].card.skip == ("case (2)", "case (2)_mask_1", "case (3)_overlay")


def test_no_single_file_blocks_the_card(init, tmp_path):
    for split in ("train", "val"):
        masks = [blocks([0, 1], n) for n in range(9)]
        write_pairs(tmp_path, masks, f"images/{split}/{{n}}.jpg", f"masks/{split}/{{n}}.png")
    yard = tmp_path / "yard"
    (yard / "images/train/0.jpg").unlink()
    (yard / "masks/val/1.png").unlink()
    (yard / "masks/train/2.png").write_bytes(b"cut")
    save(yard / "images/train/3.png", photo(3))
    save(yard / "masks/train/4.png", as_colors(blocks([0, 1], 4)))
    (yard / "images/train/drive.MOV").touch()
    dataset, out = init()
    assert "".join(keys_of(dataset, "train")) == "15678" and "".join(keys_of(dataset, "val")) == "02345678"
    assert len(dataset.card.table) == 2 and "videos" in out and "drive.MOV" in out


def test_images_without_masks_can_be_kept_as_background(init, tmp_path):
    write_yard(tmp_path, [0, 255])
    save(tmp_path / "yard/images/empty.jpg", photo(9))
    dataset, out = init()
    assert len(all_frames(dataset)) == 4 and "'no_mask: background'" in out
    kept = type(dataset)(dataset.card.changed(no_mask="background"), dataset.root)
    assert len(all_frames(kept)) == 5 and (named_labels(kept)[0] == "class_0").all()


def test_ids_that_each_folder_names_in_its_own_way_are_matched_by_name(init, tmp_path):
    lists = [["apple", "pear"], ["pear"], ["pear", "apple"], ["apple"]]
    masks = [blocks(range(len(names) + 1), n) for n, names in enumerate(lists)]
    write_pairs(tmp_path, masks, "shot{n}_json/img.png", "shot{n}_json/label.png", COLORFUL)
    for n, names in enumerate(lists):
        (tmp_path / f"yard/shot{n}_json/label_names.txt").write_text("\n".join(["_background_", *names]))
        save(tmp_path / f"yard/shot{n}_json/label_viz.png", photo(n) // 2 + as_colors(masks[n]) // 2)
    expected = [np.array(["background", *names])[mask] for names, mask in zip(lists, masks, strict=True)]
    assert np.array_equal(named_labels(init()[0]), expected)


def test_scans_on_a_black_ground_are_images(init, tmp_path):
    for n in range(4):
        save(tmp_path / f"yard/t1/{n}.png", np.pad(photo(n, (16, 16))[..., 0], ((16, 16), (24, 24))))
        save(tmp_path / f"yard/tumour/{n}.png", blocks([0, 1], n))
    (tmp_path / "yard/scans.zip").touch()
    assert init()[0].card.layouts[0].images == "t1/*"


def test_masks_that_ignore_exif_are_noticed(init, tmp_path):
    write_yard(tmp_path, [0, 1])
    exif = Image.Exif()
    exif[274] = 6
    save(tmp_path / "yard/images/f0.jpg", photo(0), exif=exif)
    dataset, _ = init()
    assert Reader(dataset.card).read(dataset.frames("train")[0])[0].shape == (48, 64, 3)


def test_other_files_of_a_project_are_neither_lists_nor_obstacles(init, tmp_path):
    files = {
        "test_results.csv": "f0.jpg,0.9",
        "labels.json": "[{}]",
        "id2label.json": '{"0": "bg", "1": "path", "2": "b"}',
    }
    write_yard(tmp_path, [0, 1, 2], files=files)
    (tmp_path / "yard/train_log.txt").write_bytes(b"\xff\xfe")
    dataset, out = init()
    assert [*dataset.card.splits] == ["train", "val"] and dataset.card.names == ["bg", "path", "b"]
    assert "labels.json is not the class list" in out


def write_labelme(tmp_path):
    """Four frames, each with one square. Returns their masks."""
    masks = np.zeros((4, 48, 64), np.uint8)
    for n in range(4):
        save(tmp_path / f"yard/f{n}.jpg", photo(n))
        corners = [[8 * n, 8], [8 * n + 20, 8], [8 * n + 20, 28], [8 * n, 28]]
        shape = {"label": "crack", "shape_type": "polygon", "points": corners}
        content = {"shapes": [shape], "imagePath": f"f{n}.jpg", "imageHeight": 48, "imageWidth": 64}
        (tmp_path / f"yard/f{n}.json").write_text(json.dumps(content))
        masks[n, 8:28, 8 * n : 8 * n + 20] = 1
    return masks


def test_shapes_get_a_val_split_and_convert_to_the_same_masks(cli, init, tmp_path):
    masks = write_labelme(tmp_path)
    dataset, out = init()
    assert keys_of(dataset, "val") == ["f3"] and "from LabelMe" in out
    assert (np.array(named_labels(dataset)) == np.array(["background", "crack"])[masks]).mean() > 0.98
    command = ("data", "convert", "--datasets", tmp_path / "yard.yaml", "--out", tmp_path / "out")
    assert f"Wrote {tmp_path}/out/yard.yaml" in cli(*command).out
    assert np.array_equal(named_labels(open_datasets(f"{tmp_path}/out/yard.yaml")[0]), named_labels(dataset))
    assert "Choose from: coco, cvat, masks" in cli(*command, "--format", "xml", fails=True).err


def test_boxes_are_refused_unless_there_are_masks_too(init, tmp_path):
    write_yard(tmp_path, [0, 1], files={f"labels/f{n}.txt": "0 0.5 0.5 0.2 0.2" for n in range(4)})
    assert init()[0].card.layouts[0].masks == "masks/*"
    shutil.rmtree(tmp_path / "yard/masks")
    assert "only boxes" in init(fails=True)


def test_a_yolo_image_without_labels_shows_nothing(init, tmp_path):
    (tmp_path / "yard/labels").mkdir(parents=True)
    for n in range(4):
        save(tmp_path / f"yard/images/f{n}.jpg", photo(n))
        (tmp_path / f"yard/labels/f{n + 1}.txt").write_text(f"{n % 2} 0.1 0.1 0.9 0.1 0.{n} 0.8")
    save(tmp_path / "yard/images/f00.jpg", photo(5))  # more than the one stray file could explain
    (tmp_path / "names.txt").write_text("cat\ndog")
    dataset, _ = init("--classes", tmp_path / "names.txt")
    shown = [set(np.unique(labels)) - {"background"} for labels in named_labels(dataset)]
    assert shown == [set(), set(), {"cat"}, {"dog"}, {"cat"}] and dataset.card.skip == ("f4",)
