import cv2
import numpy as np
import pytest

from tests.helpers import COLORFUL, PLACES, blocks, photo, save, write_official
from unitax import UnitaxError
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader
from unitax.drafting.classlist import Listed, read_class_list
from unitax.drafting.layout import held_out

NAMES = ["background", "traffic sign", "Straße"]
COLORS = [(0, 0, 0), (128, 0, 0), (0, 128, 64)]
PLAIN = [Listed(name) for name in NAMES]
WITH_IDS = [Listed(name, id) for id, name in enumerate(NAMES)]
WITH_COLORS = [Listed(name, None, color) for name, color in zip(NAMES, COLORS, strict=True)]
LISTS = [
    (
        "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\ntraffic sign:128,0,0::\nStraße:0,128,64::\n",
        WITH_COLORS,
    ),
    ("_classes.csv", "Pixel Value, Class\n0, background\n1, traffic sign\n2, Straße", WITH_IDS),
    ("class_dict.csv", "name,r,g,b\nbackground,0,0,0\ntraffic sign,128,0,0\nStraße,0,128,64", WITH_COLORS),
    ("c.csv", 'Class;Colour\nbackground;#000000\ntraffic sign;"128, 0, 0"\nStraße;#008040', WITH_COLORS),
    (
        "c.csv",
        "sep=;\nOur classes;;\n;;\nID;Name;Note\n0;background;\n1.0;traffic sign;big, red\n2;Straße;\n;;\n",
        WITH_IDS,
    ),
    ("c.csv", "0\tbackground\n1\ttraffic sign\n2\tStraße", WITH_IDS),
    ("c.csv", 'name\nbackground\n"traffic sign"\nStraße', PLAIN),
    ("classes.txt", "background\ntraffic sign  \nStraße\n", PLAIN),
    ("classes.txt", "background, traffic sign, Straße\n", PLAIN),
    ("classes.txt", "0: background\n1: traffic sign\n2: Straße\n", WITH_IDS),
    ("label_colors.txt", "0 0 0\tbackground\n128 0 0\t\ttraffic sign\n0 128 64 Straße\n", WITH_COLORS),
    ("id2label.json", '{"0": "background",\n"1": "traffic sign", "2": "Straße"}', WITH_IDS),
    ("config.json", '{"model": "x", "id2label": {"0": "background", "1": "traffic sign", "2": "Straße"}}', WITH_IDS),
    ("c.csv", "Mask value,Class\n0,background\n2,Straße\n1,traffic sign", WITH_IDS),
    ("labels.txt", "__ignore__\nbackground\ntraffic sign\nStraße", PLAIN),
    ("data.yaml", "nc: 3\nnames:\n  0: background\n  1: traffic sign\n  2: Straße", WITH_IDS),
]


@pytest.mark.parametrize(("name", "text", "expected"), LISTS)
def test_class_lists_read_alike_clean_and_from_windows(tmp_path, name, text, expected):
    for content in (text.encode(), text.replace("\n", "\r\n\r\n").encode("utf-8-sig")):
        (tmp_path / name).write_bytes(content)
        assert read_class_list(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n0,Straße".encode("cp1252"), "not UTF-8"),
        ("id,name\n0,a".encode("utf-16"), "not UTF-8"),
        (b"id,name\n0,a\nx,b", ":3: id must be a whole number"),
        (b"id,name\n0,a\n0,b", "both 'a' and 'b'"),
        (b"id,name\n0,car, van", ":2: this row has more cells"),
        (b"0,a,b\n1,c,d", "cannot tell which column"),
        (b"\n\n", "lists no classes"),
        (b"id,name", "lists no classes"),
        (b"id,name\n#DIV/0!,a\n1,b", ":2: id must be a whole number"),
        (b"Pixel Value\n0\n1", "no column of names"),
        (b"name,count\na,30\nb,7", "whether 'count' holds the ids"),
        (b"a:0;0;0::", "expected CVAT"),
    ],
)
def test_an_unclear_list_gets_its_cause(tmp_path, content, message):
    (tmp_path / "c.csv").write_bytes(content)
    with pytest.raises(UnitaxError, match=message):
        read_class_list(tmp_path / "c.csv")


@pytest.fixture
def init(cli, tmp_path):
    def init(folder=tmp_path / "yard"):
        out = cli("data", "init", folder, "--name", "yard", "--out", tmp_path).out
        return open_datasets(str(tmp_path / "yard.yaml"))[0], out

    return init


def as_colors(ids):
    return np.uint8(COLORS)[ids]


EXPORTS = {
    "plain": ("images/{n}.jpg", "masks/{n}.png", 7, lambda ids: ids),
    "cvat": ("JPEGImages/{n}.jpg", "SegmentationClass/{n}.png", 0, as_colors),
    "roboflow": ("{split}/f{n}_jpg.rf.a1.jpg", "{split}/f{n}_jpg.rf.a1_mask.png", 1, lambda ids: ids),
    "one folder": ("{n}.jpg", "{n}.png", 11, lambda ids: np.dstack([ids] * 3)),
    "prefixes": ("all/img_{n}.png", "all/mask_{n}.png", 9, lambda ids: ids),
    "sequences": ("drive{group}/rgb/{n}.png", "drive{group}/gt/{n}_L.png", 2, as_colors),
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
    assert sorted(frame.mask for frame in frames) == sorted(truth)
    assert all(np.array_equal(Reader(dataset.card).read(frame)[1], truth[frame.mask]) for frame in frames)


@pytest.mark.parametrize("name", ["ade20k", "cityscapes", "viper", "camvid", "bdd100k", "vistas"])
def test_official_layouts_are_recognised_as_unknown_folders(init, tmp_path, name):
    masks = write_official(tmp_path, name)
    dataset, _ = init(tmp_path / name)
    assert {frame.mask for frame in dataset.frames("val")} == {
        path for path in masks if PLACES[name]["val"][1].split("{")[0] in path
    }


def test_what_cannot_be_told_is_said_and_the_card_is_never_overwritten(cli, init, tmp_path):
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
    assert "exists" in cli("data", "init", tmp_path / "yard", "--name", "yard", "--out", tmp_path, fails=True).err


@pytest.mark.filterwarnings("ignore::unitax.data.reader.StrayPixels")
def test_smoothed_edges_are_no_classes(init, tmp_path):
    for n in range(3):
        mask = cv2.circle(np.zeros((200, 200, 3), np.uint8), (100, 100), 30 + n, (0, 128, 64), -1, cv2.LINE_AA)
        save(tmp_path / f"yard/images/{n}.jpg", photo(n, (200, 200)))
        save(tmp_path / f"yard/masks/{n}.png", mask)
    dataset, _ = init()
    assert dataset.card.names == ["color_000000", "color_008040"]
    assert set(np.unique(Reader(dataset.card).labels(dataset.frames("val")[0]))) == {-1, 0, 1}


def test_a_made_split_keeps_neighbours_together():
    assert held_out([f"frame{n}" for n in range(20)])[0] == ["frame17", "frame18", "frame19"]
    assert held_out([f"drive{n // 5}/{n}" for n in range(30)])[0] == ["drive5"]


def write_yard(tmp_path, values, folders=("",), encode=lambda ids: ids, palette=None, files=None):
    for number, folder in enumerate(folders):
        for n in range(4 * number, 4 * number + 4):
            save(tmp_path / f"yard/images/{folder}/f{n}.jpg", photo(n))
            save(tmp_path / f"yard/masks/{folder}/f{n}.png", encode(blocks(values, n)), palette)
    for name, text in (files or {}).items():
        (tmp_path / "yard" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "yard" / name).write_text(text)


@pytest.mark.parametrize(
    ("values", "text", "expected"),
    [
        ([0, 255], "crack", {0: "background", 255: "crack"}),
        ([0, 85, 170, 255], "a\nb\nc\nd", {0: "a", 85: "b", 170: "c", 255: "d"}),
        ([0, 1, 255], "a\nb\nc", {0: "a", 1: "b", 2: "c", 255: "void"}),
        ([0, 1, 2], "a\nb", {0: "void", 1: "a", 2: "b"}),
        ([0, 1, 2], "Klasse\nbackground\na\nb", {0: "background", 1: "a", 2: "b"}),
    ],
)
def test_a_list_without_ids_lands_on_the_values_in_use(init, tmp_path, values, text, expected):
    write_yard(tmp_path, values, files={"classes.txt": text, "labels.csv": "filename,label\nf0.jpg,night"})
    assert {entry.ids[0]: entry.name for entry in init()[0].card.table} == expected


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


def test_colours_in_bgr_order_find_their_names(init, tmp_path):
    write_yard(tmp_path, [0, 1, 2], encode=lambda ids: as_colors(ids)[..., ::-1], files={"labelmap.txt": LISTS[0][1]})
    dataset, out = init()
    assert dataset.card.names == NAMES and "BGR" in out


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda ids: ids * 0, "one single value"),
        (lambda ids: np.dstack([ids * 0] * 3 + [ids]), "alpha channel"),
        (lambda ids: cv2.GaussianBlur(ids, (3, 3), 0.45), "grey edges"),
    ],
)
def test_masks_that_cannot_be_right_are_refused(cli, tmp_path, encode, message):
    write_yard(tmp_path, [0, 255], encode=encode)
    assert message in cli("data", "init", tmp_path / "yard", "--name", "yard", "--out", tmp_path, fails=True).err
