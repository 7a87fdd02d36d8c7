"""What a run stores about a transformers model, and which of them unitax builds. Reading this needs no torch."""

from typing import Any, Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt

from unitax.core.errors import UnitaxError
from unitax.core.schema import Record, validate
from unitax.models.config import ModelConfig

_MOST_ELONGATED = 8  # a thin strip is not enlarged beyond this many squares


class Architecture(NamedTuple):
    network: str  # the names of two classes in transformers
    processor: str
    predicts_masks: bool = False  # a class for each of its masks, where the others have one for each pixel


# By `model_type`. Stored settings only choose among these, so they cannot make transformers load anything else.
ARCHITECTURES = {
    "beit": Architecture("BeitForSemanticSegmentation", "BeitImageProcessor"),
    "data2vec-vision": Architecture("Data2VecVisionForSemanticSegmentation", "BeitImageProcessor"),
    "dpt": Architecture("DPTForSemanticSegmentation", "DPTImageProcessor"),
    "eomt": Architecture("EomtForUniversalSegmentation", "EomtImageProcessor", True),
    "eomt_dinov3": Architecture("EomtDinov3ForUniversalSegmentation", "EomtImageProcessor", True),
    "mask2former": Architecture("Mask2FormerForUniversalSegmentation", "Mask2FormerImageProcessor", True),
    "mobilenet_v2": Architecture("MobileNetV2ForSemanticSegmentation", "MobileNetV2ImageProcessor"),
    "mobilevit": Architecture("MobileViTForSemanticSegmentation", "MobileViTImageProcessor"),
    "mobilevitv2": Architecture("MobileViTV2ForSemanticSegmentation", "MobileViTImageProcessor"),
    "segformer": Architecture("SegformerForSemanticSegmentation", "SegformerImageProcessor"),
    "upernet": Architecture("UperNetForSemanticSegmentation", "SegformerImageProcessor"),
}
# Not timm_backbone, whose settings can name a download.
BACKBONES = ("beit", "bit", "convnext", "convnextv2", "dinov2", "focalnet", "resnet", "swin", "swinv2")


class InputSize(Record):
    """How an imported model resizes an image: to `exactly` this height and width, or else by its sides."""

    exactly: tuple[PositiveInt, PositiveInt] | None = None
    shorter: PositiveInt = 512
    longer: PositiveInt | None = None  # a limit
    mode: Literal["bilinear", "bicubic"] = "bilinear"

    def of(self, height: int, width: int) -> tuple[int, int]:
        if self.exactly:
            return self.exactly
        target, side = self.shorter, min(height, width)
        longer = self.longer or _MOST_ELONGATED * self.shorter
        if max(height, width) * target > longer * side:
            target, side = longer, max(height, width)
        return max(1, height * target // side), max(1, width * target // side)


class Settings(Record):
    network: dict[str, Any] = Field(min_length=1)  # its configuration
    transformers: str = ""  # the version that built it
    bgr: bool = False
    unused_classes: NonNegativeInt = 0  # of a model that predicts masks: they come last, and take part in its softmax
    input_size: InputSize | None = None

    @property
    def architecture(self) -> Architecture:
        return architecture_of(self.network)


def architecture_of(network: dict[str, Any]) -> Architecture:
    kind = str(network.get("model_type"))
    if kind not in ARCHITECTURES:
        raise UnitaxError(
            f"unitax builds no transformers model of the type '{kind}', only {', '.join(ARCHITECTURES)}. "
            "Build any other in a function of your own, and give it as --model package.module:function."
        )
    return ARCHITECTURES[kind]


def stored_settings(config: ModelConfig) -> Settings:
    return validate(Settings, config.settings, f"the stored settings of {config.name}")


def require_trainable(settings: Settings, name: str) -> None:
    if settings.architecture.predicts_masks:
        raise UnitaxError(
            f"{name} classifies masks, and the loss needs logits for each pixel, so it cannot be trained here. "
            "'unitax import-model' makes a run of it that predicts and is scored."
        )


def for_fine_tuning(config: ModelConfig) -> ModelConfig:
    """An imported model goes on at the sizes of its crops, and no longer at its checkpoint's input size."""
    require_trainable(stored_settings(config), config.name)
    return config.model_copy(update={"settings": config.settings | {"input_size": None}})
