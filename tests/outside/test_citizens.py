"""Models of other libraries do all that ours do."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import unitax
from tests.outside import small
from unitax.models.build import build_model
from unitax.models.config import ModelConfig
from unitax.models.contract import parameter_groups
from unitax.runs.run import Run

pytestmark = pytest.mark.slow


@pytest.fixture(params=["smp", "hf"])
def model(request, tmp_path):
    """The options that choose a model."""
    if request.param == "smp":
        return {"model": "smp:Unet", "backbone": "test_resnet", "weights": "none"}
    return {"model": small.checkpoint(tmp_path / "checkpoint")}


def options(model):
    return [f"--{key}={value}" for key, value in model.items()]


def weights_of(run):
    return load_file(run / "model.safetensors")


def test_a_model_goes_from_training_to_an_onnx_file_that_agrees(model, train, cli, scenes, tmp_path, no_network):
    import onnxruntime

    run = train(*options(model), "--set", "learning_rate=0.01", steps=25, crop=64)
    shutil.rmtree(tmp_path / "checkpoint", ignore_errors=True)
    assert json.loads(cli("evaluate", run, "--json").out)["east"]["miou"] > 0.15
    cli("audit-taxonomy", run)
    cli("suggest-taxonomy", run, "--datasets", scenes / "west.yaml", "--images", 2, "--out", tmp_path / "west.yaml")

    cli("export", run, "--out", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    whole = np.array(Image.open(scenes / "data/east/images/val/0000.png"))
    for image in (whole, whole[:75, :101]):
        predicted = unitax.load(run).predict(image).mask
        assert len(np.unique(predicted)) > 2
        assert (session.run(["ids"], {"images": image[None]})[0][0] == predicted).mean() > 0.999


def test_a_training_resumes_bit_for_bit_and_is_fine_tuned(model, train, scenes, tmp_path):
    settings = {"taxonomy": scenes / "taxonomy.yaml", "steps": 4, "crop": 40, "batch_size": 2, "log_every": 1, **model}
    settings |= {"progress": False, "workers": 0, "compile": False}
    unitax.train(scenes / "east.yaml", out=tmp_path / "whole", **settings)
    with pytest.raises(InterruptedError):
        unitax.train(scenes / "east.yaml", out=tmp_path / "cut", callbacks=[small.interrupt_at(2)], **settings)
    shutil.rmtree(tmp_path / "checkpoint", ignore_errors=True)
    unitax.train(resume=tmp_path / "cut", progress=False)
    before = weights_of(tmp_path / "whole")
    torch.testing.assert_close(weights_of(tmp_path / "cut"), before, rtol=0, atol=0)

    tuned = train(
        "--init", tmp_path / "whole", "--set", "learning_rate=1e-9", "--set", "final_learning_rate=0", datasets="fine"
    )
    old, new, after = Run(tmp_path / "whole").taxonomy.names, Run(tuned).taxonomy.names, weights_of(tuned)
    (classifier,) = [name for name in after if after[name].shape != before[name].shape and name.endswith("weight")]
    assert "pickup" not in old
    torch.testing.assert_close(after[classifier][new.index("pickup")], before[classifier][old.index("car")])


def test_two_processes_train_a_model_with_parts_that_it_never_uses(train):
    run = train("--model", "smp:PSPNet", "--backbone", "resnet10t", "--weights", "none", "--devices", 2, steps=3)
    assert unitax.load(run).step == 3


def check_contract(model, stride):
    logits = model.train()(torch.rand(2, 3, 128, 192))
    assert logits.shape == (2, 5, 128 // stride, 192 // stride)
    model(torch.rand(2, 3, 45, 45)).sum().backward()
    decoder, encoder = parameter_groups(model)
    assert len(decoder.parameters) + len(encoder.parameters) == len([*model.parameters()])
    assert encoder.pretrained and not decoder.pretrained
    assert all(any(p.grad is not None for p in group.parameters) for group in (decoder, encoder))
    assert model.eval()(torch.rand(1, 3, 9, 70)).isfinite().all()


@pytest.mark.parametrize(
    ("name", "backbone", "stride"),
    [
        *((name, "test_resnet", 1) for name in ("Unet", "UnetPlusPlus", "MAnet", "Linknet")),
        *((name, "test_resnet", 4) for name in ("FPN", "DeepLabV3Plus", "PAN", "UPerNet")),
        *((name, "tu-test_resnet", 8) for name in ("pspnet", "DeepLabV3")),
        ("Segformer", "mit_b0", 4),
        ("DPT", "test_vit", 2),
    ],
)
def test_each_smp_architecture_keeps_the_contract(name, backbone, stride):
    model = build_model(ModelConfig(name=f"smp:{name}", backbone=backbone), 5, pretrained=False)
    assert model.stride == stride
    check_contract(model, stride)


@pytest.mark.parametrize(
    ("kind", "stride"),
    [
        ("segformer", 4),
        ("upernet", 4),
        ("mobilenet_v2", 8),
        ("mobilevit", 16),
        ("mobilevitv2", 16),
        ("beit", 1),
        ("data2vec-vision", 1),
        ("dpt", 1),
    ],
)
def test_each_transformers_architecture_keeps_the_contract(kind, stride, tmp_path):
    check_contract(build_model(ModelConfig(name=small.checkpoint(tmp_path, kind)), 5, pretrained=True), stride)


def test_an_encoder_alone_is_loaded_and_a_classifier_is_always_new(tmp_path):
    source = small.network("segformer", "ab")
    source.save_pretrained(tmp_path / "whole")
    source.segformer.save_pretrained(tmp_path / "encoder")
    for folder in ("whole", "encoder"):
        network = build_model(ModelConfig(name=f"hf:{tmp_path / folder}"), 2, pretrained=True).network
        torch.testing.assert_close(network.segformer.state_dict(), source.segformer.state_dict())
        ours, theirs = network.decode_head, source.decode_head
        assert torch.equal(ours.linear_fuse.weight, theirs.linear_fuse.weight) == (folder == "whole")
        assert not torch.equal(ours.classifier.weight, theirs.classifier.weight)
    fresh = build_model(ModelConfig(name=f"hf:{tmp_path / 'whole'}", weights="none"), 2, pretrained=True)
    assert not torch.equal(next(fresh.parameters()), next(source.parameters()))


def test_smp_takes_a_weights_file_and_the_backbones_normalisation(tmp_path):
    import timm

    backbone = timm.create_model("test_resnet")
    save_file(backbone.state_dict(), tmp_path / "w.safetensors")
    config = ModelConfig(name="smp:FPN", backbone="test_resnet", weights=str(tmp_path / "w.safetensors"))
    model = build_model(config, 3, pretrained=True)
    assert torch.equal(model.encoder.model.conv1[0].weight, backbone.conv1[0].weight)
    assert model.mean.flatten().tolist() == [*backbone.pretrained_cfg["mean"]] == [0.5] * 3


@pytest.mark.parametrize("name", ["smp:FPN", "hf"])
def test_checkpointing_keeps_less_and_gives_the_same_gradients(name, tmp_path):
    config = ModelConfig(name=small.checkpoint(tmp_path, "beit") if name == "hf" else name, backbone="test_resnet")
    results = []
    for checkpointing in (False, True):
        torch.manual_seed(0)
        model, kept = build_model(config, 3, name == "hf", checkpointing), []
        with torch.autograd.graph.saved_tensors_hooks(lambda t, kept=kept: kept.append(t) or t, lambda t: t):
            loss = model(torch.rand(2, 3, 64, 64)).square().mean()
        loss.backward()
        results.append((len(kept), [p.grad for p in model.parameters()], [*model.buffers()]))
    assert results[1][0] < results[0][0]
    torch.testing.assert_close(results[1][1:], results[0][1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model smp:Unett", "Did you mean 'Unet'?"),
        ("--model smp:Unet --backbone resnet188", "Neither timm nor smp"),
        ("--model smp:Unet --backbone test_vit", "Give --backbone a pyramid"),
        ("--model smp:Unet --backbone test_resnet --weights absent.pt", "no weights file"),
        ("--model smp:Unet --backbone test_resnet", "--weights none"),
        ("--model smp:DeepLabV3 --backbone test_resnet --weights none --set device_batch=1", "at least two"),
        ("--model hf:./absent", "is no folder"),
        ("--model hf:owner/absent", "looked for on the hub"),
        ("--model hf:upernet --weights w.pt", "has its own weights"),
        ("--model hf:upernet --set checkpointing=true", "checkpointing=false"),
        ("--model hf:eomt", "import-model"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message, train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in ("upernet", "eomt"):
        if kind in arguments:
            small.checkpoint(tmp_path / kind, kind)
    assert message in train(*arguments.split(), fails=True)
    assert not (tmp_path / "run").exists()
