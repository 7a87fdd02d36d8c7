"""`hf:REPO_OR_FOLDER`: checkpoints of transformers. Only a new training or an import reads one."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from PIL import Image
from torch import Tensor

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json
from unitax.models.config import ModelConfig
from unitax.models.contract import tensors_of
from unitax.models.outside.adapter import reason_of
from unitax.models.outside.hf_network import HfModel, network_config, plain_settings, quiet
from unitax.models.outside.hf_settings import InputSize, Settings, architecture_of, require_trainable


def create_hf(config: ModelConfig, classes: int, pretrained: bool, checkpointing: bool) -> HfModel:
    """From the checkpoint that the name gives, with a new classifier; unless `pretrained`, from the settings alone."""
    if config.weights.lower() not in ("imagenet", "none"):
        raise UnitaxError(f"{config.name} has its own weights. Leave out --weights, or pass --weights none.")
    model = Checkpoint(config.name).for_training(config, classes) if pretrained else HfModel(config, classes)
    if checkpointing:
        layers = [layer for layer in model.modules() if isinstance(layer, transformers.GradientCheckpointingLayer)]
        if not (layers and model.network.supports_gradient_checkpointing):
            raise UnitaxError(f"transformers cannot recompute blocks of {config.name}. Pass --set checkpointing=false.")
        model.network.activation_checkpointing_enable()
    return model


class Checkpoint:
    """A repository on the hub, or a folder that `save_pretrained` wrote. None of its code is ever run."""

    def __init__(self, name: str) -> None:
        self.name, self.source = name, name.removeprefix("hf:")
        folder = Path(self.source).expanduser()
        self.folder = folder if self.source and folder.is_dir() else None
        if not self.folder and (folder.exists() or not self.source[:1].isalnum()):
            raise UnitaxError(f"'{self.source}' is no folder. Give hf:OWNER/NAME, or hf:FOLDER from save_pretrained.")
        self.source = str(self.folder or self.source)
        stored = self._read("config.json")
        if stored is None:
            raise UnitaxError(f"{self.source} has no config.json, so it is no checkpoint of transformers.")
        if stored.get("quantization_config"):
            raise UnitaxError(f"{self.source} is quantised. Give a checkpoint with float weights.")
        self.architecture = architecture_of(stored)
        preprocessing = self._read("preprocessor_config.json")
        self.has_processor = preprocessing is not None
        with self._reading():
            # Through its class, which knows the defaults and the keys of earlier versions.
            config = transformers.CONFIG_MAPPING[stored["model_type"]].from_dict(stored)
            self.network = plain_settings(json.loads(config.to_json_string(use_diff=False)))
            self.class_names = [str(config.id2label[index]) for index in range(config.num_labels)]
            self.processor = getattr(transformers, self.architecture.processor).from_dict(preprocessing or {})

    def for_training(self, config: ModelConfig, classes: int) -> HfModel:
        require_trainable(self._settings(), self.name)
        model = self._model(config, classes, self._settings())
        if config.weights.lower() != "none":
            # The checkpoint may be an encoder alone. Its classifier, if any, means other classes.
            found, classifier = self._tensors(), model.per_class()
            encoder = set(model.encoder.parameters())
            needed = [name for name, parameter in model.named_parameters() if parameter in encoder]
            self._fill(model, {name: found[name] for name in found if name not in classifier}, needed)
        return model.train()

    def for_inference(self, outputs: Sequence[int], shorter_side: int | None = None) -> HfModel:
        """The finished model, with these of the checkpoint's classes in this order."""
        count = len(self.class_names)
        # The softmax of a mask also spans the classes that are left out, and a last one for 'no object'.
        rest = [row for row in range(count + 1) if row not in outputs] if self.architecture.predicts_masks else []
        size = InputSize(shorter=shorter_side) if shorter_side else self._input_size()
        settings = self._settings(unused_classes=len(rest[:-1]), input_size=size)
        model, found = self._model(ModelConfig(name=self.name, backbone=""), len(outputs), settings), self._tensors()
        found |= {name: found[name][[*outputs, *rest]] for name in model.per_class() if name in found}
        self._fill(model, found, [name for name, _ in model.named_parameters()])
        return model.eval()

    def _settings(self, **more: Any) -> Settings:
        bgr = bool(getattr(self.processor, "do_flip_channel_order", False))
        return Settings(network=self.network, transformers=transformers.__version__, bgr=bgr, **more)

    def _model(self, config: ModelConfig, classes: int, settings: Settings) -> HfModel:
        model = HfModel(config.model_copy(update={"settings": settings.model_dump(mode="json")}), classes)
        processor = self.processor
        white = 255 * (processor.rescale_factor if processor.do_rescale else 1)
        mean, deviation = (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
        model.mean.copy_(torch.tensor(mean).view(-1, 1, 1) / white)
        model.deviation.copy_(torch.tensor(deviation).view(-1, 1, 1) / white)
        return model

    def _input_size(self) -> InputSize | None:
        """A centre crop is left out, since every pixel needs a class."""
        if not (self.has_processor and self.processor.do_resize):
            return None
        size = self.processor.size
        mode: Any = "bicubic" if self.processor.resample == Image.Resampling.BICUBIC else "bilinear"
        if size.get("height"):
            return InputSize(exactly=(size["height"], size["width"]), mode=mode)
        if not size.get("shortest_edge"):
            raise UnitaxError(f"The image processor of {self.source} has no size that unitax knows. Pass --size N.")
        return InputSize(shorter=size["shortest_edge"], longer=size.get("longest_edge"), mode=mode)

    def _tensors(self) -> dict[str, Tensor]:
        """Those that the checkpoint holds, by their names in an `HfModel`. transformers renames those of old files."""
        with self._reading(" To train from random weights, pass --weights none."):
            network, report = getattr(transformers, self.architecture.network).from_pretrained(
                self.source,
                config=network_config(self.network, len(self.class_names)),
                dtype=torch.float32,
                weights_only=True,
                use_kernels=False,
                output_loading_info=True,
            )
        held = {name: tensor for name, tensor in network.state_dict().items() if name not in report["missing_keys"]}
        return {f"network.{name}": tensor for name, tensor in held.items()}

    def _fill(self, model: HfModel, found: dict[str, Tensor], needed: Sequence[str]) -> None:
        own = tensors_of(model)
        for name in own.keys() & found.keys():
            own[name].copy_(found[name])
        missing = [name for name in needed if name not in found]
        if missing and _affect_logits(model, [own[name] for name in missing]):
            raise UnitaxError(
                f"{self.source} lacks {len(missing)} tensors of a {self.architecture.network}, such as "
                f"{missing[-1].removeprefix('network.')}. An encoder alone can be trained, but not imported."
            )

    def _read(self, file: str) -> dict[str, Any] | None:
        with self._reading():
            try:
                path = self.folder / file if self.folder else Path(hf_hub_download(self.source, file))
            except RemoteEntryNotFoundError:
                return None
        if not path.exists():
            return None
        if not isinstance(data := read_json(path), dict):
            raise UnitaxError(f"{path} holds no settings. Write it again with save_pretrained.")
        return data

    @contextmanager
    def _reading(self, advice: str = "") -> Iterator[None]:
        try:
            with quiet():
                yield
        except UnitaxError:
            raise
        except Exception as error:  # the hub client, the unpickler and transformers each have their own types
            place = "" if self.folder else " There is no such folder, so it was looked for on the hub."
            raise UnitaxError(f"Cannot read {self.name}: {reason_of(error)}.{place}{advice}") from error


def _affect_logits(model: HfModel, tensors: Sequence[Tensor]) -> bool:
    """Checkpoints may leave out what a network has but never uses, such as the last norm of its backbone."""
    before = [tensor.clone() for tensor in tensors]
    for tensor in tensors:
        tensor.fill_(torch.nan)
    with torch.no_grad():
        logits = model.eval()(torch.zeros(1, 3, 64, 64))
    for tensor, values in zip(tensors, before, strict=True):
        tensor.copy_(values)
    return bool(logits.isnan().any())
