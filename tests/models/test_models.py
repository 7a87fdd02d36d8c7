import copy

import pytest
import torch
from torch.nn import functional

import unitax
from unitax.models.fcn import Upsampler
from unitax.models.folding import fold_norms
from unitax.models.machine import choose_device


@pytest.mark.slow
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
                functional.avg_pool2d(images[:, :1], 4 << i).expand(-1, c, -1, -1)
                for i, c in enumerate(model.encoder.channels)
            ]

    model = unitax.create_model(name, 1, "test_resnet", pretrained=False).eval()
    model.backbones[0] = Averages()
    dark = torch.zeros(1, 3, 375, 530)
    lit = dark.clone()
    lit[..., 160:192, 288:320] = 1
    response = (model(lit) - model(dark))[0, 0].detach().abs().double()
    centre = [(response.sum(1 - axis) * torch.arange(response.shape[axis])).sum() / response.sum() for axis in (0, 1)]
    assert centre == pytest.approx([175.5, 303.5], abs=0.05)


@pytest.mark.parametrize(
    ("capability", "built", "works"),
    [
        ((7, 0), ["sm_75", "sm_80", "sm_120", "compute_120"], False),
        ((8, 9), ["sm_75", "sm_86"], True),
        ((9, 0), ["sm_75", "sm_86"], False),
        ((12, 0), ["sm_90a", "compute_90"], True),
        ((9, 4), ["gfx942"], True),
    ],
)
def test_a_gpu_without_kernels_is_refused(monkeypatch, capability, built, works):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
    if works:
        assert choose_device("cuda") == torch.device("cuda:0")
    else:
        with pytest.raises(unitax.UnitaxError, match="no kernels for the Tesla"):
            choose_device("cuda")
