import pytest

import unitax
from tests.helpers import TINY, blocks, own_card, photo, save
from unitax.runs.run import Run
from unitax.training.plan import new_plan


@pytest.fixture(scope="module")
def parent(seven_root, tmp_path_factory):
    out = tmp_path_factory.mktemp("parent")
    return unitax.train("camvid", recipe="fast", out=out, data_root=seven_root, progress=False, **TINY).run


@pytest.fixture
def card(tmp_path):
    save(tmp_path / "images/train/0.png", photo(0))
    save(tmp_path / "masks/train/0.png", blocks([0, 1], 0))
    return own_card(tmp_path, "[{id: 0, name: other}, {id: 1, name: road}]")


def test_the_rate_is_a_tenth_unless_the_user_sets_one(parent, seven_root, tmp_path):
    def rate(recipe, **changes):
        changes |= {"datasets": "camvid", "init": str(parent.folder)}
        config = new_plan(recipe, changes, tmp_path / "run", seven_root).config
        return config.learning_rate * config.fine_tuning_factor

    (tmp_path / "r.yaml").write_text("extends: fast\nlearning_rate: 0.02")
    assert rate(None) == rate("fast") == pytest.approx(parent.config.learning_rate / 10)
    assert rate(None, learning_rate=0.02) == rate(tmp_path / "r.yaml") == 0.02


def test_a_rest_class_does_not_merge_the_old_classes(cli, parent, card, tmp_path):
    (tmp_path / "t.yaml").write_text("extends: all\ndatasets: {mine: {other: rest, road: road}}")
    common = ("--datasets", card, "--taxonomy", tmp_path / "t.yaml", "--out", tmp_path / "run", "--steps", 1)
    assert "lost" not in cli("train", "--init", parent.folder, *common).err
    child = unitax.load(tmp_path / "run")
    assert set(child.classes) >= {"sky", "building", "road", "car"}
    assert child.labels(child.space.cards["camvid"]).unreachable == []
    rates = [Run(folder).read_metrics()[0]["learning_rate"] for folder in (parent.folder, tmp_path / "run")]
    assert rates[1] == pytest.approx(rates[0] / 10)


def test_lost_classes_are_named_in_training_and_in_prediction(cli, parent, card, tmp_path):
    log = cli("train", "--init", parent.folder, "--datasets", card, "--out", tmp_path / "run", "--steps", 1).err
    assert "1 of its 11 classes go on" in log and "sky" in log.partition("are lost")[2]
    log = cli("predict", tmp_path / "run", tmp_path / "images", "--out", tmp_path / "masks2").err
    assert "sky" in log.partition("has lost")[2]


def test_a_run_cannot_be_fine_tuned_into_itself(cli, parent):
    command = ("train", "--init", parent.folder, "--datasets", "camvid", "--out", parent.folder, "--force")
    assert "Choose another --out" in cli(*command, fails=True).err
