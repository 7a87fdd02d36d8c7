import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import unitax
from tests.helpers import photo, save
from unitax.data.images import read_image
from unitax.inference import tiling
from unitax.inference.batch import output_names


@pytest.fixture(scope="module")
def segmenter(demo_run):
    return unitax.load(demo_run, "cpu")


@pytest.fixture(scope="module")
def frame(demo_data):
    return demo_data / "data/fine/images/val/0000.png"


def test_files_arrays_pictures_and_folders_predict_alike(segmenter, frame):
    prediction = segmenter.predict(frame, labels="north")
    assert prediction.mask.shape == prediction.ood.shape == (96, 160) and prediction.mask.dtype == np.uint8
    for image in (str(frame), read_image(frame), Image.open(frame).convert("RGBA")):
        assert np.array_equal(segmenter.predict(image, labels="north"), prediction.mask)
    assert np.array_equal(next(segmenter.predict(frame.parent, labels="north")), prediction.mask)
    assert segmenter.classes[segmenter.predict(frame).mask[0, 0]] == "sky"
    assert prediction.overlay().height > 96
    assert segmenter.predict(photo(0, (9, 17))).mask.shape == (9, 17)
    with pytest.raises(unitax.UnitaxError, match="uint8 RGB"):
        segmenter.predict(np.zeros((3, 8, 8), np.float32))
    with pytest.raises(unitax.UnitaxError, match="one image"):
        segmenter.predict([photo(0), photo(0, (9, 17))])


def test_flip_averaging_is_symmetric_and_scales_stay_aligned(segmenter, frame):
    image = read_image(frame)
    assert (
        segmenter.predict(image, flip=True).mask == segmenter.predict(image[:, ::-1], flip=True).mask[:, ::-1]
    ).mean() > 0.9999
    assert 0.95 < (segmenter.predict(image, scales=[0.9, 1, 1.15]).mask == segmenter.predict(image).mask).mean() < 1


@pytest.mark.parametrize("side", [128, 200, 1024, 2886])
def test_windows_decide_each_pixel_once_and_stay_within_their_side(side):
    for size in [1, side, side + 1, *range(side + 7, 9 * side, 97)]:
        pixels = np.arange(size)
        windows = list(tiling._windows(size, side))
        assert np.array_equal(np.concatenate([pixels[seen][inner] for seen, _, inner in windows]), pixels)
        assert all(0 < len(pixels[kept]) <= len(pixels[seen]) <= side for seen, kept, _ in windows)


def test_large_images_go_through_windows_by_themselves(segmenter, frame, monkeypatch):
    image, sizes = np.tile(read_image(frame), (5, 4, 1)), []
    whole = segmenter.predict(image).mask
    monkeypatch.setattr(tiling, "_BUDGET", 3e7)
    with segmenter.model.register_forward_pre_hook(lambda module, inputs: sizes.append(max(inputs[0].shape))):
        assert (segmenter.predict(image).mask == whole).mean() > 0.97
    assert len(sizes) > 1 and max(sizes) < 320


@pytest.mark.parametrize(
    ("name", "folder"), [("kitti", "kitti/training/image_2"), ("scannet", "scannet/scannet_frames_25k")]
)
@pytest.mark.parametrize("options", [(), ("--flip", "--scales", "0.5,1", "--window", "128")])
def test_predicted_masks_score_exactly_as_the_run(cli, seven_run, seven_root, tmp_path, name, folder, options):
    inputs = [path for path in (seven_root / folder).glob("**/*.*") if path.parent.name != "label"]
    cli("predict", seven_run, *inputs, "--labels", name, "--out", tmp_path, *options)
    own = json.loads(cli("evaluate", seven_run, "--datasets", name, "--json", *options).out)[name]
    masks = json.loads(
        cli("evaluate", "--predictions", tmp_path, "--datasets", name, "--data-root", seven_root, "--json").out
    )[name]
    assert (masks["miou"], masks["iou"]) == (own["miou"], own["iou"])
    assert own["options"] == ({"flip": True, "scales": [0.5, 1], "window": 128} if options else {})


def test_open_writes_void_exactly_at_ood_pixels(seven_run):
    segmenter = unitax.load(seven_run, "cpu")
    closed, opened = (segmenter.predict(photo(0), labels="vistas", open=flag) for flag in (False, True))
    assert closed.ood.any() and np.array_equal(opened.mask, np.where(closed.ood, 65, closed.mask))


def test_photos_are_turned_as_a_viewer_would(seven_run, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert unitax.load(seven_run).predict(save(tmp_path / "a.jpg", photo(0), exif=exif), labels="kitti").mask.shape == (
        64,
        48,
    )


def test_equal_stems_never_share_a_name():
    paths = [Path(name) for name in ("/d/a/x.png", "/d/b/X.png", "/d/b/X.jpg", "/d/b/X.jpg.png", "/e/y.png")]
    assert list(output_names(paths).values()) == ["a/x", "b/X.png", "b/X.jpg_", "b/X.jpg", "y"]


def test_an_unreadable_file_is_named_while_the_rest_go_on_and_nothing_is_lost(cli, demo_run, tmp_path):
    good = save(tmp_path / "in/b.png", photo(0))
    (tmp_path / "in/a.jpg").write_text("no picture")
    for _ in range(2):
        result = cli("predict", demo_run, tmp_path / "in", "--out", tmp_path / "in/out", fails=True)
        assert "a.jpg" in result.err and "Wrote 1 masks" in result.out
    assert {path.name for path in (tmp_path / "in/out").rglob("*.*")} == {
        "b.png",
        "b.overlay.jpg",
        "b.ood.png",
        "predictions.json",
    }
    assert "exists" in cli("predict", demo_run, good, "--out", good.parent, fails=True).err
    assert (
        "exists"
        in cli("predict", demo_run, save(tmp_path / "b.jpg", photo(1)), "--out", tmp_path / "in/out", fails=True).err
    )
    assert np.array_equal(read_image(good), photo(0))
