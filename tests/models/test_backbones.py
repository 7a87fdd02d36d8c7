import pytest
import timm
import torch
from safetensors.torch import save_file

import unitax


def pyramid(backbone, weights=False):
    return unitax.create_model("swiftnet_pyramid", 2, backbone, weights, width=8, levels=2)


def stored(folder, tensors):
    save_file(tensors, folder / "w.safetensors")
    return folder / "w.safetensors"


def test_weights_come_from_a_file_for_every_level(tmp_path):
    source = timm.create_model("test_resnet")
    source.bn1.running_mean += 3
    model = pyramid("test_resnet", stored(tmp_path, source.state_dict()))
    assert all(torch.equal(network.bn1.running_mean, source.bn1.running_mean) for network in model.encoder)


@pytest.mark.parametrize("name", ["test_resnet", "test_convnext", "test_efficientnet", "test_vit"])
@pytest.mark.parametrize("classes", [0, 7])
def test_a_file_may_have_any_classifier_or_none(tmp_path, name, classes):
    source = timm.create_model(name, num_classes=classes)
    model = pyramid(name, stored(tmp_path, source.state_dict()))
    assert torch.equal(next(model.encoder.parameters()), next(source.parameters()))


@pytest.mark.parametrize(
    ("name", "tensors", "cause"),
    [
        ("test_resnet", lambda: {"other.weight": torch.zeros(3)}, "it lacks"),
        ("test_vit", lambda: timm.create_model("test_vit", depth=3).state_dict(), "it lacks .* such as blocks.3"),
        ("test_resnet", lambda: timm.create_model("test_resnet", layers=[1, 2, 1, 1]).state_dict(), "no place"),
        ("test_vit", lambda: timm.create_model("test_vit", mlp_ratio=1).state_dict(), "size mismatch"),
    ],
    ids=["unrelated", "shallower", "deeper", "narrower"],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, name, tensors, cause):
    with pytest.raises(unitax.UnitaxError, match=f"does not hold weights for {name}: .*{cause}"):
        pyramid(name, stored(tmp_path, tensors()))


@pytest.mark.slow
def test_swin_works_at_any_size():
    assert pyramid("swin_tiny_patch4_window7_224")(torch.rand(1, 3, 70, 130)).shape == (1, 2, 18, 33)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maxvit_pico_rw_256", "coatnet_pico_rw_224"])
def test_a_backbone_for_one_image_size_is_refused_at_once(name):
    with pytest.raises(unitax.UnitaxError, match="does not work at every image size"):
        pyramid(name)


def test_a_failed_download_names_the_way_out():
    with pytest.raises(unitax.UnitaxError, match=r"Cannot download.*--weights FILE.*--weights none"):
        unitax.create_model("swiftnet_pyramid", 2, "test_resnet.r160_in1k")


def test_unknown_names_get_a_suggestion():
    with pytest.raises(unitax.UnitaxError, match="fcn16s"):
        unitax.create_model("fcn16", 2)
    with pytest.raises(unitax.UnitaxError, match="'resnet18'"):
        unitax.create_model("fcn16s", 2, "resnett18")
