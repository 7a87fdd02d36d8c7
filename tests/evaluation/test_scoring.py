import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.helpers import SEVEN, blocks, official, own_card, photo, rows_of, save
from unitax import UnitaxError
from unitax.data.card import read_card
from unitax.data.dataset import Frame, open_datasets
from unitax.evaluation.counting import ConfusionCounter
from unitax.evaluation.metrics import Tally, score_of
from unitax.evaluation.predictions import evaluate_predictions
from unitax.evaluation.submission import submission_faults

A, B, C, V = range(4)
CLASSES = "[{id: 0, name: A}, {id: 1, name: B}, {id: 2, name: C}, {id: 3, name: V, scored: false}]"


def figures(card, truth, predicted, ood=None):
    counter = ConfusionCounter(card)
    maps = [np.atleast_2d(np.int16(values)) for values in (truth, predicted)]
    counted = counter.count(Frame("k", ""), *maps, None if ood is None else np.atleast_2d(np.bool_(ood)))
    return score_of(counter, Tally.of(counter, [counted]), "val").figures


@pytest.mark.parametrize(
    ("rule", "ious", "miou"),
    [
        ("cityscapes", [1 / 3, 1 / 2, None], 5 / 12),
        ("scannet", [1 / 3, 1 / 2, None], 5 / 12),
        ("vistas", [1 / 2, 1 / 2, None], 1 / 2),
        ("ade20k", [1 / 3, 1 / 2, 0], 5 / 18),
    ],
)
def test_the_worked_example(tmp_path, rule, ious, miou):
    found = figures(read_card(own_card(tmp_path, CLASSES, f"scoring: {rule}")), [A, A, B, B, V], [A, V, B, A, B])
    assert (list(found["iou"].values()), found["miou"]) == (ious, pytest.approx(miou, abs=1e-15))
    assert found["pixel_accuracy"] == (2 / 3 if rule == "vistas" else 1 / 2)
    assert found.get("final_score") == (pytest.approx((5 / 18 + 1 / 2) / 2) if rule == "ade20k" else None)


@pytest.mark.parametrize(("rule", "miou"), [("cityscapes", 1 / 4), ("bdd100k", 1 / 2)])
def test_a_class_that_is_only_predicted(tmp_path, rule, miou):
    assert figures(read_card(own_card(tmp_path, CLASSES, f"scoring: {rule}")), [A, A], [A, C])["miou"] == miou


@pytest.mark.parametrize("rule", ["cityscapes", "vistas"])
def test_an_ood_pixel_is_a_miss_under_every_rule(tmp_path, rule):
    found = figures(
        read_card(own_card(tmp_path, CLASSES, f"scoring: {rule}")), [A, A, B, B, V], [A, A, B, A, A], [0, 1, 0, 1, 1]
    )
    assert (found["miou"], found["miou_open"], found["ood_share"]) == pytest.approx((7 / 12, 1 / 2, 3 / 5))


def test_scannet_samples_pixel_centres_at_640x480():
    truth, predicted = np.random.default_rng(0).integers(1, 3, (2, 968, 1296))
    at = np.ix_(*(((np.arange(out) + 0.5) * size / out).astype(int) for size, out in ((968, 480), (1296, 640))))
    for given in (predicted, predicted[at]):
        assert figures(read_card("scannet"), truth, given)["pixel_accuracy"] == (truth[at] == predicted[at]).mean()


@pytest.mark.parametrize("name", ["cityscapes", "kitti"])
@pytest.mark.slow
def test_all_four_figures_equal_the_official_scorer(tmp_path, monkeypatch, name):
    from cityscapesscripts.evaluation import evalPixelLevelSemanticLabeling as scorer

    monkeypatch.setattr(np, "in1d", lambda a, b, **more: np.isin(a, b, **more).ravel(), raising=False)
    for key, value in {"quiet": True, "exportFile": str(tmp_path / "official.json")}.items():
        monkeypatch.setattr(scorer.args, key, value)
    if name == "kitti":  # the same scorer with KITTI's constants
        sizes = {entry.name: entry.instance_size for entry in read_card(name).table}
        monkeypatch.setattr(scorer.args, "avgClassSize", sizes)
    truths, predictions = [], []
    for n in range(3):
        stem, size = f"{20 * n + 3:06}_10", (96, 128)
        truth, number = blocks(range(34), n, size), blocks(range(4), n + 10, size, 16).astype(np.uint16)
        predicted = np.where(blocks([0, 1, 1], n + 20, size, 3), truth, blocks(range(34), n + 30, size, 5))
        is_instance = (truth >= 24) & (number > 0)
        truths.append(save(tmp_path / f"cityscapes/gtFine/val/c/{stem}_gtFine_labelIds.png", truth))
        save(
            tmp_path / f"cityscapes/gtFine/val/c/{stem}_gtFine_instanceIds.png",
            np.where(is_instance, truth * np.uint16(1000) + number - 1, truth),
        )
        save(tmp_path / f"kitti/training/semantic/{stem}.png", truth)
        save(tmp_path / f"kitti/training/instance/{stem}.png", truth * np.uint16(256) + number * is_instance)
        predictions.append(
            save(tmp_path / f"out/deep/{stem}{'_leftImg8bit_ours' * (name == 'cityscapes')}.png", predicted)
        )
    expected = scorer.evaluateImgLists(list(map(str, predictions)), list(map(str, truths)), scorer.args)
    found = evaluate_predictions(tmp_path / "out", open_datasets(name, tmp_path)[0]).figures
    for mean, each, official_mean, official_each in [
        ("miou", "iou", "averageScoreClasses", "classScores"),
        ("miiou", "iiou", "averageScoreInstClasses", "classInstScores"),
        ("category_miou", "category_iou", "averageScoreCategories", "categoryScores"),
        ("category_miiou", "category_iiou", "averageScoreInstCategories", "categoryInstScores"),
    ]:
        assert 0.1 < found[mean] == pytest.approx(expected[official_mean], abs=1e-9)
        assert found[each] == pytest.approx(
            {k: v for k, v in expected[official_each].items() if not np.isnan(v)}, abs=1e-9
        )


def write_predictions(folder, dataset, change=lambda ids: ids):
    for frame in dataset.frames("val"):
        save(folder / f"{frame.key.replace('/', '_')}.png", change(np.asarray(Image.open(frame.mask))))
    return folder


@pytest.mark.parametrize("name", ["scannet", "viper", "vistas", "bdd100k"])
def test_the_truth_itself_scores_one(cli, tmp_path, name):
    folder = write_predictions(tmp_path / "out", official(tmp_path, name))
    found = json.loads(
        cli("evaluate", "--predictions", folder, "--datasets", name, "--data-root", tmp_path, "--json").out
    )[name]
    assert (found["miou"], found["images"], found["ood_share"]) == (1, 3, 0)


TRAIN_IDS = np.zeros(34, np.uint8)
TRAIN_IDS[read_card("kitti").scored_rows] = range(19)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("kitti", lambda ids: np.where(TRAIN_IDS[ids], TRAIN_IDS[ids], 255).astype(np.uint8), "ids 255.*train ids"),
        ("kitti", lambda ids: TRAIN_IDS[ids], "seem to hold train ids"),
        ("ade20k", lambda ids: ids.clip(1) - 1, "1 too low"),
        ("kitti", lambda ids: ids[::2, ::2], "is 32x24"),
    ],
)
def test_predictions_in_another_form_are_not_scored(tmp_path, name, change, message):
    dataset = official(tmp_path, name)
    with pytest.raises(UnitaxError, match=message):
        evaluate_predictions(write_predictions(tmp_path / "out", dataset, change), dataset)


def test_missing_and_double_predictions_are_named(tmp_path):
    dataset = official(tmp_path, "kitti")
    folder = write_predictions(tmp_path / "out", dataset)
    (folder / "000003_10.png").unlink()
    (folder / "old").mkdir()
    shutil.copy(folder / "000023_10.png", folder / "old")
    with pytest.raises(
        UnitaxError, match=r"(?s)no prediction for 000003_10.*all claim to be the prediction for 000023_10"
    ):
        evaluate_predictions(folder, dataset)


@pytest.mark.slow
def test_all_seven_train_and_evaluate_together_and_so_does_an_eighth(cli, seven_run, seven_root, tmp_path):
    run = shutil.copytree(seven_run, tmp_path / "run")
    scores = json.loads(cli("evaluate", run, "--json").out)
    assert {name: len(score["iou"]) for name, score in scores.items()} == dict(
        zip(SEVEN, [150, 19, 19, 23, 20, 65, 25], strict=True)
    )
    assert all(
        score["images"] == 3 and score["trained_dataset"] and not score["unreachable"] for score in scores.values()
    )
    assert "not trained on camvid" in cli("evaluate", run, "--datasets", "camvid", "--data-root", seven_root).out


FIRST_ENTRY = {
    "ade20k": "ADE_test_00000000.png",
    "cityscapes": "ulm_000000_000019_leftImg8bit.png",
    "kitti": "semantic/000000_10.png",
    "viper": "002_00000.png",
    "scannet": "scene0710_00_000000.png",
    "vistas": "-t0.png",
    "wilddash": "wd0000_100000.png",
}


@pytest.mark.parametrize("name", SEVEN)
@pytest.mark.slow
def test_a_submission_has_its_servers_layout_and_ids(cli, seven_run, tmp_path, name):
    command = ("submission", seven_run, "--datasets", name, "--out", tmp_path / "s.zip")
    assert "has 3 test images" in cli(*command, fails=True).err
    cli(*command, "--partial")
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        assert (archive.namelist()[0], len(archive.namelist())) == (FIRST_ENTRY[name], 3)
        mask = Image.open(archive.open(FIRST_ENTRY[name]))
        assert (mask.mode, mask.size) == ("L", (64, 48))
        assert set(rows_of(name, np.unique(mask))) <= set(read_card(name).scored_rows)


def test_the_submission_check_finds_each_fault(tmp_path):
    files = {
        "sub/a.png": np.uint8([[7]]),
        "b.png": photo(0, (1, 1)),
        "c.png": np.uint8([[255]]),
        "d.png": np.uint8([[7, 7]]),
    }
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        for name, pixels in files.items():
            archive.write(save(tmp_path / name, pixels), name)
    faults = submission_faults(tmp_path / "s.zip", read_card("kitti"), {f"{stem}.png": (1, 1) for stem in "abcd"})
    assert [fault.split()[0] for fault in faults] == ["a.png", "sub/a.png", "b.png", "c.png", "d.png"]


@pytest.mark.slow
def test_trained_frames_are_marked_under_any_split(cli, seven_run, seven_root, tmp_path):
    card = read_card("kitti").changed(root=str(seven_root / "kitti"), splits={"val": {"folder": "training"}})
    (tmp_path / "kitti.yaml").write_text(json.dumps(card.to_data()))
    run = shutil.copytree(seven_run, tmp_path / "run")
    assert "never ranked" in cli("evaluate", run, "--datasets", tmp_path / "kitti.yaml").out
    assert "never ranked" not in cli("evaluate", run, "--datasets", "kitti").out


@pytest.mark.slow
def test_scores_under_other_meanings_are_kept_apart(cli, seven_run, tmp_path):
    run = shutil.copytree(seven_run, tmp_path / "run", ignore=shutil.ignore_patterns("scores"))
    for name, meanings in (("same", "{sky: sky}"), ("swapped", "{sky: wall, wall: sky}")):
        (tmp_path / f"{name}.yaml").write_text(f"extends: all\ndatasets: {{kitti: {meanings}}}")
        cli("evaluate", run, "--datasets", "kitti", "--taxonomy", tmp_path / f"{name}.yaml")
    out = cli("leaderboard", run).out
    assert out.count("\nrun ") == 3 and "run (swapped.yaml" in out and "same.yaml" not in out
