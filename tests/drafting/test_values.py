import cv2
import numpy as np
import pytest
import tifffile

from tests.drafting.yard import LISTS, NAMES, all_frames, as_colors, named_labels, names_by_id, write_pairs, write_yard
from tests.helpers import blocks, photo, save
from unitax.data.reader import Reader

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::unitax.data.reader.StrayPixels")]


def rows_of(dataset):
    return np.array([Reader(dataset.card).labels(frame) for frame in all_frames(dataset)])


def test_smoothed_edges_are_no_classes(init, tmp_path):
    for n in range(3):
        mask = cv2.circle(np.zeros((200, 200, 3), np.uint8), (100, 100), 30 + n, (0, 128, 64), -1, cv2.LINE_AA)
        save(tmp_path / f"yard/images/{n}.jpg", photo(n, (200, 200)))
        save(tmp_path / f"yard/masks/{n}.png", mask)
    dataset, _ = init()
    assert dataset.card.names == ["color_000000", "color_008040"]
    assert set(np.unique(Reader(dataset.card).labels(dataset.frames("val")[0]))) == {-1, 0, 1}


def test_colours_in_bgr_order_find_their_names(init, tmp_path):
    write_yard(tmp_path, [0, 1, 2], encode=lambda ids: as_colors(ids)[..., ::-1], files={"labelmap.txt": LISTS[0][1]})
    dataset, out = init()
    assert dataset.card.names == NAMES and "BGR" in out


def test_empty_masks_are_refused(init, tmp_path):
    write_yard(tmp_path, [0])
    assert "one single value" in init(fails=True)


@pytest.mark.parametrize(
    ("values", "scored"),
    [([0, 127, 255], 3), ([0, 29, 76, 150, 255], 5), ([0, 255], 2), ([0, 1, 255], 2), ([7, 26, 255], 2)],
)
def test_white_is_a_class_among_spread_greys_and_void_among_ids(init, tmp_path, values, scored):
    write_yard(tmp_path, values)
    assert len(init()[0].card.scored_rows) == scored


WHITES = {
    "1-bit": lambda path, white: save(path, white),
    "ones": lambda path, white: save(path, np.uint8(white)),
    "254": lambda path, white: save(path, np.uint8(white) * 254),
    "16-bit": lambda path, white: save(path, np.uint16(white) * 65535),
    "palette": lambda path, white: save(path, np.uint8(~white), [(255, 255, 255), (0, 0, 0)]),
    "jpeg": lambda path, white: save(path.with_suffix(".jpg"), np.uint8(white) * 255),
}


@pytest.mark.parametrize("other", WHITES)
def test_white_is_one_class_however_it_is_stored(init, tmp_path, other):
    truth = [blocks([0, 1], n, side=12) for n in range(4)]
    write_pairs(tmp_path, [np.dstack([ids * 255] * 3 + [ids * 0 + 255]) for ids in truth])
    for n in (0, 2):
        (tmp_path / f"yard/masks/f{n}.png").unlink()
        WHITES[other](tmp_path / f"yard/masks/f{n}.png", truth[n] > 0)
    (tmp_path / "yard/classes.txt").write_text("background\nlesion")
    assert np.array_equal(named_labels(init()[0]), np.array(["background", "lesion"])[truth])


def lines(seed, size, thickness, greys=(255,) * 4):
    mask = np.zeros((size, size), np.uint8)
    for grey, (top, bottom) in zip(greys, np.random.default_rng(seed).integers(0, size, (9, 2)).tolist(), strict=False):
        cv2.line(mask, (top, 0), (bottom, size), grey, thickness)
    return mask


@pytest.mark.parametrize(
    "smooth",
    [
        lambda seed: cv2.resize(lines(seed, 150, 2), (64, 64)),
        lambda seed: cv2.resize(lines(seed, 128, 3), (64, 64), interpolation=cv2.INTER_AREA),
        lambda seed: cv2.resize(lines(seed, 40, 1), (64, 64), interpolation=cv2.INTER_CUBIC),
        lambda seed: cv2.GaussianBlur(blocks([0, 255], seed, side=16), (0, 0), 1.5),
    ],
)
def test_smoothed_black_and_white_is_two_classes(init, tmp_path, smooth):
    masks = [smooth(n) for n in range(4)]
    write_pairs(tmp_path, masks)
    dataset, out = init()
    assert np.array_equal(rows_of(dataset), np.array(masks) >= 128) and "'threshold'" in out


def test_thin_lines_of_several_greys_are_classes(init, tmp_path):
    write_pairs(tmp_path, [lines(n, 64, 1, [50, 100, 150, 200, 250]) for n in range(4)])
    assert [*names_by_id(init()[0])] == [0, 50, 100, 150, 200, 250]


def test_smoothed_greys_keep_their_areas(init, tmp_path):
    truth = [blocks([0, 1, 2], n, (96, 96), 32) for n in range(4)]
    write_pairs(tmp_path, [cv2.GaussianBlur(np.uint8([0, 100, 255])[ids], (3, 3), 0) for ids in truth])
    rows = rows_of(init()[0])
    assert (rows == truth).mean() > 0.9 and ((rows == truth) | (rows == -1)).mean() > 0.999


def test_greys_count_where_an_optimiser_made_palettes(init, tmp_path):
    write_yard(tmp_path, [0, 127, 255], files={"classes.txt": "a\nb"})
    before = named_labels(init()[0])
    save(tmp_path / "yard/masks/f1.png", blocks([2, 0, 1], 1), [[127] * 3, [255] * 3, [0] * 3])
    assert np.array_equal(named_labels(init()[0]), before)


def test_a_colour_that_programs_round_differently_is_one_class(init, tmp_path):
    write_pairs(tmp_path, [np.uint8([(0, 0, 0), (127 + n % 2, 0, 0)])[blocks([0, 1], n)] for n in range(4)])
    assert np.array_equal(rows_of(init()[0]), [blocks([0, 1], n) for n in range(4)])


@pytest.mark.parametrize(
    "rgba",
    [
        [(0, 0, 0, 0), (0, 0, 0, 255)],
        [(255, 255, 255, 0), (255, 255, 255, 1), (255, 255, 255, 2)],
        [(0, 0, 0, 0), (0, 0, 0, 255), (200, 0, 0, 255)],
    ],
)
def test_alpha_that_tells_classes_apart_is_read(init, tmp_path, rgba):
    write_yard(tmp_path, range(len(rgba)), encode=lambda ids: np.uint8(rgba)[ids])
    assert np.array_equal(rows_of(init()[0]), [blocks(range(len(rgba)), n) for n in range(4)])


@pytest.mark.parametrize("nodata", [np.int16(-100), np.int8(-1), np.float32("nan"), np.float32(-9999)])
def test_values_that_no_class_can_have_are_void(init, tmp_path, nodata):
    truth = [blocks([0, 1, 2], n) for n in range(4)]
    write_pairs(tmp_path, truth, mask="masks/f{n}.tif")
    for n, ids in enumerate(truth):
        tifffile.imwrite(tmp_path / f"yard/masks/f{n}.tif", np.array([nodata, 0, 1], nodata.dtype)[ids])
    assert np.array_equal(rows_of(init()[0]), np.int16(truth) - 1)


@pytest.mark.parametrize(
    ("store", "note"),
    [
        (lambda grey: np.uint16(grey) * 16, "uint16"),
        (lambda grey: np.uint16(grey) + 7700, "7700 is black and 7955 is white"),
        (lambda grey: np.where(grey == 0, -9999, np.int16(grey) - 100).astype(np.int16), "-99 is black"),
        (lambda grey: np.where(grey == 0, np.nan, grey / 1000).astype(np.float32), "float32"),
        (lambda grey: np.dstack([np.uint16(grey) * band for band in range(12)]), "only bands 2, 3, 4"),
        (lambda grey: np.dstack([grey] * 5), "only bands 1, 2, 3"),
    ],
)
def test_deep_images_keep_their_contrast(init, tmp_path, store, note):
    for n in range(4):
        save(tmp_path / f"yard/masks/f{n}.png", blocks([0, 1], n))
        (tmp_path / "yard/images").mkdir(exist_ok=True)
        stored = store(photo(n)[..., 0])
        options = {"planarconfig": "contig"} if stored.ndim == 3 else {}
        tifffile.imwrite(tmp_path / f"yard/images/f{n}.tif", stored, photometric="minisblack", **options)
    dataset, out = init()
    seen = Reader(dataset.card).image(dataset.frames("val")[0])[..., 2]
    assert np.abs(np.int16(seen) - photo(3)[..., 0]).max() <= 1 and note in out


def test_ids_and_their_stretched_greys_are_the_same_classes(init, tmp_path):
    truth = [blocks([0, 1, 2], n) for n in range(4)]
    write_pairs(tmp_path, [np.uint8([0, 127, 255])[ids] if n % 2 else ids for n, ids in enumerate(truth)])
    assert np.array_equal(rows_of(init()[0]), truth)


def test_an_unnamed_zero_that_fills_most_of_the_masks_is_background(init, tmp_path):
    write_yard(tmp_path, [0, 0, 0, 0, 1, 2], files={"classes.txt": "a\nb"})
    assert names_by_id(init()[0]) == {0: "background", 1: "a", 2: "b"}


@pytest.mark.parametrize(
    ("mask", "draw", "message"),
    [
        ("masks/f{n}.jpg", lambda n: blocks([0, 3, 7], n), "JPEG"),
        ("masks/f{n}.jpg", lambda n: blocks([0, 128, 255], n), "JPEG"),
        ("depth/f{n}.png", lambda n: np.uint8(np.arange(48)[:, None] * 5 + blocks([0, 2], n)), "shade from dark"),
    ],
)
def test_what_cannot_be_labels_is_refused(init, tmp_path, mask, draw, message):
    write_pairs(tmp_path, [draw(n) for n in range(4)], mask=mask)
    assert message in init(fails=True)
