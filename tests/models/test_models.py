import copy

import pytest
import timm
import torch
from safetensors.torch import save_file
from torch.nn import functional

import unitax
from unitax.models.contract import load_tensors, tensors_of
from unitax.models.fcn import Upsampler
from unitax.models.folding import fold_norms
from unitax.models.registry import MODELS

VARIANTS = [(name, "test_resnet", {}) for name in MODELS] + [
    ("swiftnet_pyramid", "test_convnext", {"levels": 2, "width": 8}),
    ("swiftnet_pyramid", "test_efficientnet", {"stride": 8, "width": 8}),
    ("swiftnet_pyramid", "test_resnet", {"levels": 1, "stride": 8, "width": 8}),
]


@pytest.fixture(params=VARIANTS, ids=str)
def make(request):
    name, backbone, settings = request.param
    torch.manual_seed(0)
    return lambda **more: unitax.create_model(name, 5, backbone, pretrained=False, **settings, **more)


@pytest.mark.parametrize("size", [(1, 1), (9, 17), (350, 525), (375, 1242)])
def test_any_size_works_even_alone_in_training(make, size):
    model = make()
    expected = (1, 5, -(-size[0] // model.stride), -(-size[1] // model.stride))
    assert model.train()(torch.rand(1, 3, *size)).shape == expected
    assert model.eval()(torch.rand(1, 3, *size)).shape == expected


def test_every_parameter_learns_and_the_tensors_restore_the_model(make):
    model, other, images = make(), make(), torch.rand(2, 3, 64, 96)
    model(images).sum().backward()
    assert all(parameter.grad is not None for parameter in model.parameters())
    other.load_tensors(tensors_of(model))
    assert torch.equal(model.eval()(images), other.eval()(images))
    assert all(len(tensors_of(model)[name]) == 5 for name in model.per_class())


def test_checkpointing_changes_neither_gradients_nor_statistics_but_keeps_less(make):
    plain, thrifty, images, kept = make(), make(checkpointing=True), torch.rand(2, 3, 64, 96), []
    load_tensors(thrifty, tensors_of(plain))
    for model in (plain, thrifty):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t, sizes=sizes: sizes.append(t.numel()) or t, lambda t: t):
            logits = model(images)
        logits.square().mean().backward()
        kept.append(sum(sizes))
    assert kept[1] < kept[0]
    torch.testing.assert_close(tensors_of(thrifty), tensors_of(plain), rtol=0, atol=0)
    torch.testing.assert_close([p.grad for p in thrifty.parameters()], [p.grad for p in plain.parameters()])


def test_the_network_compiles_without_graph_breaks(make):
    torch.compiler.reset()
    model, images = make(), torch.rand(2, 3, 64, 64)
    torch.testing.assert_close(torch.compile(model, fullgraph=True, backend="eager")(images), model(images))


def test_folding_norms_keeps_the_result():
    model, images = unitax.create_model("swiftnet_pyramid", 5, "resnet18", pretrained=False), torch.rand(2, 3, 128, 128)
    for parameter in model.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    model(images)
    folded = copy.deepcopy(model.eval())
    fold_norms(folded)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.backbones.modules())
    expected = model(images)
    assert (folded(images) - expected).abs().max() < 1e-4 * expected.abs().max()


def test_swiftnet_has_the_authors_parameters_with_norms_per_level():
    model = unitax.create_model("swiftnet_pyramid", num_classes=19, backbone="resnet18.tv_in1k", pretrained=False)
    assert sum(parameter.numel() for parameter in model.parameters()) == 12_056_275
    first, second, _ = model.backbones
    assert first.conv1.weight is second.conv1.weight and first.layer2[0].downsample[1] is second.layer2[0].downsample[1]
    assert first.bn1.running_mean is not second.bn1.running_mean


@pytest.mark.parametrize("stride", [2, 16])
def test_the_upsampler_is_a_transposed_convolution_that_starts_bilinear(stride):
    layer, maps = Upsampler(3, stride), torch.randn(2, 3, 4, 5)
    torch.testing.assert_close(layer(maps), functional.interpolate(maps, scale_factor=stride, mode="bilinear"))
    layer.weight.data.normal_()
    wide = functional.pad(maps, (1, 1, 1, 1), "replicate")
    expected = functional.conv_transpose2d(
        wide, layer.weight[:, None], stride=stride, padding=3 * stride // 2, groups=3
    )
    torch.testing.assert_close(layer(maps), expected)


@pytest.mark.parametrize("name", ["fcn32s", "fcn16s"])
def test_fcn_output_aligns_with_its_input(name):
    """With features that are plain averages of the image, the response to a square is centred on it."""

    class Averages(torch.nn.Module):
        def forward(self, images):
            return [
                functional.avg_pool2d(images[:, :1], 4 << i).expand(-1, c, -1, -1) for i, c in enumerate(model.channels)
            ]

    model = unitax.create_model(name, 1, "test_resnet", pretrained=False).eval()
    model.backbones[0] = Averages()
    dark = torch.zeros(1, 3, 375, 530)
    lit = dark.clone()
    lit[..., 160:192, 288:320] = 1
    response = (model(lit) - model(dark))[0, 0].detach().abs().double()
    centre = [(response.sum(1 - axis) * torch.arange(response.shape[axis])).sum() / response.sum() for axis in (0, 1)]
    assert centre == pytest.approx([175.5, 303.5], abs=0.05)


def test_weights_come_from_a_file_for_every_level(tmp_path):
    source = timm.create_model("test_resnet")
    source.bn1.running_mean += 3
    save_file(source.state_dict(), tmp_path / "w.safetensors")
    model = unitax.create_model("swiftnet_pyramid", 2, "test_resnet", pretrained=tmp_path / "w.safetensors")
    assert all(torch.equal(backbone.bn1.running_mean, source.bn1.running_mean) for backbone in model.backbones)
    with pytest.raises(unitax.UnitaxError, match="does not hold weights for resnet18"):
        unitax.create_model("fcn32s", 2, "resnet18", pretrained=tmp_path / "w.safetensors")


def test_a_failed_download_names_the_way_out():
    with pytest.raises(unitax.UnitaxError, match=r"Cannot download.*--weights FILE.*--weights none"):
        unitax.create_model("swiftnet_pyramid", 2, "test_resnet.r160_in1k")


def test_unknown_names_get_a_suggestion():
    with pytest.raises(unitax.UnitaxError, match="fcn16s"):
        unitax.create_model("fcn16", 2)
    with pytest.raises(unitax.UnitaxError, match="'resnet18'"):
        unitax.create_model("fcn16s", 2, "resnett18")
