import csv
import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from tests.helpers import photo, save
from tests.inference.clips import clip, cut_off
from tests.inference.conftest import MODEL
from unitax.core.errors import UnitaxError
from unitax.data.images import read_image
from unitax.inference.batch import predict_files
from unitax.inference.video import Video


@pytest.fixture
def predict(cli, small_run):
    return lambda *arguments, **how: cli("predict", small_run, *MODEL, *arguments, **how)


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")}


@pytest.mark.filterwarnings("always::unitax.core.errors.UnitaxNotice")  # as each command has a process of its own
def test_an_unreadable_file_is_named_while_the_rest_go_on(predict, tmp_path):
    save(tmp_path / "in/b.png", photo(0))
    (tmp_path / "in/a.jpg").write_text("no picture")
    clip(tmp_path / "in/c.mp4")
    for _ in range(2):
        result = predict(tmp_path / "in", "--out", tmp_path / "in/out", fails=True)
        assert "a.jpg" in result.err and "c.mp4" in result.err and "Wrote 1 mask " in result.out
    assert files_in(tmp_path / "in/out") == {"b.png", "overlays/b.overlay.jpg", "ood/b.ood.png", "predictions.json"}


def test_photos_of_an_unreadable_format_are_named(predict, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.HEIC", "b.dng"):
        (tmp_path / "in" / name).write_bytes(b"ftypheic")
    assert "Convert these to JPEG" in predict(tmp_path / "in", "--out", tmp_path / "out", fails=True).err
    assert "convert it" in predict(tmp_path / "in/a.HEIC", "--out", tmp_path / "named", fails=True).err
    save(tmp_path / "in/b.jpg", photo(0))  # cameras write both
    said = predict(tmp_path / "in", "--out", tmp_path / "out").err
    assert "a.HEIC" in said and "b.dng" not in said


@pytest.mark.parametrize("out", ["in", "in/deep/out"])
def test_earlier_results_are_not_taken_for_photos(predict, small, tmp_path, out):
    image = save(tmp_path / "in/a.jpg", photo(0))
    predict(image, "--out", tmp_path / out)
    assert "Wrote 1 mask " in predict(image.parent, "--out", tmp_path / "again").out
    assert [prediction.path for prediction in small().predict(image.parent)] == [image]


def test_python_asks_for_one_video_of_a_folder(small, tmp_path):
    (tmp_path / "in").mkdir()
    with pytest.raises(UnitaxError, match=r"only videos .* such as .*a\.mp4"):
        small().predict(clip(tmp_path / "in/a.mp4").parent)


def test_more_images_do_not_replace_the_areas_of_the_first(predict, tmp_path):
    first, second = clip(tmp_path / "=a.mp4", 2), save(tmp_path / "b.png", photo(0))
    out, areas = ("--out", tmp_path / "out"), tmp_path / "areas.csv"
    predict(first, *out, "--areas", areas)
    assert "such as '=a'" in predict(second, *out, "--areas", areas, fails=True).err
    assert "=a/000001" in areas.read_text()
    for _ in range(2):
        predict(second, *out, "--areas", tmp_path / "second.csv")


def test_a_coco_file_of_a_video_points_to_its_frames(predict, tmp_path):
    video, out = clip(tmp_path / "drive.mp4"), tmp_path / "out"
    predict(video, "--out", out, "--format", "coco", "--every", 5)
    names = [image["file_name"] for image in json.loads((out / "annotations.json").read_text())["images"]]
    assert [int(read_image(out / name)[16, 40, 0]) for name in names] == pytest.approx([20, 40, 60], abs=4)


def test_only_untouched_results_are_replaced(predict, tmp_path):
    image, out = save(tmp_path / "in/b.png", photo(0)), tmp_path / "out"
    predict(image, "--out", out)
    predict(image, "--out", out, "--labels", "one", "--no-pictures")
    assert files_in(out) == {"b.png", "predictions.json"}
    assert "not for" in predict(save(tmp_path / "b.jpg", photo(1)), "--out", out, fails=True).err
    assert "other labels" in predict(save(tmp_path / "c.png", photo(1)), "--out", out, fails=True).err

    corrected = save(out / "b.png", np.full((48, 64), 5, np.uint8)).read_bytes()
    assert "--force" in predict(image, "--out", out, "--labels", "one", fails=True).err
    assert (out / "b.png").read_bytes() == corrected
    predict(image, "--out", out, "--labels", "one", "--force")
    assert (out / "b.png").read_bytes() != corrected

    assert "input" in predict(image, "--out", image.parent, "--force", fails=True).err
    assert np.array_equal(read_image(image), photo(0))
    (tmp_path / "mine.csv").write_text("mine")
    assert "--areas" in predict(image, "--out", tmp_path / "more", "--areas", tmp_path / "mine.csv", fails=True).err


def test_the_command_says_when_it_reduces_an_image(cli, small, tmp_path):
    run, image = small(working_size=24).save(tmp_path / "run").folder, save(tmp_path / "a.png", photo(0))
    assert "reduced to a shorter side of 24" in cli("predict", run, *MODEL, image, "--out", tmp_path / "out").err
    assert not cli("predict", run, *MODEL, image, "--out", tmp_path / "out", "--scales", 1).err


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_areas_coco_and_confidence_say_what_the_masks_say(predict, small, tmp_path):
    images = [save(tmp_path / f"in/{name}.png", photo(seed)) for seed, name in enumerate(["=x", "deep/y"])]
    common = (tmp_path / "in", "--labels", "one", "--open")
    predict(*common, "--out", tmp_path / "masks", "--confidence", "--areas", tmp_path / "areas.csv")
    predict(*common, "--out", tmp_path / "coco", "--format", "coco", "--no-pictures")
    assert files_in(tmp_path / "coco") == {"annotations.json", "predictions.json"}
    coco, rows = (
        COCO(tmp_path / "coco/annotations.json"),
        list(csv.reader((tmp_path / "areas.csv").read_text().split())),
    )
    assert rows[0] == ["image", "id", "class", "pixels", "share"] and len(rows) == 9
    assert [image["file_name"] for image in coco.imgs.values()] == ["=x.png", "deep/y.png"]
    for number, (image, name) in enumerate(zip(images, ["'=x", "y"], strict=True), 1):
        mask = np.asarray(Image.open(tmp_path / "masks" / image.name))
        assert {*np.unique(mask)} == {0, 3, 5, 8}
        assert np.array_equal(sum(coco.annToMask(a) * a["category_id"] for a in coco.imgToAnns[number]), mask)
        for _, id, _, pixels, share in (row for row in rows if row[0] == name):
            assert (int(pixels), float(share)) == (
                (mask == int(id)).sum(),
                pytest.approx((mask == int(id)).mean(), 1e-5),
            )
        stored = np.asarray(Image.open(tmp_path / f"masks/confidence/{image.stem}.confidence.png"))
        assert np.abs(stored - 255 * small().predict(image, labels="one").confidence).max() < 0.51
    assert {row[0] for row in rows[1:]} == {"'=x", "y"}
    assert (
        "other images" in predict(images[0], *common[1:], "--out", tmp_path / "coco", "--format=coco", fails=True).err
    )


def test_a_video_gives_masks_by_frame_and_an_overlay_video(predict, small, tmp_path):
    video, out = clip(tmp_path / "drive.mp4", size=(33, 47)), tmp_path / "out"
    predict(video, "--out", out)
    assert "Wrote 3 masks" in predict(video, "--out", out, "--every", 5, "--areas", out / "areas.csv").out
    assert files_in(out / "drive") == {"000000.png", "000005.png", "000010.png"}
    assert "drive/000005,0," in (out / "areas.csv").read_text()
    assert json.loads((out / "predictions.json").read_text())["files"] == {"drive": str(video)}
    for prediction in small().predict(video, every=5):
        assert np.array_equal(Image.open(out / f"drive/{prediction.frame:06}.png"), prediction.mask)
    overlay = list(Video(out / "overlays/drive.overlay.mp4").frames())
    assert [frame.seconds for frame in overlay] == pytest.approx([0, 0.2, 0.4])
    assert np.abs(overlay[2].pixels[:33, :47] - np.asarray(prediction.overlay(), int)[:33, :47]).mean() < 12

    save(out / "drive/000005.png", np.zeros((33, 47), np.uint8))
    assert "000005.png" in predict(video, "--out", out, fails=True).err


def test_a_cut_off_video_gives_the_frames_so_far_and_a_message(predict, tmp_path):
    result = predict(cut_off(clip(tmp_path / "a.mp4", 60, movflags="faststart")), "--out", tmp_path / "out", fails=True)
    count = len(files_in(tmp_path / "out/a"))
    assert 15 < count < 45 and f"cut off or damaged after {count} frames of about 60" in result.err
    assert len(list(Video(tmp_path / "out/overlays/a.overlay.mp4").frames())) == count


@pytest.mark.slow
def test_a_long_video_holds_only_a_few_frames(small, tmp_path):
    video, predictor = clip(tmp_path / "a.mp4", 600, (96, 128)), small().predictor()
    predict_files(predictor, [clip(tmp_path / "first.mp4", 2)], tmp_path / "first")  # imports what it needs
    tracemalloc.start()
    try:
        assert predict_files(predictor, [video], tmp_path / "out") == (600, [])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 600 * 96 * 128 * 3 / 3


def test_masks_in_other_labels_are_not_scored(cli, predict, tmp_path):
    image = save(tmp_path / "cards/images/val/a.png", photo(0))
    save(tmp_path / "cards/masks/val/a.png", np.full((48, 64), 3, np.uint8))
    score = ("evaluate", "--predictions", tmp_path / "out", "--datasets", tmp_path / "cards/one.yaml")
    predict(image, "--out", tmp_path / "out")
    assert "--labels one" in cli(*score, fails=True).err
    predict(image, "--out", tmp_path / "out", "--labels", "two")  # the same ids and names
    cli(*score)
