import csv
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

import unitax
from tests.helpers import TINY, flags, save
from tests.labels.world import BUS, CAR, COLORS, MODEL, ROAD, SKY, Colors, World, ids_in, picture, scene
from unitax.data.card import read_card
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader
from unitax.inference.batch import predict_files


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, 4)


@pytest.fixture
def relabel(cli, world):
    def run(*more, to="new", out="out", source=None, fails=False):
        source = source or ("--datasets", world.cards["old"])
        given = ["--to", world.cards.get(to, to), "--out", world.folder / out, "--taxonomy", world.taxonomy]
        return cli("relabel", world.run, *source, *given, *MODEL, *more, fails=fails)

    return run


@pytest.fixture
def calls(monkeypatch):
    """The frames that the model has seen, apart from the square picture with which it is checked."""
    seen, forward = [], Colors.forward
    monkeypatch.setattr(Colors, "forward", lambda self, x: seen.extend(x[: x.shape[2] == 48]) or forward(self, x))
    return seen


def mask(world, number, out="out"):
    return np.asarray(Image.open(world.folder / out / f"masks/train/{number:02}.png"))


def review(world):
    return list(csv.DictReader((world.folder / "out/review.csv").read_text().splitlines()))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_old_labels_are_split_and_the_table_counts_every_pixel(world, relabel):
    before, out = files(world.folder / "old"), relabel().out
    truth = np.stack([ids_in("new", scene(number)) for number in range(4)])
    assert np.array_equal([mask(world, number) for number in range(4)], truth)
    big, cars, lines = (truth == 0).sum(), (truth == 1).sum(), [" ".join(line.split()) for line in out.splitlines()]
    assert f"vehicle model big {big / (big + cars):.1%}, car {cars / (big + cars):.1%} {big + cars:,}" in lines
    assert f"road exact ground 100% {(truth == 2).sum():,}" in lines
    assert read_card(world.folder / "out/new.yaml").labelled_by == str(world.run)
    assert files(world.folder / "old") == before


def test_no_pixel_leaves_its_label_whatever_the_model_sees(world, relabel):
    old = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 3, 255]), (48, 64))
    save(world.mask(0), old)
    relabel()
    assert set(zip(old.ravel(), mask(world, 0).ravel(), strict=True)) == {
        (0, 3),
        (1, 2),
        (2, 0),
        (2, 1),
        (3, 255),
        (255, 255),
    }


def test_void_and_ignored_pixels_are_filled_when_asked(world, relabel):
    save(world.mask(0), np.uint8([3, 255]).repeat(24)[:, None].repeat(64, 1))
    relabel("--fill-void")
    assert (mask(world, 0) == ids_in("new", scene(0))).mean() > 0.99


def test_a_frame_with_nothing_to_decide_needs_neither_model_nor_image(world, relabel, calls):
    save(world.mask(0), np.ones((48, 64), np.uint8))
    world.image(0).write_bytes(b"no image")
    relabel()
    assert len(calls) == 3 and (mask(world, 0) == 2).all() and review(world)[-1]["key"] == "00"


def test_a_merge_is_exact_and_not_called_a_models_work(world, relabel, calls):
    relabel(to="old")
    assert not calls and not read_card(world.folder / "out/old.yaml").labelled_by
    assert np.array_equal(mask(world, 1), ids_in("old", scene(1)))


def test_doubtful_pixels_come_first_and_can_be_left_void(world, relabel):
    things, image = scene(2), picture(scene(2))
    image[things == CAR] = (np.array(COLORS["car"]) + COLORS["truck"]) // 2
    save(world.image(2), image)
    relabel("--min-confidence", 0.8)
    void = mask(world, 2) == 255
    assert void[things == CAR].mean() > 0.5 and not void[things != CAR].any()
    first = review(world)[0]
    assert first["key"] == "02" and float(first["void"]) == pytest.approx(void.mean(), abs=1e-5)
    assert float(first["doubt"]) == pytest.approx((things == CAR).mean() / 2, rel=0.3)


@pytest.mark.parametrize("format", ["masks", "coco"])
def test_it_resumes_with_the_same_result(world, relabel, calls, format):
    whole, image = relabel("--format", format, out="whole").out, world.image(2).read_bytes()
    world.image(2).write_bytes(b"no image")
    assert "02.png" in relabel("--format", format, fails=True).err
    world.image(2).write_bytes(image)
    resumed = relabel("--format", format).out
    assert "of which 2 were done before" in resumed and resumed.split("Wrote")[0] == whole.split("Wrote")[0]
    for name in ("review.csv", "review.html"):
        assert (world.folder / "out" / name).read_bytes() == (world.folder / "whole" / name).read_bytes()
    (dataset,) = open_datasets([str(world.folder / "out/new.yaml")])
    found = [Reader(dataset.card).labels(frame) for frame in dataset.frames("train")]
    assert np.array_equal(found, [ids_in("new", scene(number)) for number in range(4)])


def test_other_options_or_weights_start_again(world, relabel):
    relabel()
    assert "before" not in relabel("--min-confidence", 0.5).out
    segmenter = unitax.load(world.run, model=Colors)
    model = Colors(5)
    model.colors.data[0, [BUS, CAR]] = model.colors.data[0, [CAR, BUS]]
    unitax.Segmenter(model, segmenter.space).save(world.run, force=True)
    assert "before" not in relabel("--min-confidence", 0.5).out and (mask(world, 0)[scene(0) == BUS] == 1).all()


def test_corrected_masks_and_the_source_are_never_replaced(world, relabel):
    relabel()
    save(world.folder / "out/masks/train/01.png", np.zeros((48, 64), np.uint8))
    assert "01.png" in relabel(fails=True).err and not mask(world, 1).any()
    assert "holds the old labels" in relabel("--force", out="old", fails=True).err
    assert "is being read" in relabel("--force", out="new", fails=True).err
    again = ("--datasets", world.folder / "out/new.yaml")
    assert "holds the old labels" in relabel("--force", source=again, fails=True).err


def test_a_part_that_the_run_never_saw_counts_as_its_whole(world, relabel):
    text = world.taxonomy.read_text().replace("[car, truck, bus]", "[{part_of: car}, truck, bus]")
    world.taxonomy.write_text(text)
    relabel(to="universal")
    assert np.array_equal(mask(world, 1), scene(1))


def test_what_cannot_be_right_is_said(world, relabel):
    text = world.taxonomy.read_text().replace("truck, bus], junk", "truck, bus, tram, lift], junk")
    world.taxonomy.write_text(text.replace("sky: sky}", "sky: [sky, lift]}"))
    err = relabel().err
    assert "not learned to find sky within 'vehicle'" in err and "'vehicle' may also hold tram" in err


def test_a_folder_is_labelled_as_predict_labels_it(world, relabel):
    relabel("--every", 2, source=("--images", world.folder / "old/images/train"))
    segmenter = unitax.load(world.run, taxonomy=world.taxonomy, model=Colors)
    assert np.array_equal(mask(world, 2), segmenter.predict(world.image(2), world.cards["new"]).mask)
    assert [frame.key for frame in open_datasets([str(world.folder / "out/new.yaml")])[0].frames("train")] == [
        "00",
        "02",
    ]


def test_results_of_predict_are_not_labelled(world, relabel):
    folder = world.image(0).parent
    predict_files(unitax.load(world.run, model=Colors).predictor(), [folder], folder / "predictions")
    relabel(source=("--images", folder))
    (dataset,) = open_datasets([str(world.folder / "out/new.yaml")])
    assert [frame.key for frame in dataset.frames("train")] == ["00", "01", "02", "03"]


@pytest.mark.parametrize("format", ["masks", "coco"])
def test_an_unreadable_image_is_named_and_the_rest_are_labelled(world, relabel, format):
    world.image(1).write_bytes(b"no image")
    assert "01.png" in relabel("--format", format, source=("--images", world.image(1).parent), fails=True).err
    (dataset,) = open_datasets([str(world.folder / "out/new.yaml")])
    assert [frame.key for frame in dataset.frames("train")] == ["00", "02", "03"]


def test_other_frames_do_not_push_out_an_earlier_result(world, relabel):
    for folder in ("images", "masks"):
        shutil.copytree(world.folder / f"old/{folder}/train", world.folder / f"old/{folder}/val")
    relabel("--split", "train")
    before, namesakes = files(world.folder / "out"), ("--images", world.folder / "old/images/val")
    assert "4 other frames" in relabel("--split", "val", fails=True).err
    assert "4 other frames" in relabel(source=namesakes, fails=True).err and files(world.folder / "out") == before
    assert "8 frames, of which 4 were done before" in relabel().out
    relabel("--split", "val", "--force")
    assert "4 were done before" in relabel("--split", "val").out


def test_a_video_gives_a_dataset_with_its_frames(world, relabel):
    pytest.importorskip("av")
    from tests.inference.clips import clip, cut_off

    source = ("--images", clip(world.folder / "drive.mkv", 30))
    assert "3 frames." in relabel("--every", 10, source=source).out
    (dataset,) = open_datasets([str(world.folder / "out/new.yaml")])
    assert [frame.key for frame in dataset.frames("train")] == ["drive_000000", "drive_000010", "drive_000020"]
    assert Reader(dataset.card).read(dataset.frames("train")[0])[0].shape == (32, 48, 3)
    assert "holds other frames" in relabel("--every", 15, source=source, fails=True).err
    assert "3 were done before" in relabel("--every", 10, source=source).out
    cut_off(source[1])
    cut = relabel(source=source, out="cut", fails=True)
    assert "cut off" in cut.err and open_datasets([str(world.folder / "cut/new.yaml")])[0].frames("train")
    clip(source[1], size=(48, 48))
    assert "another video" in relabel(source=source, fails=True).err


def test_a_zip_for_cvat_holds_the_new_classes(world, relabel):
    relabel("--format", "cvat")
    assert zipfile.ZipFile(world.folder / "out/new.zip").read("annotations.xml").count(b'<mask label="big"') == 4


def test_scores_on_its_labels_are_marked(cli, world, relabel):
    relabel(to="fine")
    scores = cli("evaluate", world.run, "--datasets", world.folder / "out/fine.yaml", "--split=train", "--json", *MODEL)
    assert json.loads(scores.out)["fine"]["labelled_by"] == str(world.run)


@pytest.mark.slow
def test_universal_labels_train_a_student_that_knows_the_teachers_datasets(cli, world, relabel):
    for number in range(2):
        save(world.folder / f"new/images/train/{number}.png", picture(scene(number)))
        save(world.folder / f"new/masks/train/{number}.png", ids_in("new", scene(number)))
    relabel(to="universal", source=("--datasets", f"{world.cards['old']},{world.cards['new']}"))
    out, student = world.folder / "out", world.folder / "student"
    cards = f"{out}/old/old_universal.yaml,{out}/new/new_universal.yaml"
    given = ["--datasets", cards, "--taxonomy", out / "meanings/taxonomy.yaml", "--out", student]
    cli("train", "--recipe", "fast", *given, *flags(TINY))
    assert unitax.load(student).classes == [*COLORS]
    cli("evaluate", student, "--datasets", world.cards["old"], "--split", "train")


def test_another_name_comes_with_meanings_for_joint_training(world, relabel):
    assert "--taxonomy" in relabel("--name", "upgraded").out
    cards = [str(world.cards["new"]), str(world.folder / "out/upgraded.yaml")]
    space = unitax.LabelSpace.compile(cards, world.folder / "out/meanings/taxonomy.yaml")
    assert np.array_equal(space.table[:4], space.table[4:])
    assert "other meanings" in relabel("--name", "old", out="other", fails=True).err


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--images", "."], "either"),
        (["--min-confidence", "80"], "from 0 to 1"),
        (["--min-confidence", "nan"], "from 0 to 1"),
        (["--format", "cocoo"], "Did you mean 'coco'"),
        (["--split", "tain"], "Did you mean 'train'"),
        (["--name", "../up"], "must not start with a dot"),
        (["--every", "2"], "for --images"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(world, relabel, more, message):
    assert message in relabel(*more, fails=True).err and not (world.folder / "out").exists()


@pytest.mark.slow
def test_the_page_shows_names_as_text(world, relabel, visit):
    name = "=<img src=x onerror=alert(1)>"
    save(world.image(0).with_stem(name), picture(np.full((48, 64), SKY)))
    save(world.mask(0).with_stem(name), ids_in("old", np.where(scene(0) == ROAD, BUS, scene(0))))
    relabel()
    assert review(world)[0]["key"] == f"'{name}"
    assert f"1. {name}" in visit(world.folder / "out/review.html").inner_text("body")
