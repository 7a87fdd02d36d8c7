"""A transformers network from stored settings, behind the contract."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.models.config import ModelConfig
from unitax.models.contract import cover
from unitax.models.outside.adapter import Adapter, reason_of, resized
from unitax.models.outside.hf_settings import BACKBONES, Settings, architecture_of, stored_settings

_LEAST_SCORE = 1e-30  # keeps the logarithm finite where no mask covers a pixel
_MASK2FORMER_GRID = 384  # transformers sums its masks at this size always; we go finer for larger inputs
_MOST_SCORES = 1 << 26  # of one image at full size: 256 MB


def plain_settings(network: dict[str, Any]) -> dict[str, Any]:
    """Only the sizes and switches that the architecture itself declares.

    All other keys go. Among them are those that make transformers fetch or run something: `auto_map`,
    `attn_implementation` (a kernel on the hub), `backbone` (a repository) and `quantization_config`.
    """
    kind = transformers.CONFIG_MAPPING[network["model_type"]]
    general = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)}
    own = {field.name.lstrip("_") for field in dataclasses.fields(kind) if field.name not in general} - {"backbone"}
    kept = {key: value for key, value in network.items() if key in own or key == "model_type"}
    if (backbone := kept.get("backbone_config")) is not None:
        if (found := backbone.get("model_type") if isinstance(backbone, dict) else backbone) not in BACKBONES:
            raise UnitaxError(f"unitax builds no transformers backbone '{found}', only {', '.join(BACKBONES)}.")
        kept["backbone_config"] = plain_settings(backbone)
    return kept | ({"use_auxiliary_head": False} if "use_auxiliary_head" in own else {})  # nothing would train it


def network_config(network: dict[str, Any], labels: int) -> Any:
    architecture_of(network)
    return transformers.CONFIG_MAPPING[network["model_type"]].from_dict(
        plain_settings(network) | {"num_labels": labels}
    )


def create_network(settings: Settings, classes: int, name: str) -> Any:
    """With random weights."""
    kind = settings.architecture.network
    try:
        with quiet():
            return getattr(transformers, kind)(network_config(settings.network, classes + settings.unused_classes))
    except UnitaxError:
        raise
    except Exception as error:  # transformers raises whatever its first failing line does
        raise UnitaxError(
            f"transformers {transformers.__version__} cannot build {name}: {reason_of(error)}. Its settings were "
            f"written with version {settings.transformers}."
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Without the bars and tables of transformers. What matters in them becomes an error here."""
    logging = transformers.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


class HfModel(Adapter):
    def __init__(self, config: ModelConfig, classes: int) -> None:
        settings = stored_settings(config)
        super().__init__(create_network(settings, classes, config.name), config, (0, 0, 0), (1, 1, 1))
        self.settings, self.classes = settings, classes
        own = self.network.config
        self.predicts_masks = settings.architecture.predicts_masks
        self.window = _only_size(own)
        self.multiple = _multiple(own)
        # The image is resized here, so padding would move it, and memory does not grow with it.
        self.whole_images = settings.input_size is not None
        self.size_multiple = 1 if self.whole_images or self.window else self.multiple
        self.smallest_side = self.multiple
        self.stride = 1 if self.window or self.predicts_masks or own.model_type == "dpt" else 4
        self.needs_fixed_size |= self.whole_images or self.predicts_masks or bool(self.window)

    @property
    def encoder(self) -> nn.Module:
        backbone = getattr(self.network, "backbone", None)
        return self.network.base_model if backbone is None else backbone

    def per_class(self) -> list[str]:
        with torch.device("meta"):
            larger = create_network(self.settings, self.classes + 1, self.unitax_config.name).state_dict()
        own = self.network.state_dict()
        return [f"network.{name}" for name in own if own[name].shape != larger[name].shape]

    def forward(self, images: Tensor) -> Tensor:
        size = [*images.shape[2:]]
        if self.settings.bgr:
            images = images.flip(1)
        if wanted := self.settings.input_size:
            target = wanted.of(*size)
            if not self.window:
                target = (
                    cover(target[0], self.multiple) * self.multiple,
                    cover(target[1], self.multiple) * self.multiple,
                )
            images = functional.interpolate(images, target, mode=wanted.mode, antialias=True).clamp(0, 1)
        elif not self.window:
            images = self.fitted(images)
        scores = self._in_windows(images, self.window) if self.window else self.run(images)
        # Decoding interpolates logits, where transformers interpolates the masks' scores. It shows at boundaries.
        is_affordable = self.predicts_masks and self.classes * size[0] * size[1] <= _MOST_SCORES
        if is_affordable or (self.whole_images and (scores.shape[2] > size[0] or scores.shape[3] > size[1])):
            scores = resized(scores, size)
        return scores.clamp(min=_LEAST_SCORE).log() if self.predicts_masks else scores

    def logits(self, pixels: Tensor) -> Tensor:
        """Of a model that predicts masks, each class's probability times its mask's, summed over the masks."""
        network = self.network
        if network.config.model_type == "upernet" and not self.whole_images:  # its forward ends by upsampling
            return network.decode_head(network.backbone(pixels).feature_maps)
        output = network(pixel_values=pixels)
        if not self.predicts_masks:
            return output.logits
        classes = output.class_queries_logits.softmax(2)[:, :, : self.classes]
        least = _MASK2FORMER_GRID if network.config.model_type == "mask2former" else 0
        masks = resized(output.masks_queries_logits, [max(side, least) for side in pixels.shape[2:]]).sigmoid()
        return torch.einsum("bqc,bqhw->bchw", classes, masks)

    def _in_windows(self, images: Tensor, side: int) -> Tensor:
        """For a network that takes one size only: the mean over evenly spread windows. A smaller image is padded."""
        height, width = images.shape[2:]
        if height == width == side:
            return self.run(images)
        images = functional.pad(images, (0, max(0, side - width), 0, max(0, side - height)))
        total = images.new_zeros(len(images), self.classes, *images.shape[2:])
        counts = images.new_zeros(images.shape[2:])
        for top, left in product(_starts(height, side), _starts(width, side)):
            place = (..., slice(top, top + side), slice(left, left + side))
            total[place] += resized(self.run(images[place]), (side, side))
            counts[place] += 1
        return (total / counts)[:, :, :height, :width]


def _starts(length: int, side: int) -> list[int]:
    gaps = cover(length, side) - 1
    return [index * (length - side) // gaps for index in range(gaps + 1)] if gaps else [0]


def _only_size(config: Any) -> int | None:
    """The side of the square to which a plain ViT is bound by its position embeddings or by its head."""
    has_own_vit = config.model_type == "dpt" and (config.backbone_config is None or config.is_hybrid)
    if has_own_vit or config.model_type in ("beit", "data2vec-vision", "eomt", "eomt_dinov3"):
        return config.image_size if isinstance(config.image_size, int) else config.image_size[0]
    return None


def _multiple(config: Any) -> int:
    """What the sides must be a multiple of: 32 for a pyramid, and whole pairs of patches for a ViT."""
    backbone = getattr(config, "backbone_config", None)
    if backbone and backbone.model_type in ("beit", "dinov2"):
        return 2 * backbone.patch_size
    return math.prod(config.strides) if config.model_type == "segformer" else 32
