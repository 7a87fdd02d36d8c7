import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers import COLORFUL, own_card, photo, save
from unitax import UnitaxError
from unitax.data import images
from unitax.data.card import read_card
from unitax.data.dataset import Frame
from unitax.data.images import read_image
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
