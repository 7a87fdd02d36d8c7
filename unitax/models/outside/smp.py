"""`smp:NAME`: the architectures of segmentation_models.pytorch. A name and a backbone are all that rebuilds one."""

import re
from typing import Any

import segmentation_models_pytorch as smp
import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from unitax.core.errors import UnitaxError
from unitax.core.names import choose, suggestion
from unitax.models.backbones import load_backbone
from unitax.models.config import ModelConfig
from unitax.models.outside.adapter import Adapter, reason_of

_ARCHITECTURES = {kind.__name__: kind for kind in smp.MODEL_ARCHITECTURES_MAPPING.values()}
_TIMM = "tu-"  # how smp marks a timm backbone
_SMALLEST_FOR_PAN = 128  # it halves its map of stride 16 three more times


class SmpModel(Adapter):
    def __init__(self, network: Any, config: ModelConfig, statistics: dict[str, Any]) -> None:
        mean, deviation = statistics.get("mean", IMAGENET_DEFAULT_MEAN), statistics.get("std", IMAGENET_DEFAULT_STD)
        super().__init__(network, config, mean, deviation)
        head = network.segmentation_head
        if isinstance(network, smp.DPT):
            network.segmentation_head, self.stride = head.head, 2
            self.size_multiple = self.smallest_side = 2 * network.encoder.output_stride
        elif isinstance(head[1], nn.Upsample):  # the loss and the decoding upsample at far less cost
            self.stride, head[1] = int(head[1].scale_factor), nn.Identity()  # type: ignore[arg-type]
        if isinstance(network, smp.PAN):
            self.smallest_side, self.needs_fixed_size = _SMALLEST_FOR_PAN, True

    @property
    def encoder(self) -> nn.Module:
        return self.network.encoder

    def logits(self, pixels: Tensor) -> Tensor:
        return self.network(pixels)


def create_smp(config: ModelConfig, classes: int, weights: bool | str) -> SmpModel:
    """With the backbone's published weights (True), those in a file, or random ones (False)."""
    kind = choose(config.name.removeprefix("smp:"), _ARCHITECTURES, "smp model")
    encoder = _encoder_name(config.backbone)
    options = {"encoder_name": encoder, "classes": classes} | ({"dynamic_img_size": True} if kind is smp.DPT else {})
    try:
        model = SmpModel(kind(encoder_weights=None, **options), config, _timm_statistics(encoder))
        with torch.no_grad():
            model.eval()(torch.zeros(1, 3, 1, 1))
    except Exception as error:  # smp and timm raise whatever their first failing line does
        wanted = "a ViT such as vit_small_patch16_224" if kind is smp.DPT else "a pyramid such as resnet34.a1_in1k"
        raise UnitaxError(
            f"{config.name} does not work with the backbone {config.backbone} ({reason_of(error)}). "
            f"Give --backbone {wanted}."
        ) from error
    return _pretrained(kind, options, config, weights) if weights else model.train()


def _encoder_name(backbone: str) -> str:
    """Only names in the two libraries' own lists pass. timm would take 'hf-hub:...' as an order to download."""
    plain = backbone.removeprefix(_TIMM)
    if re.fullmatch(r"[\w.-]+", plain) and timm.is_model(plain):
        return _TIMM + plain
    if backbone in smp.encoders.get_encoder_names():
        return backbone
    known = [*timm.list_models(), *smp.encoders.get_encoder_names()]
    raise UnitaxError(f"Neither timm nor smp has a backbone '{backbone}'. {suggestion(plain.partition('.')[0], known)}")


def _timm_statistics(encoder: str) -> dict[str, Any]:
    settings = timm.models.get_pretrained_cfg(encoder.removeprefix(_TIMM)) if encoder.startswith(_TIMM) else None
    return settings.to_dict() if settings else {}


def _pretrained(kind: Any, options: dict[str, Any], config: ModelConfig, weights: bool | str) -> SmpModel:
    encoder = options["encoder_name"]
    if encoder.startswith(_TIMM):
        overlay = {"state_dict": load_backbone(encoder.removeprefix(_TIMM), weights).state_dict()}
        network = kind(encoder_weights=True, pretrained_cfg_overlay=overlay, **options)
        return SmpModel(network, config, _timm_statistics(encoder))
    if weights is not True:
        raise UnitaxError(f"--weights FILE needs a timm backbone, as smp keeps the normalisation of {encoder} online.")
    try:
        statistics = smp.encoders.get_preprocessing_params(encoder)
        return SmpModel(kind(encoder_weights="imagenet", **options), config, statistics)
    except Exception as error:  # the hub client has many types
        raise UnitaxError(
            f"Cannot download the weights of {encoder} ({reason_of(error)}). Choose a timm backbone, or start from "
            "random weights with --weights none."
        ) from error
