"""What every model of ours must do."""

import pytest
import torch

import unitax
from unitax.models.contract import load_tensors, tensors_of
from unitax.models.registry import MODELS, settings_of

VARIANTS = [(name, "test_resnet", {}) for name in MODELS] + [
    ("swiftnet_pyramid", "test_convnext", {"levels": 2, "width": 8}),
    ("swiftnet_pyramid", "test_efficientnet", {"stride": 8, "width": 8}),
    ("swiftnet_pyramid", "test_resnet", {"levels": 1, "stride": 8, "width": 8}),
    ("swiftnet_pyramid", "test_mambaout", {"levels": 2, "width": 8}),
    ("swiftnet_pyramid", "test_vit", {"levels": 2, "width": 8, "frozen_blocks": 2, "attention_window": 4}),
    ("swiftnet_pyramid", "test_vit3", {"stride": 8, "width": 8}),
]
# Tracing is slow, so only the kinds of network that the bundled recipes use are compiled.
OF_RECIPES = [
    ("fcn16s", "test_resnet", {}),
    ("swiftnet_pyramid", "test_resnet", {"levels": 2, "width": 8}),
    ("swiftnet_pyramid", "test_convnext", {"levels": 2, "width": 8}),
    ("swiftnet_pyramid", "test_vit", {"levels": 2, "width": 8, "frozen_blocks": 2, "attention_window": 4}),
]


@pytest.fixture(params=VARIANTS, ids=str)
def make(request):
    name, backbone, settings = request.param
    torch.manual_seed(0)
    return lambda **more: unitax.create_model(name, 5, backbone, pretrained=False, **settings, **more)


def test_any_size_works_even_alone_in_training(make):
    model = make()
    for size in [(1, 1), (9, 17), (75, 242)]:
        expected = (1, 5, -(-size[0] // model.stride), -(-size[1] // model.stride))
        assert model.train()(torch.rand(1, 3, *size)).shape == expected
        assert model.eval()(torch.rand(1, 3, *size)).shape == expected


def test_the_encoder_gives_the_maps_that_it_declares(make):
    encoder = make().encoder
    features = encoder(torch.rand(2, 3, 128, 256))
    assert len(features) == encoder.levels
    for level, maps in enumerate(features):
        declared = zip(encoder.channels, encoder.strides, strict=True)
        assert [m.shape for m in maps] == [(2, c, (128 >> level) // s, (256 >> level) // s) for c, s in declared]


def test_the_groups_hold_once_each_parameter_that_learns(make):
    model = make()
    model(torch.rand(2, 3, 64, 96)).sum().backward()
    grouped = [parameter for group in model.parameter_groups() for parameter in group.parameters]
    assert sorted(map(id, grouped)) == sorted(id(p) for p in model.parameters() if p.requires_grad)
    assert all(parameter.grad is not None for parameter in grouped)
    pretrained = {p for group in model.parameter_groups() if group.pretrained for p in group.parameters}
    assert pretrained == set(model.encoder.parameters()) & set(grouped)


def test_the_settings_and_tensors_restore_the_model(make):
    model, images = make(), torch.rand(2, 3, 64, 96)
    for parameter in model.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    config = model.unitax_config
    settings = config.model_dump(include=set(settings_of(config.name)))
    other = unitax.create_model(config.name, 5, config.backbone, pretrained=False, **settings)
    load_tensors(other, tensors_of(model))
    with torch.no_grad():
        assert torch.equal(model.eval()(images), other.eval()(images))


def test_per_class_names_every_tensor_that_depends_on_the_classes(make):
    model = make()
    assert sorted(model.per_class()) == sorted(name for name, t in tensors_of(model).items() if t.shape[:1] == (5,))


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


@pytest.mark.slow
@pytest.mark.parametrize("make", OF_RECIPES, ids=str, indirect=True)
def test_the_network_compiles_without_graph_breaks(make):
    torch.compiler.reset()
    model, images = make(), torch.rand(2, 3, 64, 64)
    torch.testing.assert_close(torch.compile(model, fullgraph=True, backend="eager")(images), model(images))
