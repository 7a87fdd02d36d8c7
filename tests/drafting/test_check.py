import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers import blocks, own_card, save

pytestmark = pytest.mark.slow


def scene(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return cv2.resize(coarse, (100, 75), interpolation=cv2.INTER_CUBIC)


@pytest.fixture
def check(cli, tmp_path):
    """Checks three train frames and two val frames, which functions of their number draw."""

    def check(*options, image=scene, mask=lambda n: blocks([0, 1], n), name="f{}", fails=False, **card):
        for n, split in enumerate(["train"] * 3 + ["val"] * 2):
            save(tmp_path / f"images/{split}/{name.format(n)}.jpg", image(n))
            height, width = image(n).shape[:2]
            fitted = cv2.resize(mask(n), (width, height), interpolation=cv2.INTER_NEAREST)
            save(tmp_path / f"masks/{split}/{name.format(n)}.png", fitted)
        path = own_card(tmp_path, **card)
        return cli("data", "check", "--datasets", path, "--out", tmp_path, *options, fails=fails)

    return check


def test_a_sheet_has_a_legend_and_replaces_only_itself(check, tmp_path):
    classes = "[{id: 0, name: a, color: [250, 0, 0]}, {id: 1, name: 裂缝, color: [0, 0, 250]}]"
    save(tmp_path / "mine.jpg", scene(9))
    before = (tmp_path / "mine.jpg").read_bytes()
    assert "--force" in check(fails=True).err and (tmp_path / "mine.jpg").read_bytes() == before
    check("--force")
    assert check(classes=classes).out.endswith("No faults.\n")
    swatches = np.asarray(Image.open(tmp_path / "mine.jpg"))[10, [10, 212]]
    assert np.abs(swatches - np.array([[250, 0, 0], [0, 0, 250]])).max() < 20


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.rot90, lambda image: image[::-1, ::-1]])
def test_a_turned_copy_is_a_leak(check, turn):
    error = check(image=lambda n: turn(scene(0)) if n == 4 else scene(n), fails=True).err
    assert "f4.jpg is held out, but is a mirrored or turned copy of" in error and "f3.jpg" not in error


def test_copies_are_known_by_roboflows_names(check):
    assert "2 faults" in check(name="f_jpg.rf.{}a", fails=True).err


@pytest.mark.parametrize("radius", [0, 22])
def test_masks_that_are_all_alike_are_a_fault(check, radius):
    def disc(n):
        return cv2.circle(np.zeros((48, 64), np.uint8), (32 + n % 2, 24), radius, min(radius, 1), -1)

    assert "all alike" in check(mask=disc, fails=True).err


def test_small_things_before_a_fixed_camera_are_not_alike(check):
    def mask(n):
        return cv2.circle(blocks([0, 1], 0), (10 + 8 * n, 20), 1, 2, -1)

    assert check(mask=mask, classes=[{"id": id, "name": f"c{id}"} for id in range(3)]).out.endswith("No faults.\n")


def test_classes_that_are_only_smoothed_edges_are_a_fault(check):
    classes = [{"id": id, "name": f"c{id}"} for id in range(256)]
    smoothed = check(
        mask=lambda n: cv2.GaussianBlur(blocks([0, 255], n, (75, 100), 25), (0, 0), 1), classes=classes, fails=True
    )
    assert "only on the edges" in smoothed.err
    assert "No faults" in check(mask=lambda n: blocks(range(256), n), classes=classes).out


def test_a_class_that_val_lacks_and_flat_images_get_a_warning(check):
    out = check(mask=lambda n: blocks([0, 1] if n < 3 else [0], n), image=lambda n: scene(n) // 32 + 30 * n).out
    assert "mine val lacks these scored classes, so its scores say nothing about them: b." in out
    assert "5 of 5 images reach the network as nearly one flat grey" in out


def test_ids_that_were_resized_with_smoothing_get_a_warning(check):
    classes = [{"id": id, "name": f"c{id}"} for id in range(6)]
    assert "nearest-neighbour" in check(mask=lambda n: cv2.resize(blocks(range(6), n), (100, 75)), classes=classes).out
    assert "nearest-neighbour" not in check(mask=lambda n: blocks(range(6), n), classes=classes).out
