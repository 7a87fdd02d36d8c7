import csv
import json
import shutil

import numpy as np
import pytest

from tests.helpers import PLACES, blocks, official, own_card, photo, rows_of, save, write_official
from unitax import UnitaxError
from unitax.data.card import read_card
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader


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
