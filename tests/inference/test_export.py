import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import unitax
from tests.helpers import TINY, photo, trained
from tests.inference.conftest import MODEL
from unitax.data.images import read_image
from unitax.inference.export import export_onnx
from unitax.training.plan import new_plan

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)


def session_of(path):
    return pytest.importorskip("onnxruntime").InferenceSession(path)


def readers_of_the_input(path):
    """TensorRT refuses any but a cast on uint8."""
    return [node.op_type for node in pytest.importorskip("onnx").load(path).graph.node if "images" in node.input]


def in_onnxruntime(path, images):
    return session_of(path).run(["ids"], {"images": images})[0]


def in_openvino(path, images):
    core = pytest.importorskip("openvino").Core()
    return core.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(images)["ids"]


def in_opencv(path, images):
    net = cv2.dnn.readNetFromONNX(str(path))
    net.setInput(images)
    return net.forward("ids")


RUNTIMES = [in_onnxruntime, in_openvino, in_opencv]


def assert_agrees(path, predict, images, runtimes=RUNTIMES):
    expected = np.stack([predict(image).mask for image in images])
    assert len(np.unique(expected)) > 1
    agreement = {run.__name__: (run(path, images) == expected).mean() for run in runtimes}
    assert min(agreement.values()) > 0.999, agreement


def test_an_export_takes_any_batch_and_size_and_carries_its_tables(cli, seven_run, tmp_path):
    path = tmp_path / "m.onnx"
    out = cli("export", seven_run, "--labels", "kitti", "--confidence", "--ood", "--open", "--out", path).out
    assert "CC BY-NC-SA 3.0" in out and "GB" in out
    session, segmenter = session_of(path), unitax.load(seven_run, "cpu")
    for batch, size in ((3, (9, 17)), (1, (75, 242))):
        images = np.stack([photo(seed, size) for seed in range(batch)])
        ids, confidence, ood = session.run(None, {"images": images})
        expected = [segmenter.predict(image, labels="kitti", open=True) for image in images]
        assert (ids == [p.mask for p in expected]).mean() > 0.999 and (ood == [p.ood for p in expected]).mean() > 0.999
        np.testing.assert_allclose(confidence, [p.confidence for p in expected], atol=1e-4)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"])[0] == {"id": 7, "name": "road", "color": [128, 64, 128]}
    assert str(Path(torch.__file__).parent).encode() not in path.read_bytes()
    assert readers_of_the_input(path) == ["Cast"]


def test_a_trained_export_agrees_in_each_runtime(cli, demo_run, demo_data, tmp_path):
    cli("export", demo_run, "--labels", "north", "--size", "157x93", "--out", tmp_path / "m.onnx")
    image = read_image(demo_data / "data/fine/images/val/0000.png")[:93, :157]
    assert_agrees(tmp_path / "m.onnx", unitax.load(demo_run, "cpu").predictor("north"), np.stack([image]))


@pytest.mark.filterwarnings("ignore:Large images")
@pytest.mark.parametrize("fixed", [None, (111, 173)])
def test_the_file_applies_the_working_size_to_any_module(small, tmp_path, fixed):
    predictor = small(working_size=40).predictor("one", open=True)
    export_onnx(predictor, tmp_path / "m.onnx", fixed)
    if fixed:
        assert session_of(tmp_path / "m.onnx").get_inputs()[0].shape == ["batch", 111, 173, 3]
    for size in [fixed] if fixed else [(50, 71), (51, 71), (160, 240), (173, 111), (80, 121)]:
        images = np.stack([cv2.resize(photo(seed, (20, 30)), size[::-1]) for seed in range(2)])
        assert_agrees(tmp_path / "m.onnx", predictor, images)
    assert readers_of_the_input(tmp_path / "m.onnx") == ["Cast"]


@pytest.mark.parametrize(
    ("pixels", "bands"), [("{low: 2000, high: 2200}", 1), ("{bands: [5, 1, 2], low: [0, 9, 2000], high: 2300}", 6)]
)
def test_the_file_maps_stored_values_as_the_card_says(small, tmp_path, pixels, bands):
    predictor = small(f"pixels: {pixels}", f"pixels: {pixels}").predictor()
    export_onnx(predictor, tmp_path / "m.onnx")
    stored = np.random.default_rng(0).uniform(1950, 2350, (1, 40, 50, bands)).astype(np.float32)
    stored[0, :9, :9] = np.nan
    assert_agrees(tmp_path / "m.onnx", predictor, stored)


def test_rival_value_ranges_must_be_chosen_between(small, tmp_path):
    segmenter = small("pixels: {low: 0, high: 4000}")
    with pytest.raises(unitax.UnitaxError, match=r"one.*two.*--like"):
        export_onnx(segmenter.predictor(), tmp_path / "m.onnx")
    assert export_onnx(segmenter.predictor(like="one"), tmp_path / "m.onnx").input == "float32 [N, H, W, bands]"


def test_export_replaces_only_its_own_file(cli, small_run, tmp_path):
    weights = small_run / "model.safetensors"
    before = weights.read_bytes()
    assert "--force" in cli("export", small_run, *MODEL, "--out", weights, fails=True).err
    assert "holds the model" in cli("export", small_run, *MODEL, "--out", weights, "--force", fails=True).err
    assert weights.read_bytes() == before
    (tmp_path / "m.onnx").write_text("mine")
    cli("export", small_run, *MODEL, "--out", tmp_path / "m.onnx", "--force")
    cli("export", small_run, *MODEL, "--out", tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "changes", [{"model.name": "fcn16s"}, {"model.backbone": "test_convnext", "model.levels": 1}], ids=str
)
def test_our_other_models_export(cli, seven_root, tmp_path, changes):
    settings = TINY | changes | {"datasets": "kitti", "rare_crops": 0}
    run = trained(new_plan("fast", settings, tmp_path / "run", seven_root))
    cli("export", run.folder, "--size", "242x75", "--confidence", "--out", path := tmp_path / "m.onnx")
    image = photo(0, (75, 242))
    expected = unitax.load(run.folder, "cpu").predict(image)  # so short a training may leave it with one class
    np.testing.assert_allclose(session_of(path).run(None, {"images": image[None]})[1][0], expected.confidence, 1e-3)
    assert all((runtime(path, image[None])[0] == expected.mask).mean() > 0.999 for runtime in RUNTIMES)
