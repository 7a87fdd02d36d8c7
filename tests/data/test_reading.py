import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.helpers import COLORFUL, own_card, photo, save
from unitax import UnitaxError
from unitax.data import images
from unitax.data.card import read_card
from unitax.data.dataset import Frame
from unitax.data.images import read_image
from unitax.data.pixels import Pixels
from unitax.data.reader import Reader, StrayPixels

IDS = np.uint8([[0, 1], [15, 255]])
CLASSES = """
  - {id: 0, name: a, color: '#000000'}
  - {id: 1, name: b, color: [9, 8, 7]}
  - {id: [15, 1163], name: c, color: [1, 2, 3]}"""
FORMS = {
    "grey": lambda path: save(path, IDS),
    "palette": lambda path: save(path, IDS, COLORFUL),
    "palette of reversed greys": lambda path: save(path, IDS, np.arange(256)[::-1].repeat(3)),
    "grey made a palette by an optimiser": lambda path: save(path, np.uint8([[0, 1], [2, 3]]), IDS.repeat(3)),
    "three equal channels": lambda path: save(path, np.dstack([IDS] * 3)),
    "with alpha": lambda path: save(path, np.dstack([IDS] * 3 + [IDS * 0 + 255])),
    "grey with alpha": lambda path: save(path, np.dstack([IDS, IDS * 0 + 255])),
    "16 bits": lambda path: save(path, np.uint16([[0, 1], [1163, 255]])),
    "16 bits in three channels": lambda path: cv2.imwrite(path, np.dstack([np.uint16([[0, 1], [1163, 255]])] * 3)),
    "tiff of 32 bits": lambda path: save(path, IDS.astype(np.int32), format="TIFF"),
    "bmp": lambda path: save(path, IDS, format="BMP"),
}


@pytest.fixture
def reader(tmp_path):
    return Reader(read_card(own_card(tmp_path, CLASSES, "void: 255")))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_id_mask_gives_the_same_rows(reader, tmp_path, form):
    FORMS[form](tmp_path / "m.png")
    assert reader.mask(str(tmp_path / "m.png")).tolist() == [[0, 1], [2, -1]]


def test_a_grey_palette_that_fits_both_ways_is_refused(reader, tmp_path):
    with pytest.raises(UnitaxError, match="palette of greys"):
        reader.mask(str(save(tmp_path / "m.png", np.uint8([[0, 1]]), [0, 0, 0, 15, 15, 15])))


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("scannet", np.uint16([[1, 40, 1163]]), "ids 1163.*raw ScanNet ids"),
        ("cityscapes", np.uint8([[0, 18, 255]]), "ids 255.*train ids"),
        ("vistas", np.uint8([[0, 100]]), "ids 100.*v2.0"),
        ("ade20k", np.uint8([[3, 255]]), "void with 255, but here it is 0"),
        ("kitti", np.uint8([[[128, 64, 128]]]), "holds colours"),
    ],
)
def test_an_unknown_value_names_the_file_and_the_mix_up(tmp_path, name, pixels, message):
    with pytest.raises(UnitaxError, match=f"m.png.*{message}"):
        Reader(read_card(name)).mask(str(save(tmp_path / "m.png", pixels)))


def test_a_stray_colour_is_an_error_unless_tolerated_and_is_never_rounded(reader, tmp_path):
    pixels = np.full((10, 10, 3), (9, 8, 7), np.uint8)
    pixels[0, 0] = (9, 8, 6)
    path = str(save(tmp_path / "m.png", pixels))
    with pytest.raises(UnitaxError, match=r"1 pixels hold colours \(9, 8, 6\)"):
        reader.mask(path, "colors", stray=0.005)
    with pytest.warns(StrayPixels, match="m.png: 1 pixels"):
        assert reader.mask(path, "colors", stray=0.01)[0, :2].tolist() == [-1, 1]


@pytest.mark.parametrize("extension", ["png", "tif"])
@pytest.mark.parametrize("form", ["grey", "rgba", "16 bits", "palette"])
def test_every_form_of_an_image_gives_rgb(tmp_path, form, extension):
    grey = photo(0)[..., 0]
    pixels = {"rgba": np.dstack([grey] * 3 + [grey * 0 + 255]), "16 bits": grey * np.uint16(257)}.get(form, grey)
    path = save(tmp_path / f"i.{extension}", pixels, np.arange(256).repeat(3) if form == "palette" else None)
    assert np.array_equal(read_image(path), np.dstack([grey] * 3))


@pytest.mark.parametrize("extension", ["jpg", "png"])
@pytest.mark.parametrize(("turn", "quarters"), [(3, 2), (6, -1), (8, 1)])
def test_exif_follows_the_card_and_never_stretches_a_mask(tmp_path, turn, quarters, extension):
    exif = Image.Exif()
    exif[0x0112] = turn
    image = save(tmp_path / f"i.{extension}", photo(0, (4, 6)), exif=exif)
    stored = np.asarray(Image.open(image))
    for rule, expected in (("stored", stored), ("viewer", np.rot90(stored, quarters))):
        reader = Reader(read_card(own_card(tmp_path, more=f"exif: {rule}")))
        fitting = Frame("k", str(image), str(save(tmp_path / "m.png", expected[..., 0] % 2)))
        assert np.array_equal(reader.read(fitting)[0], expected)
        if turn != 3:
            with pytest.raises(UnitaxError, match="EXIF orientation"):
                reader.read(Frame("k", str(image), str(save(tmp_path / "m.png", expected[..., 0].T % 2))))


def test_an_image_of_the_same_aspect_is_resized_to_its_mask(reader, tmp_path):
    frame = Frame("k", str(save(tmp_path / "i.png", photo(0, (20, 20)))), str(save(tmp_path / "m.png", IDS)))
    assert reader.read(frame)[0].shape == (2, 2, 3)


@pytest.mark.parametrize("extension", ["jpg", "png"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_file_cut_short_is_named(tmp_path, extension, kept):
    path = save(tmp_path / f"i.{extension}", photo(0))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UnitaxError, match=f"Cannot read .*i.{extension}"):
        read_image(path)


def test_lossy_masks_and_huge_images_are_refused(reader, tmp_path, monkeypatch):
    with pytest.raises(UnitaxError, match="is a JPEG"):
        reader.mask(str(save(tmp_path / "m.jpg", IDS)))
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(UnitaxError, match="over the limit"):
        read_image(save(tmp_path / "i.png", photo(0)))


GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)
DEEP = {  # how GREY is stored, and the values of black and white
    "12-bit png": ("png", lambda path: save(path, GREY * np.uint16(16)), 0, 4080),
    "12-bit pgm": ("pgm", lambda path: cv2.imwrite(path, GREY * np.uint16(16)), 0, 4080),
    "10-bit colour png": ("png", lambda path: cv2.imwrite(path, np.dstack([GREY * np.uint16(4)] * 3)), 0, 1020),
    "10-bit colour ppm": ("ppm", lambda path: cv2.imwrite(path, np.dstack([GREY * np.uint16(4)] * 3)), 0, 1020),
    "thermal, lzw": ("tif", lambda path: tifffile.imwrite(path, GREY + np.uint16(7700), compression="lzw"), 7700, 7955),
    "signed": ("tif", lambda path: tifffile.imwrite(path, GREY - np.int16(100)), -100, 155),
    "float": ("tif", lambda path: tifffile.imwrite(path, np.where(GREY, GREY / 255, np.nan)), 0, 1),
}


@pytest.mark.parametrize("form", DEEP)
def test_a_deep_image_needs_its_range_and_then_keeps_its_contrast(tmp_path, form):
    extension, write, low, high = DEEP[form]
    write(path := tmp_path / f"i.{extension}")
    with pytest.raises(UnitaxError, match=r"nothing says which are black and white.*pixels: \{low"):
        read_image(path)
    reader = Reader(read_card(own_card(tmp_path, more=f"pixels: {{low: {low}, high: {high}}}")))
    assert np.array_equal(reader.image(Frame("k", str(path))), np.dstack([GREY] * 3))
    assert reader.size(Frame("k", str(path))) == GREY.shape


BANDS = np.dstack([photo(0), photo(1)])


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tifffile.imwrite(path, BANDS, photometric="minisblack", planarconfig="contig"),
        lambda path: tifffile.imwrite(path, BANDS.transpose(2, 0, 1), photometric="minisblack"),
        lambda path: tifffile.imwrite(path, BANDS.transpose(2, 0, 1), photometric="minisblack", planarconfig=2),
        lambda path: tifffile.imwrite(path, BANDS[..., :4], photometric="rgb", extrasamples=[0]),
        lambda path: tifffile.imwrite(path, BANDS[..., :4], photometric="rgb", extrasamples=[2]),
        lambda path: save(path, BANDS[..., :4], format="PNG"),
    ],
    ids=["bands", "pages", "planes", "infrared", "infrared called alpha", "infrared in a png"],
)
def test_extra_bands_must_be_chosen(tmp_path, write):
    write(path := tmp_path / "i.tif")
    with pytest.raises(UnitaxError, match="bands or pages"):
        read_image(path)
    assert np.array_equal(read_image(path, pixels=Pixels(bands=[4, 1, 2])), BANDS[..., [3, 0, 1]])
    assert np.array_equal(read_image(path, pixels=Pixels(bands=2)), BANDS[..., [1, 1, 1]])
    with pytest.raises(UnitaxError, match="asks for band 7"):
        read_image(path, pixels=Pixels(bands=7))


def test_overviews_and_true_alpha_are_no_bands(tmp_path):
    with tifffile.TiffWriter(tmp_path / "i.tif") as file:
        file.write(photo(0))
        file.write(photo(0)[::2, ::2], subfiletype=1)
    cut_out = save(tmp_path / "i.png", np.dstack([photo(0), np.where(photo(1)[..., 0] < 99, 0, np.uint8(255))]))
    assert np.array_equal(read_image(tmp_path / "i.tif"), photo(0)) and np.array_equal(read_image(cut_out), photo(0))


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_a_lenient_card_takes_the_high_byte_and_has_the_same_digest(tmp_path, extension):
    path = save(tmp_path / f"i.{extension}", GREY * np.uint16(16))
    card = read_card(own_card(tmp_path))
    assert np.array_equal(Reader(card.changed(lenient=True)).image(Frame("k", str(path)))[..., 0], GREY >> 4)
    assert card.changed(lenient=True).decoding() == card.decoding()
    for keys in ({"pixels": {"bands": 1}}, {"nodata": -1}, {"alpha": "ids"}, {"transparent": 0}, {"boxes": "fill"}):
        assert card.changed(**keys).decoding() != card.decoding()


def labels(folder, path, more, classes="[{id: 0, name: a}, {id: 255, name: b}]"):
    return Reader(read_card(own_card(folder, classes, more))).labels(Frame("k", "", str(path))).tolist()


def test_negative_void_and_nan(tmp_path):
    for values in (np.int16([[0, 255, -100]]), np.float32([[0, 255, -100]])):
        tifffile.imwrite(tmp_path / "m.tif", values)
        with pytest.raises(UnitaxError, match="nodata: -100"):
            labels(tmp_path, tmp_path / "m.tif", "")
        assert labels(tmp_path, tmp_path / "m.tif", "nodata: -100") == [[0, 1, -1]]
    tifffile.imwrite(tmp_path / "m.tif", np.float32([[255, np.nan, -3.4e38]]))
    assert labels(tmp_path, tmp_path / "m.tif", "") == [[1, -1, -1]]
    for values, message in ((np.float32([[0.5, 1]]), "not whole numbers"), (np.zeros((3, 2, 2), np.uint8), "3 bands")):
        tifffile.imwrite(tmp_path / "m.tif", values, photometric="minisblack")
        with pytest.raises(UnitaxError, match=message):
            labels(tmp_path, tmp_path / "m.tif", "")


def test_a_threshold_reads_white_however_it_is_stored(tmp_path):
    white = np.uint8([[0] * 8 + [1] * 8] * 8)
    smoothed = np.where(white, np.uint8(128), np.uint8(127))
    for pixels, palette, extension in (
        (white > 0, None, "png"),
        (white, None, "png"),
        (1 - white, [255, 255, 255, 0, 0, 0], "gif"),
        (np.dstack([255 * white] * 3 + [white * 0 + 255]), None, "png"),
        (smoothed, None, "tif"),
        (smoothed * np.uint16(257), None, "png"),
        (255 * white, None, "jpg"),
    ):
        assert labels(tmp_path, save(tmp_path / f"m.{extension}", pixels, palette), "threshold: 128") == white.tolist()
    in_alpha = save(tmp_path / "m.png", np.dstack([white * 0, smoothed]))
    assert labels(tmp_path, in_alpha, "threshold: 128\nalpha: ids") == white.tolist()


def test_alpha_that_tells_regions_apart_needs_a_meaning(tmp_path):
    path = save(tmp_path / "m.png", np.uint8([[[0, 0], [0, 255], [255, 255]]]))
    with pytest.raises(UnitaxError, match="both transparent and opaque"):
        labels(tmp_path, path, "")
    assert labels(tmp_path, path, "void: 9\ntransparent: 9") == [[-1, 0, 1]]
    assert labels(tmp_path, path, "alpha: ignore") == labels(tmp_path, path, "lenient: true") == [[0, 0, 1]]
    path = save(tmp_path / "m.png", np.uint8([[[7, 7, 7, 0], [7, 7, 7, 255]]]))
    with pytest.raises(UnitaxError, match="alpha channel alone"):
        labels(tmp_path, path, "")
    assert labels(tmp_path, path, "alpha: ids") == [[0, 1]]
