"""What the first release stored must open in every later one. See make_format1.py for where the files come from."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import torch

import tests.runs.make_format1  # noqa: F401 (registers the backbone)
import unitax
from unitax.core.files import digest
from unitax.models.contract import tensors_of
from unitax.runs.run import Run
from unitax.runs.scores import latest_scores
from unitax.runs.weights import read_tensors

TENSOR_NAMES = {"swiftnet_pyramid": "3f595ba6f88b4494", "fcn32s": "53b8da5b89de5784", "fcn16s": "898de58af9ae5777"}


@pytest.fixture
def old(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.setenv("UNITAX_DATA", str(tmp_path))
    return tmp_path


def losses(folder):
    return [record["loss"] for record in Run(folder).read_metrics() if "loss" in record]


def test_a_finished_run_gives_the_score_that_it_stored(cli, old):
    (path,) = (old / "finished/scores").glob("*.json")
    stored = json.loads(path.read_text())["figures"]
    assert stored["miou"] > 0.5 and latest_scores(old / "finished")[0].figures == stored
    assert f"{100 * stored['miou']:.1f}" in cli("leaderboard", old / "finished").out
    scores = unitax.evaluate(old / "finished", progress=False)["yard"]
    assert {key: scores[key] for key in stored} == stored
    assert (scores["done"], scores["trained_split"]) == (1, False)


def test_a_stopped_run_resumes_to_where_its_finished_twin_ended(cli, old):
    assert unitax.load(old / "stopped").done == 9 / 40
    assert "Resuming at step 9" in cli("train", "--resume", old / "stopped").err
    # Another CPU rounds otherwise, and that grows with the steps.
    assert losses(old / "stopped")[:12] == pytest.approx(losses(old / "finished")[:12], rel=1e-3)
    (ours,), (theirs,) = latest_scores(old / "stopped"), latest_scores(old / "finished")
    assert (ours.step, ours.figures["miou"]) == (40, pytest.approx(theirs.figures["miou"], abs=0.05))


def test_a_finished_run_without_its_checkpoint_is_not_trained_again(cli, old):
    (old / "finished/checkpoint.safetensors").unlink()
    before = read_tensors(old / "finished/model.safetensors")[0]
    cli("train", "--resume", old / "finished")
    torch.testing.assert_close(read_tensors(old / "finished/model.safetensors")[0], before, rtol=0, atol=0)


def test_its_training_frames_are_known_by_content(old):
    for kind in ("images", "masks"):
        shutil.copytree(old / f"yard/{kind}/train", old / f"copy/{kind}/val")
    manifest = old / "finished/run.json"
    manifest.write_text(manifest.read_text().replace('"/data/yard"', json.dumps(str(old / "yard"))))
    assert unitax.evaluate(old / "finished", f"yard={old / 'copy'}", progress=False)["yard"]["trained_split"]


@pytest.mark.parametrize("name", TENSOR_NAMES)
def test_the_stored_names_and_shapes_of_weights_stay(name):
    with torch.device("meta"):
        tensors = tensors_of(unitax.create_model(name, 2, "resnet18", pretrained=False))
    assert digest({key: list(tensor.shape) for key, tensor in tensors.items()}) == TENSOR_NAMES[name]


def test_a_later_format_is_refused_by_name(old):
    (old / "finished/run.json").write_text('{"format": 99}')
    with pytest.raises(unitax.UnitaxError, match="has format 99"):
        unitax.load(old / "finished")
