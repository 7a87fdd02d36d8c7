import pytest
import torch
from torch.nn import functional

import unitax
from unitax.models.build import build_model
from unitax.models.config import ModelConfig
from unitax.models.vit import VitEncoder
from unitax.training.recipes import configure, read_recipe


def encoder(name="test_vit", levels=1, frozen_blocks=0, layer_decay=1, attention_window=32):
    return VitEncoder(name, False, levels, frozen_blocks, layer_decay, attention_window).eval()


@torch.no_grad()
def test_each_window_is_what_the_network_makes_of_that_part_of_the_image():
    windowed, images = encoder(attention_window=4), torch.rand(2, 3, 6 * 16, 12 * 16)
    part = windowed[0].forward_features(images[:, :, 48:, 64:128])[:, 1:]
    found = windowed(images)[0][-1][:, :, 3:, 4:8]
    torch.testing.assert_close(found.flatten(2).transpose(1, 2), functional.layer_norm(part, part.shape[2:]))


def test_the_tokens_are_the_same_with_and_without_gradients():
    network, images = encoder(), torch.rand(2, 3, 32, 48)
    with torch.no_grad():
        without = network(images)
    torch.testing.assert_close(without, network(images))


def test_frozen_blocks_are_in_no_group_and_later_ones_learn_faster():
    groups = encoder(frozen_blocks=3, layer_decay=0.5).parameter_groups()
    assert [(group.name, group.scale) for group in groups] == [("block 4", 0.25), ("block 5", 0.5), ("block 6", 1)]
    assert encoder(layer_decay=0.5).parameter_groups()[0].scale == 0.5**6
    assert encoder(frozen_blocks=99).parameter_groups() == []


def test_no_gradient_goes_through_frozen_blocks():
    maps = encoder(frozen_blocks=3)(torch.rand(1, 3, 32, 32))[0]
    assert [m.requires_grad for m in maps] == [False, False, True, True]


def test_the_default_recipe_trains_no_weight_of_its_encoder():
    config = configure(read_recipe("default"), {"model.backbone": "test_vit"})
    model = build_model(config.model, 3, pretrained=False)
    assert not any(parameter.requires_grad for parameter in model.encoder.parameters())


def test_random_weights_are_never_held_back():
    config = ModelConfig(weights="none", frozen_blocks=8, layer_decay=0.5)
    assert (config.frozen_blocks, config.layer_decay) == (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vit_small_patch14_reg4_dinov2", "vit_small_patch16_dinov3"])
def test_dino_works_at_any_size_whatever_its_patch(name):
    model = unitax.create_model("swiftnet_pyramid", 3, name, False, levels=2, width=8, attention_window=4)
    assert model(torch.rand(1, 3, 70, 99)).shape == (1, 3, 18, 25)
