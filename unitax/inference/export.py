"""A model as one ONNX file, with normalisation and decoding inside."""

import importlib.util
import json
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unitax.core.errors import UnitaxError
from unitax.core.files import replacing
from unitax.inference.predictor import Predictor
from unitax.inference.tiling import to_input
from unitax.models.contract import crop_to

_LEAST_AGREEMENT = 0.999


@dataclass(frozen=True)
class Export:
    outputs: list[str]
    agreement: float  # between onnxruntime and PyTorch, over the pixels of the test pictures
    bytes_per_pixel: int  # for the full-size logits and probabilities


class _Whole(nn.Module):
    """uint8 RGB [N, H, W, 3] to ids [N, H, W]. The same decoding as `decode`, but plainly and at full size."""

    def __init__(self, predictor: Predictor, outputs: list[str]) -> None:
        super().__init__()
        self.model, self.outputs, self.open = predictor.segmenter.model, outputs, predictor.open
        membership = torch.as_tensor(predictor.labels.membership)
        held = membership.any(0)
        self.scored, self.foreign = held.nonzero()[:, 0], (~held).nonzero()[:, 0]
        self.table = membership[:, held].float()[:, :, None, None]
        self.ids = torch.as_tensor(predictor.labels.id_table(self.open).astype(np.int32))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        stride = self.model.stride
        logits = self.model(to_input(images, stride))

        def at_full_size(classes: Tensor) -> Tensor:
            chosen = functional.interpolate(
                logits.index_select(1, classes), scale_factor=float(stride), mode="bilinear"
            )
            return crop_to(chosen, images.shape[1:3], 1)

        scored = at_full_size(self.scored)
        top = scored.amax(1, keepdim=True)  # so that the scored classes cannot all underflow
        mass = functional.conv2d((scored - top).exp(), self.table)
        best, rows = mass.amax(1), mass.argmax(1)
        foreign = (at_full_size(self.foreign) - top).clamp(max=60).exp().sum(1) if len(self.foreign) else best * 0
        ood = foreign > best
        if self.open:
            rows = torch.where(ood, len(self.ids) - 1, rows)
        results = {"ids": self.ids[rows], "confidence": best / (mass.sum(1) + foreign), "ood": ood}
        return tuple(results[name] for name in self.outputs)


def export_onnx(
    predictor: Predictor, out: Path, size: tuple[int, int] | None = None, confidence: bool = False, ood: bool = False
) -> Export:
    """Write the file, for any image size or a fixed (height, width). It takes its name once it agrees with PyTorch."""
    if not all(importlib.util.find_spec(name) for name in ("onnx", "onnxscript", "onnxruntime")):
        raise UnitaxError("Export needs the onnx extra. Run: pip install onnx onnxscript onnxruntime")
    outputs = ["ids", *["confidence"] * confidence, *["ood"] * ood]
    axes = {0: "batch"} if size else {0: "batch", 1: "height", 2: "width"}
    example = torch.zeros(2, *(size or (1061, 1173)), 3, dtype=torch.uint8)  # no map of it is small or even
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program: Any = torch.onnx.export(
            _Whole(predictor, outputs).eval(),
            (example,),
            input_names=["images"],
            output_names=outputs,
            dynamic_shapes=(axes,),
            verbose=False,
        )
    _describe(program.model, predictor)
    with replacing(out) as temporary:
        temporary.write_bytes(program.model_proto.SerializeToString())
        agreement = _agreement(temporary, predictor, [size] if size else [(192, 320), (131, 77)])
        if agreement < _LEAST_AGREEMENT:
            raise UnitaxError(
                f"The export agrees with PyTorch on only {agreement:.2%} of pixels, so it was not written."
            )
    classes, rows = len(predictor.segmenter.classes), len(predictor.labels.names)
    return Export(outputs, agreement, 4 * (3 * classes + rows))


def _describe(model: Any, predictor: Predictor) -> None:
    """Add the tables and licences. The exporter's own notes go, as they hold this machine's paths."""
    graph = model.graph
    for node in graph.all_nodes():
        for part in (node, *node.outputs):
            part.metadata_props.clear()
    for part in (graph, *graph.inputs, *graph.initializers.values()):
        part.metadata_props.clear()
    for value in graph.outputs:
        for axis in range(3):
            value.shape[axis] = graph.inputs[0].shape[axis]
    labels = predictor.labels
    facts = {"classes": labels.to_data(), "void": labels.void, "training_data": predictor.segmenter.provenance.seen}
    model.metadata_props.update({"labels": labels.name} | {key: json.dumps(value) for key, value in facts.items()})


def _agreement(path: Path, predictor: Predictor, sizes: list[tuple[int, int]]) -> float:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    random, same = np.random.default_rng(0), []
    for height, width in sizes:
        patches = cv2.resize(random.integers(0, 216, (6, 9, 3), np.uint8), (width, height))
        image = patches + random.integers(0, 40, patches.shape, np.uint8)
        ids = session.run(["ids"], {"images": image[None]})[0][0]
        same.append((ids == predictor.array(image).mask).ravel())
    return float(np.concatenate(same).mean())
