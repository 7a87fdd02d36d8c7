"""Models of the user's own, and the rule that opening a run runs nothing that it names."""

import sys

import pytest
import torch
import typer
from safetensors.torch import load_file

import unitax
from tests.outside import small
from unitax.api import plan_training
from unitax.cli.main import app
from unitax.core.progress import SILENT
from unitax.models.build import build_model
from unitax.models.config import ModelConfig

NETS = """
from torch import nn

def build(classes):
    return nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.Dropout(), nn.Conv2d(8, classes, 1))

def two(classes, width): ...

number = 3
"""


@pytest.fixture
def nets(tmp_path, monkeypatch):
    """./my_nets.py, which nobody has imported."""
    (tmp_path / "my_nets.py").write_text(NETS)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_nets", None)


def rename_model(run, **changes):
    small.edit_json(run / "run.json", lambda manifest: manifest["config"]["model"].update(changes))


def model_commands():
    """Each command that takes a run and --model."""
    commands = typer.main.get_command(app).commands
    return {name for name, command in commands.items() if {"run", "model"} <= {p.name for p in command.params}}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["os:system", "my_nets:build"])
def test_no_command_imports_what_a_run_names(name, nets, train, cli, scenes, monkeypatch):
    run = train("--model", "my_nets:build")
    rename_model(run, name=name)
    del sys.modules["my_nets"]
    monkeypatch.setattr("os.system", lambda *_: pytest.fail("os.system was called"))
    east, image = ["--datasets", scenes / "east.yaml"], scenes / "data/east/images/val/0000.png"
    needs = {
        "predict": [image, "--out", "out"],
        "export": ["--out", "out.onnx"],
        "submission": [*east, "--out", "out"],
        "suggest-taxonomy": [*east, "--out", "out.yaml"],
        "relabel": [*east, "--to", "universal", "--out", "out"],
    }
    assert model_commands() >= {"evaluate", "predict", "export", "audit-taxonomy", "suggest-taxonomy"}
    messages = [cli(command, run, *needs.get(command, []), fails=True).err for command in model_commands() - {"report"}]
    messages += [cli("train", "--resume", run, fails=True).err, train("--init", run, out="tuned", fails=True)]
    (run / "checkpoint.safetensors").unlink()
    messages.append(cli("train", "--resume", run, fails=True).err)
    with pytest.raises(unitax.UnitaxError) as refusal:
        unitax.load(run)
    cli("leaderboard", run)
    cli("report", run)  # these two read only the stored scores
    (run / "model.safetensors").unlink()  # as if it had stopped before its first save
    messages += [str(refusal.value), cli("train", "--resume", run, fails=True).err]
    for message in messages:
        assert name in message and "--model package.module:function" in message
    assert "my_nets" not in sys.modules


@pytest.mark.slow
def test_a_model_of_ones_own_works_once_it_is_named_again(nets, train, cli, scenes, tmp_path):
    named, path = ["--model", "my_nets:build"], [*sys.path]
    whole = train(*named, steps=4)
    settings = {"steps": 4, "crop": 40, "batch_size": 4, "log_every": 1, "workers": 0, "compile": False}
    settings |= {"taxonomy": scenes / "taxonomy.yaml", "precision": "float32", "device": "cpu"}
    build = sys.modules["my_nets"].build
    with pytest.raises(InterruptedError):
        unitax.train(scenes / "east.yaml", out="cut", model=build, callbacks=[small.interrupt_at(2)], **settings)
    cli("train", "--resume", "cut", *named)
    ours, theirs = (load_file(run / "model.safetensors") for run in (whole, tmp_path / "cut"))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    cli("evaluate", train("--init", whole, *named, datasets="fine", out="tuned"), *named)
    unitax.Segmenter(build(9), unitax.load(whole, model=build).space).save("saved")
    cli("evaluate", "saved", *named)
    assert sys.path == path


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_nets.py:build", "such as nets:build"),
        ("my_nets:absent", "Cannot import"),
        ("my_nets:number", "is a int"),
        ("my_nets:two", "the number of classes alone"),
        ("builtins:str", "must return a torch.nn.Module"),
        ("my_nets:build", "checkpointing=false"),
    ],
)
def test_code_that_builds_no_model_is_named(name, message, nets):
    with pytest.raises(unitax.UnitaxError, match=message):
        build_model(ModelConfig(name=name), 3, True, checkpointing=True, code=name)


def planned(scenes, recipe=None, **settings):
    settings["taxonomy"] = scenes / "taxonomy.yaml"
    return plan_training(scenes / "east.yaml", None, recipe, None, None, False, None, SILENT, settings).config


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "a:b", "backbone": "resnet18"},
        {"model": "a:b", "weights": "none"},
        {"model": "hf:a/b", "backbone": "resnet18"},
        {"model": "smp:Unet", "model.width": 8},
        {"model": "smp:Unet", "model.settings.depth": 3},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, scenes):
    with pytest.raises(unitax.UnitaxError, match="takes no"):
        planned(scenes, **settings)


def test_a_recipes_model_settings_go_with_its_model(scenes, tmp_path):
    assert planned(scenes, "demo", model="hf:a/b").model == ModelConfig(name="hf:a/b", backbone="")
    assert planned(scenes, "demo", model="smp:FPN").model == ModelConfig(
        name="smp:FPN", backbone="resnet10t", weights="none"
    )
    (tmp_path / "mine.yaml").write_text("extends: demo\nmodel: {name: 'smp:FPN', width: 8}")
    with pytest.raises(unitax.UnitaxError, match="takes no 'width'"):
        planned(scenes, tmp_path / "mine.yaml")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_default_recipe_suits_the_model(device, scenes):
    end = "-gpu" if device == "cuda" else ""
    for recipe, settings in [
        ("outside", {"model": "smp:Unet"}),
        ("outside", {"model": "a:b"}),
        ("fast", {"backbone": "resnet18"}),
        ("default", {"backbone": "vit_base_patch14_dinov2"}),
    ]:
        assert planned(scenes, device=device, **settings) == planned(scenes, recipe + end, device=device, **settings)


@pytest.mark.parametrize(("name", "remedy"), [("smp:Unet", "segmentation-models-pytorch"), ("hf:a/b", "transformers")])
def test_a_missing_extra_is_named(name, remedy, scenes, monkeypatch):
    monkeypatch.setattr("unitax.models.names.find_spec", lambda _: None)
    with pytest.raises(unitax.UnitaxError, match=f"pip install {remedy}"):
        planned(scenes, model=name)
    with pytest.raises(unitax.UnitaxError, match=f"pip install {remedy}"):
        build_model(ModelConfig(name=name), 3, pretrained=False)


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["hf-hub:owner/name", "tu-hf-hub:owner/name", "tu-local-dir:.", "resnet18.a:b"])
def test_a_stored_backbone_cannot_name_a_download(backbone, no_network):
    with pytest.raises(unitax.UnitaxError, match="Neither timm nor smp"):
        build_model(ModelConfig(name="smp:Unet", backbone=backbone), 3, pretrained=False)


@pytest.mark.slow
def test_stored_settings_cannot_make_transformers_load_anything(nets, tmp_path, no_network):
    built = build_model(ModelConfig(name=small.checkpoint(tmp_path / "c", "upernet")), 3, pretrained=True)
    stored = built.unitax_config.settings
    loading = {
        "auto_map": {"AutoConfig": "my_nets.build", "AutoBackbone": "my_nets.build"},
        "attn_implementation": "owner/kernel",
        "_attn_implementation": "owner/kernel",
        "_attn_implementation_internal": "owner/kernel",
        "experts_implementation": "owner/kernel",
        "per_layer_config": {"0": {"_attn_implementation": "owner/kernel"}},
        "quantization_config": {"quant_method": "mxfp4"},
        "backbone": "owner/name",
        "use_pretrained_backbone": True,
        "_name_or_path": str(tmp_path),
    }

    def rebuilt(**network):
        settings = stored | {"network": stored["network"] | network}
        return build_model(ModelConfig(name="hf:owner/name", settings=settings), 3, pretrained=False).network

    network = rebuilt(**loading, backbone_config=stored["network"]["backbone_config"] | loading)
    assert network.config.to_dict() == built.network.config.to_dict()
    assert "owner" not in repr([vars(network.config), vars(network.config.backbone_config)])
    assert rebuilt(**loading, backbone_config=None).config.backbone_config.model_type == "resnet"
    for odd in (
        {"model_type": "rwkv"},
        {"backbone_config": {"model_type": "timm_backbone", "backbone": "hf-hub:owner/name"}},
        {"backbone_config": "owner/name"},
    ):
        with pytest.raises(unitax.UnitaxError, match="unitax builds no transformers"):
            rebuilt(**odd)
    small.edit_json(
        tmp_path / "c/config.json",
        lambda config: config.update(loading, quantization_config=None, per_layer_config=None),
    )
    again = build_model(built.unitax_config, 3, pretrained=True)  # nor can a checkpoint's own file
    assert again.unitax_config == built.unitax_config and again.needs_fixed_size
    with pytest.raises(unitax.UnitaxError, match="'network' is missing"):
        build_model(ModelConfig(name="hf:owner/name"), 3, pretrained=False)
    assert "my_nets" not in sys.modules
