import json
import warnings
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import unitax
from tests.helpers import photo, save
from tests.inference.clips import clip
from unitax.core.errors import UnitaxNotice
from unitax.data.images import read_image
from unitax.inference import tiling
from unitax.inference.batch import output_names
from unitax.inference.stream import CheckedPrecision


@pytest.fixture(scope="module")
def segmenter(demo_run):
    return unitax.load(demo_run, "cpu")


@pytest.fixture(scope="module")
def frame(demo_data):
    return demo_data / "data/fine/images/val/0000.png"


@pytest.mark.slow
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


@pytest.mark.slow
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
        assert np.array_equal(np.concatenate([pixels[kept] for _, kept in windows]), pixels)
        assert all(s.start <= k.start < k.stop <= s.stop and len(pixels[s]) <= side for s, k in windows)


@pytest.mark.slow
def test_large_images_go_through_windows_by_themselves(segmenter, frame, monkeypatch):
    image, sizes = np.tile(read_image(frame), (5, 4, 1)), []
    whole = segmenter.predict(image).mask
    monkeypatch.setattr(tiling, "_BUDGET", 3e7)
    with segmenter.model.register_forward_pre_hook(lambda module, inputs: sizes.append(max(inputs[0].shape))):
        assert (segmenter.predict(image).mask == whole).mean() > 0.97
    assert len(sizes) > 1 and max(sizes) < 320


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "folder"), [("kitti", "kitti/training/image_2"), ("scannet", "scannet/scannet_frames_25k")]
)
@pytest.mark.parametrize("options", [(), ("--flip", "--scales", "0.5,1", "--window", "128")])
def test_predicted_masks_score_exactly_as_the_run(cli, seven_run, seven_root, tmp_path, name, folder, options):
    inputs = [path for path in (seven_root / folder).glob("**/*.*") if path.parent.name != "label"]
    cli("predict", seven_run, *inputs, "--labels", name, "--out", tmp_path, "--precision", "float32", *options)
    own = json.loads(cli("evaluate", seven_run, "--datasets", name, "--json", *options).out)[name]
    masks = json.loads(
        cli("evaluate", "--predictions", tmp_path, "--datasets", name, "--data-root", seven_root, "--json").out
    )[name]
    assert (masks["miou"], masks["iou"]) == (own["miou"], own["iou"])
    assert own["options"] == ({"flip": True, "scales": [0.5, 1], "window": 128} if options else {})


@pytest.mark.slow
def test_open_writes_void_exactly_at_ood_pixels(seven_run):
    segmenter = unitax.load(seven_run, "cpu")
    closed, opened = (segmenter.predict(photo(0), labels="vistas", open=flag) for flag in (False, True))
    assert closed.ood.any() and np.array_equal(opened.mask, np.where(closed.ood, 65, closed.mask))


@pytest.mark.slow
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


def smooth(size, seed=0):
    return cv2.resize(photo(seed, (5, 7)), size[::-1], interpolation=cv2.INTER_CUBIC)


@contextmanager
def sizes_seen(segmenter):
    sizes = []
    with segmenter.model.register_forward_pre_hook(lambda module, inputs: sizes.append(tuple(inputs[0].shape[2:]))):
        yield sizes


def test_names_and_confidence_go_with_the_labels(small):
    segmenter, image = small(), smooth((30, 42))
    prediction = segmenter.predict(image, labels="one")
    assert prediction.names == {0: "void", 3: "a", 5: "b", 8: "c"}
    assert segmenter.predict(image).names[0] == segmenter.classes[0]
    logits = segmenter.model(torch.tensor(image).permute(2, 0, 1)[None] / 255)
    shares = torch.nn.functional.interpolate(logits, (30, 42), mode="bilinear")[0].softmax(0).numpy()
    masses = np.tensordot(prediction.labels.membership, shares, 1)
    assert np.array_equal(prediction.mask, np.take([3, 5, 8], masses.argmax(0)))
    np.testing.assert_allclose(prediction.confidence, masses.max(0), atol=1e-5)


def test_a_frame_at_four_times_its_size_is_seen_as_the_frame_itself(small):
    segmenter, image = small(working_size=48), smooth((48, 71))
    with warnings.catch_warnings(action="error"):
        plain = segmenter.predict(image).mask
        segmenter.predict(smooth((60, 71)))  # a little larger is left as it is
    with sizes_seen(segmenter) as sizes, pytest.warns(UnitaxNotice, match="48 pixels.*--scales 1"):
        prediction = segmenter.predict(image.repeat(4, 0).repeat(4, 1))
        large = prediction.mask
        assert sizes == [(48, 72)] and large.shape == prediction.confidence.shape == (192, 284)
    assert prediction.confidence.mean() == pytest.approx(segmenter.predict(image).confidence.mean(), abs=0.01)
    assert len(np.unique(plain)) > 2 and (large == plain.repeat(4, 0).repeat(4, 1)).mean() > 0.95


@pytest.mark.filterwarnings("ignore:Large images")
def test_windows_slide_over_the_reduced_image_and_fill_the_whole_mask(small):
    segmenter, image = small(working_size=200), smooth((541, 803))
    with sizes_seen(segmenter) as sizes:
        windowed = segmenter.predict(image, window=128)
    assert len(sizes) == 12 and max(map(max, sizes)) <= 132
    assert (windowed.mask == segmenter.predict(image).mask).mean() > 0.985


def test_scales_and_a_fixed_scale_turn_the_working_size_off(small):
    segmenter, image = small(two="fixed_scale: true", working_size=24), smooth((96, 120))
    with sizes_seen(segmenter) as sizes, warnings.catch_warnings(action="error", category=UserWarning):
        segmenter.predict(image, scales="0.5,1")
        segmenter.predict(image, scales=0.5)
        segmenter.predict(image, labels="two")
        segmenter.predict(image, like="two")
    assert sizes == [(96, 120), (48, 60), (48, 60), (96, 120), (96, 120)]


def test_stored_values_are_mapped_by_the_cards_from_files_and_arrays(small, tmp_path):
    thermal = "pixels: {low: 7000, high: 7510}"
    grey = smooth((30, 42))[..., 0]
    stored, segmenter = 7000 + 2 * grey.astype(np.uint16), small(thermal, thermal)
    for image in (stored, stored[..., None].astype(float), Image.fromarray(stored), save(tmp_path / "a.png", stored)):
        assert np.array_equal(segmenter.predict(image).image, np.dstack([grey] * 3))
    bands = np.dstack([smooth((30, 42)), smooth((30, 42), 1)])
    chosen = small("pixels: {bands: [6, 1, 2]}").predict(bands, labels="one").image
    assert np.array_equal(chosen, bands[..., [5, 0, 1]])


def test_a_mapping_is_never_guessed_in_silence(small):
    stored = np.linspace(7000, 7500, 36 * 36).reshape(36, 36).astype(np.uint16)
    rivals = small("pixels: {low: 7000, high: 7510}", "pixels: {low: 0, high: 16000}")
    with pytest.raises(unitax.UnitaxError, match=r"one.*two.*--like"):
        rivals.predict(stored)
    assert rivals.predict(stored, labels="two", like="one").image.max() == 250
    assert np.array_equal(rivals.predict(photo(0)).image, photo(0))
    with pytest.warns(UnitaxNotice, match="card of one"):
        assert small("pixels: {low: 7000, high: 7510}").predict(stored).image.max() == 250
    with pytest.raises(unitax.UnitaxError, match="8-bit"):
        small().predict(stored)


def test_a_folder_goes_in_batches_of_one_size_and_gives_what_single_images_give(small, tmp_path):
    images = [smooth((24, 30 if seed < 3 else 36), seed) for seed in range(5)]
    paths = [save(tmp_path / f"in/{number}.png", image) for number, image in enumerate(images)]
    segmenter = small()
    with sizes_seen(segmenter) as sizes:
        predictions = list(segmenter.predict(tmp_path / "in", flip=True))
    assert len(sizes) == 4 and [prediction.path for prediction in predictions] == paths
    assert all(np.array_equal(p, segmenter.predict(i, flip=True)) for p, i in zip(predictions, images, strict=True))


@pytest.mark.parametrize(("wrong", "used"), [(4, 65), (6, 0)])
def test_half_precision_goes_on_only_while_it_agrees_with_float32(wrong, used):
    def segment(images):
        return [(np.arange(1000) < wrong * torch.is_autocast_enabled("cpu"),) for _ in images]

    checked = CheckedPrecision(segment, torch.device("cpu"), torch.bfloat16)
    with warnings.catch_warnings(record=True, action="always") as notices:
        halves = [checked([None])[0][0].any() for _ in range(86)]
    assert sum(halves) == used and not any(halves[:20]) and bool(notices) == (not used)


def test_half_precision_reaches_the_network_but_not_the_decoding(small, tmp_path):
    segmenter, kinds = small(), []
    segmenter.model.register_forward_hook(lambda module, inputs, logits: kinds.append(logits.dtype))
    with warnings.catch_warnings(action="ignore"):
        last = list(segmenter.predict(clip(tmp_path / "a.mp4", 34), precision="bfloat16"))[-1]
    assert kinds[:3] == [torch.float32, torch.bfloat16, torch.float32] and last.confidence.dtype == np.float32
    assert (last.frame, last.seconds) == (33, pytest.approx(33 / 25))
