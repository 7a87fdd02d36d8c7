import json
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import unitax
from tests.helpers import TINY, photo
from unitax.runs.weights import read_tensors


def net(classes):
    return torch.nn.Sequential(torch.nn.Conv2d(3, 8, 4, 4), torch.nn.Dropout(), torch.nn.Conv2d(8, classes, 1))


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture
def train(seven_root, tmp_path):
    def train(out="run", **changes):
        settings = {"recipe": "fast", "out": tmp_path / out, "data_root": seven_root, "progress": False}
        settings |= {key: value for key, value in TINY.items() if "model" not in changes or "model." not in key}
        return unitax.train("kitti,camvid", **settings | changes)

    return train


def test_train_calls_back_and_evaluate_gives_the_commands_json_without_writing(cli, train, tmp_path):
    heard = []
    segmenter = train(callbacks=[heard.append], log_every=2)
    assert [(values["step"], [key for key in values if "/" in key]) for values in heard] == [
        *((step, ["loss/kitti", "loss/camvid"]) for step in (1, 2, 3)),
        (3, ["miou/kitti"]),
        (3, ["miou/camvid"]),
    ]
    curve = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload().Scalars("loss")
    assert [point.value for point in curve] == pytest.approx([values["loss"] for values in heard[:3]])
    before = files_in(tmp_path)
    scores = unitax.evaluate(segmenter, "kitti", split="train", progress=False)
    assert scores == unitax.evaluate(tmp_path / "run", ["kitti"], "train", progress=False)
    assert files_in(tmp_path) == before
    assert scores == json.loads(cli("evaluate", tmp_path / "run", "--datasets=kitti", "--split=train", "--json").out)


def test_a_misspelt_setting_is_named(train):
    with pytest.raises(unitax.UnitaxError, match="Did you mean 'minutes'"):
        train(minuets=3)


@pytest.mark.parametrize("ours", [True, False])
def test_a_model_of_ones_own_loop_is_scored_and_saved_as_an_ordinary_run(cli, seven_root, tmp_path, ours):
    space = unitax.Samples("kitti,camvid", data_root=seven_root).space
    classes = len(space.classes)
    model = unitax.create_model("swiftnet_pyramid", classes, "test_resnet", False, width=8) if ours else net(classes)
    segmenter = unitax.Segmenter(model, space)
    scores = unitax.evaluate(segmenter, progress=False)
    assert model.training and not scores["kitti"]["trained_split"] and scores["kitti"]["trained_dataset"]
    segmenter.save(tmp_path / "mine")
    code = () if ours else ("--model", "tests.test_api:net")
    assert json.loads(cli("evaluate", tmp_path / "mine", "--json", *code).out) == scores
    with pytest.raises(unitax.UnitaxError, match="already holds a model"):
        segmenter.save(tmp_path / "mine")
    prediction = segmenter.predict(photo(0), labels="kitti")
    ids = {entry.ids[0]: entry.name for entry in space.cards["kitti"].table}
    assert prediction.names[prediction.mask[0, 0]] == ids[prediction.mask[0, 0]]
    assert prediction.confidence.shape == prediction.mask.shape


def test_a_module_with_other_classes_is_refused(seven_root):
    with pytest.raises(unitax.UnitaxError, match=r"logits \[B, 11, h, w\]"):
        unitax.Segmenter(net(3), unitax.LabelSpace.compile("camvid", data_root=seven_root))


@pytest.mark.slow
def test_a_function_and_a_transform_reach_the_workers_and_resume_bit_for_bit(train, tmp_path):
    def stop(values):
        raise KeyError

    own = {"model": net, "transform": lambda image, mask: (np.flipud(image), np.flipud(mask))}
    train("alone", workers=1, **own)
    train("plain", model=net)
    with pytest.raises(KeyError):
        train("stopped", callbacks=[stop], **own)
    with pytest.raises(unitax.UnitaxError, match="Pass it again"):
        unitax.train(resume=tmp_path / "stopped", model=net, progress=False)
    unitax.train(resume=tmp_path / "stopped", progress=False, **own)
    alone, stopped, plain = (read_tensors(tmp_path / n / "model.safetensors")[0] for n in ("alone", "stopped", "plain"))
    torch.testing.assert_close(alone, stopped, rtol=0, atol=0)
    assert not torch.equal(alone["0.weight"], plain["0.weight"])


def test_a_notebook_gets_a_line_that_rewrites_itself(train, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    train(progress=True)
    out, err = capsys.readouterr()
    assert "\rTraining 100%  step 3" in err and "\x1b" not in err and not out
