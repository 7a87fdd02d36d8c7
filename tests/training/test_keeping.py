"""No training loses a model, and no score outlives the files that it was made on."""

import builtins
import json
import shutil

import numpy as np
import pytest

import unitax
from tests.helpers import TINY, blocks, flags, own_card, photo, save
from unitax.core.yamlfile import MAX_BYTES
from unitax.runs.run import Run
from unitax.runs.scores import latest_scores


@pytest.fixture
def card(tmp_path):
    for number, split in enumerate(["train"] * 3 + ["val"] * 2):
        save(tmp_path / f"mine/images/{split}/{number}.png", photo(number))
        save(tmp_path / f"mine/masks/{split}/{number}.png", blocks([0, 1], number))
    return own_card(tmp_path / "mine")


@pytest.fixture
def command(card, tmp_path):
    return ("train", "--recipe", "fast", "--datasets", card, "--out", tmp_path / "run", *flags(TINY))


@pytest.fixture
def run(cli, command, tmp_path):
    cli(*command)
    return Run(tmp_path / "run")


def stop_at(step):
    def callback(values):
        if values["step"] == step:
            raise unitax.UnitaxError("Enough.")

    return callback


@pytest.fixture
def stopped(card, tmp_path):
    with pytest.raises(unitax.UnitaxError, match=r"Enough\. Saved at step 1"):
        unitax.train(card, recipe="fast", out=tmp_path / "run", callbacks=[stop_at(1)], **TINY)
    return Run(tmp_path / "run")


def test_a_finished_model_survives_the_loss_of_its_checkpoint(cli, command, run):
    before = run.weights.read_bytes()
    run.checkpoint.unlink()
    for again in (command, ("train", "--resume", run.folder)):
        assert "already finished" in cli(*again).err and run.weights.read_bytes() == before


def test_a_stopped_model_without_its_checkpoint_is_kept_and_marked(cli, command, stopped):
    before = stopped.weights.read_bytes()
    stopped.checkpoint.unlink()
    assert "checkpoint is gone" in cli(*command, fails=True).err and stopped.weights.read_bytes() == before
    assert unitax.evaluate(stopped.folder, progress=False)["mine"]["done"] == pytest.approx(1 / 3)


def test_truncated_weights_are_restored_from_the_checkpoint(cli, command, run):
    before = run.weights.read_bytes()
    run.weights.write_bytes(before[:-100])
    assert "train --resume" in cli("evaluate", run.folder, fails=True).err
    assert "restored" in cli(*command).err and run.weights.read_bytes() == before


def test_only_force_replaces_another_run(cli, command, run):
    (run.folder / "notes.txt").write_text("mine")
    (run.folder / "cards/README.yaml").write_text("no card")
    assert "--force" in cli(*command, "--seed", 1, "--set", "steps=2", fails=True).err
    cli(*command, "--seed", 1, "--set", "steps=2", "--force")
    assert [score.step for score in latest_scores(run.folder)] == [2] and (run.folder / "notes.txt").exists()


def test_force_keeps_the_old_run_until_the_new_one_has_a_model(cli, command, run, tmp_path):
    before = {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}
    for number in range(3):
        (tmp_path / f"mine/images/train/{number}.png").write_bytes(b"rot")
    assert "Nothing was trained" in cli(*command, "--force", fails=True).err
    assert before == {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}


def test_not_even_force_replaces_files_that_are_no_runs(cli, command, tmp_path):
    paper = tmp_path / "run/scores/paper.csv"
    paper.parent.mkdir(parents=True)
    paper.write_text("mine")
    assert "would replace its scores" in cli(*command, "--force", fails=True).err and paper.read_text() == "mine"


@pytest.mark.parametrize(
    ("file", "pixels", "message"),
    [("masks/val/3", 77, "ids 77"), ("images/val/3", None, "3.png"), ("masks/val/*", 255, "no pixel of a scored")],
)
def test_what_would_stop_the_scoring_fails_before_the_training(cli, command, tmp_path, file, pixels, message):
    own_card(tmp_path / "mine", more="void: 255")
    for path in (tmp_path / "mine").glob(f"{file}.png"):
        save(path, blocks([pixels], 0)) if pixels else path.write_bytes(b"")
    assert message in cli(*command, fails=True).err and not (tmp_path / "run").exists()


@pytest.mark.parametrize("crop", [100_000, 64])
def test_a_run_that_never_took_a_step_leaves_nothing(cli, command, tmp_path, monkeypatch, crop):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("unitax.training.batches.BatchMaker.__call__", exhausted)
    assert "crop" in cli(*command, "--set", f"crop={crop}", fails=True).err and not (tmp_path / "run").exists()


def test_a_run_is_read_back_before_it_trains(cli, command, tmp_path, monkeypatch):
    monkeypatch.setattr("unitax.taxonomy.source.Source.to_data", lambda self: {"datasets": {"mine": {"a": "a, b, "}}})
    assert "would not open again" in cli(*command, fails=True).err and not (tmp_path / "run").exists()


def test_a_class_name_with_a_comma_trains_and_opens(cli, command, tmp_path):
    own_card(tmp_path / "mine", "[{id: 0, name: 'sofa, couch'}, {id: 1, name: b}]")
    cli(*command)
    assert unitax.load(tmp_path / "run").predict(photo(0), "mine").names[0] == "sofa, couch"


def test_a_full_disk_between_saves_costs_only_the_log(cli, command, tmp_path, monkeypatch):
    def full(path, *arguments):
        return builtins.open("/dev/full", *arguments)

    monkeypatch.setattr("unitax.training.metrics.open", full, raising=False)
    assert "No space left on device. Training goes on" in cli(*command).err
    assert latest_scores(tmp_path / "run")[0].step == 3


def test_edited_val_masks_are_scored_again(cli, command, run, tmp_path):
    (before,) = latest_scores(run.folder)
    for number in (3, 4):
        save(tmp_path / f"mine/masks/val/{number}.png", 1 - blocks([0, 1], number))
    printed = cli(*command).out
    (after,) = [score for score in latest_scores(run.folder) if score != before]
    assert after.figures["pixel_accuracy"] == pytest.approx(1 - before.figures["pixel_accuracy"])
    assert f"{100 * after.figures['miou']:.1f}" in printed and printed.count("mine val") == 1


def test_other_labels_under_the_same_names_do_not_resume(cli, command, stopped, tmp_path):
    shutil.copytree(tmp_path / "mine", tmp_path / "elsewhere/mine")
    for root in ("mine", "elsewhere/mine"):
        save(tmp_path / root / "masks/train/0.png", 1 - blocks([0, 1], 0))
    assert "differs in: the training files of mine" in cli(*command, fails=True).err
    resume = ("train", "--resume", stopped.folder, "--data-root", tmp_path / "elsewhere")
    assert "labels of mine differ" in cli(*resume, fails=True).err
    assert "Resuming at step 1" in cli(*resume, "--force").err


def test_a_darkened_copy_gets_a_score_of_its_own(cli, run, tmp_path):
    (before,) = latest_scores(run.folder)
    shutil.copytree(tmp_path / "mine", tmp_path / "dark")
    save(tmp_path / "dark/images/val/3.png", photo(3) // 4)
    cli("evaluate", run.folder, "--datasets", f"mine={tmp_path / 'dark'}")
    scores = latest_scores(run.folder)
    assert before in scores and len({score.content for score in scores}) == 2


@pytest.mark.parametrize("way", ["copy", "link", "init"])
def test_trained_frames_are_known_by_their_content(cli, run, tmp_path, way):
    other = own_card(tmp_path / "other", name="other")
    for kind, pixels in (("images", photo(9)), ("masks", blocks([0, 1], 9))):
        save(tmp_path / f"other/{kind}/train/9.png", pixels)
        (tmp_path / f"other/{kind}/val").mkdir()
        target, source = tmp_path / f"other/{kind}/val/renamed.png", tmp_path / f"mine/{kind}/train/1.png"
        target.symlink_to(source) if way == "link" else shutil.copy(source, target)
    (tmp_path / "t.yaml").write_text(f"extends: {run.folder / 'taxonomy.yaml'}\ndatasets: {{other: mine}}")
    common = ("--datasets", other, "--taxonomy", tmp_path / "t.yaml")
    if way == "init":
        assert (
            "also trained on" in cli("train", "--init", run.folder, "--steps=1", "--out", tmp_path / "b", *common).err
        )
        assert latest_scores(tmp_path / "b")[0].trained_split
    else:
        assert json.loads(cli("evaluate", run.folder, "--json", *common).out)["other"]["trained_split"]
    assert not latest_scores(run.folder)[0].trained_split


def test_a_submission_replaces_only_its_own_zip(cli, seven_run, tmp_path):
    command = ("submission", seven_run, "--datasets", "kitti", "--partial", "--out", tmp_path / "a.zip")
    (tmp_path / "a.zip").write_text("a download")
    assert "--force" in cli(*command, fails=True).err and (tmp_path / "a.zip").read_text() == "a download"
    cli(*command, "--force")
    cli(*command)


def test_large_frames_are_trained_at_the_working_size_unless_the_card_says_no(cli, command, tmp_path):
    save(tmp_path / "mine/images/train/0.png", photo(0, (200, 300)))
    save(tmp_path / "mine/masks/train/0.png", np.zeros((200, 300), np.uint8))
    assert "reduced to a shorter side of 64" in cli(*command, "--set", "working_size=64").err
    assert Run(tmp_path / "run").working_sizes == {"mine": 64}
    own_card(tmp_path / "mine", more="fixed_scale: true")
    assert "reduced" not in cli(*command, "--set", "working_size=64", "--force").err
    assert Run(tmp_path / "run").working_sizes == {}


@pytest.mark.slow
def test_a_card_whose_list_is_over_the_limit_of_a_yaml_file_opens_from_its_run(cli, command, tmp_path):
    names = ["0", "1", "2", *(f"{number:05000}" for number in range(3, 3500))]
    (tmp_path / "mine/train.txt").write_text("\n".join(names))
    own_card(tmp_path / "mine", more="splits: {train: {only: train.txt, partial: true}, val: {}}")
    cli(*command)
    assert (tmp_path / "run/cards/mine.yaml").stat().st_size > MAX_BYTES
    assert len(Run(tmp_path / "run").cards["mine"].splits["train"].only) == len(names)
