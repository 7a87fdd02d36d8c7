"""A model as one ONNX file that takes an image as it is stored, and gives the ids that `predict` gives."""

import importlib.util
import json
import logging
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from unitax.core.errors import UnitaxError
from unitax.core.outputs import claim_file
from unitax.data.pixels import Pixels
from unitax.data.scaling import reduced_size
from unitax.inference.predictor import Predictor
from unitax.models.contract import pad_to_multiple, size_multiple

_LEAST_AGREEMENT = 0.999
_OPSET = 20  # the first with GELU as one node. OpenCV crashes on the five that stand for it before
_TRACED_SIZE = (1061, 1173)  # no map of it is small or even, so the exporter assumes neither
_TEST_SIZES = [(192, 320), (131, 77)]
_FIX_THE_SIZE = " This model may need one image size: pass --size WxH."

Size = tuple[int, int]


@dataclass(frozen=True)
class Export:
    input: str  # its type and shape, for people
    outputs: list[str]
    agreement: float  # between onnxruntime and PyTorch, over the pixels of the test pictures
    bytes_per_pixel: int  # for the logits at full size


class _Padded(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(pad_to_multiple(pixels, size_multiple(self.model), "replicate"))


def export_onnx(
    predictor: Predictor,
    out: Path,
    size: Size | None = None,
    confidence: bool = False,
    ood: bool = False,
    force: bool = False,
) -> Export:
    """Write the file, for any image size or a fixed (height, width). It takes its name once it agrees with PyTorch."""
    if not all(importlib.util.find_spec(name) for name in ("onnx", "onnxscript", "onnxruntime")):
        raise UnitaxError("Export needs the onnx extra. Run: pip install 'unitax[onnx]'")
    if (run := predictor.segmenter.run) and out.resolve() == (run.pack or run.weights).resolve():
        raise UnitaxError(f"{out} holds the model that is being exported. Choose another --out.")
    outputs, pixels = claim_file(out, "export", force), predictor.reader.pixels
    if not size and getattr(predictor.segmenter.model, "needs_fixed_size", False):
        raise UnitaxError("This model can be exported for one image size only. Pass --size WxH.")
    names = ["ids", *["confidence"] * confidence, *["ood"] * ood]
    model = _traced(predictor, size and reduced_size(*size, predictor.working_size))
    described = _surround(model, predictor, size, names)
    with outputs.replacing(out) as temporary:
        temporary.write_bytes(_finished(model, predictor).SerializeToString())
        agreement = _agreement(temporary, predictor, pixels or Pixels(), size)
        if agreement < _LEAST_AGREEMENT:
            raise UnitaxError(
                f"The export agrees with PyTorch on only {agreement:.2%} of pixels, so it was not written."
                + ("" if size else _FIX_THE_SIZE)
            )
    copies = 3 if confidence else 2
    return Export(described, names, agreement, 4 * copies * len(predictor.segmenter.classes))


def _traced(predictor: Predictor, size: Size | None) -> Any:
    """The network alone, from `pixels` to `logits`."""
    example = torch.zeros(2, 3, *(size or _TRACED_SIZE))
    axes = {0: "batch"} if size else {0: "batch", 2: "seen_height", 3: "seen_width"}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            program: Any = torch.onnx.export(
                _Padded(predictor.segmenter.model).eval(),
                (example,),
                input_names=["pixels"],
                output_names=["logits"],
                dynamic_shapes=(axes,),
                opset_version=_OPSET,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            reason = " ".join(str(error.__cause__ or error).split())[:300]
            raise UnitaxError(f"PyTorch cannot export the model: {reason}{'' if size else _FIX_THE_SIZE}") from error
    return program.model_proto


def _surround(model: Any, predictor: Predictor, size: Size | None, names: list[str]) -> str:
    """Put the steps before and after the network into its graph. Returns the input's type and shape."""
    from onnx import TensorProto, helper

    from unitax.inference import graph as steps

    graph, pixels, working_size = steps.Graph(), predictor.reader.pixels, predictor.working_size
    stored = graph.Cast("images", to=TensorProto.FLOAT)  # TensorRT lets nothing else read uint8
    levels = steps.to_levels(graph, stored, pixels)
    if working_size and not (size and reduced_size(*size, working_size) == size):
        levels = steps.to_working_size(graph, levels, working_size)
    graph.Div(levels, 255.0, output="pixels")
    graph.nodes.extend(model.graph.node)

    # The logits also cover the network's padding, which is cut off last.
    full, seen = graph.sides(stored, 1, 2), graph.sides("pixels", 2, 3)
    multiple = size_multiple(predictor.segmenter.model)
    padded = graph.Mul(graph.Div(graph.Add(seen, [multiple - 1]), [multiple]), [multiple])
    results = steps.decode(graph, "logits", graph.scaled(padded, full, seen), predictor.labels, predictor.open)
    for name in names:
        graph.Slice(results[name], [0, 0], full, [1, 2], output=name)

    shape = ["batch", *(size or ("height", "width"))]
    kinds = {"ids": TensorProto.INT32, "confidence": TensorProto.FLOAT, "ood": TensorProto.BOOL}
    kind, bands = np.dtype("float32" if pixels and pixels.low else "uint8"), "bands" if pixels else 3
    images = helper.make_tensor_value_info("images", helper.np_dtype_to_tensor_dtype(kind), [*shape, bands])
    outputs = [helper.make_tensor_value_info(name, kinds[name], shape) for name in names]
    model.graph.CopyFrom(
        helper.make_graph(graph.nodes, "unitax", [images], outputs, [*model.graph.initializer, *graph.constants])
    )
    return f"{kind} [N, {', '.join(map(str, size or 'HW'))}, {bands}]"


def _finished(model: Any, predictor: Predictor) -> Any:
    """With constants folded, the tables and licences added, and the exporter's notes gone, as they hold paths."""
    from onnxscript import ir, optimizer

    whole = optimizer.optimize(ir.from_proto(model))
    graph = whole.graph
    for node in graph.all_nodes():
        for part in (node, *node.outputs):
            part.metadata_props.clear()
    for part in (graph, *graph.inputs, *graph.initializers.values()):
        part.metadata_props.clear()
    labels, pixels = predictor.labels, predictor.reader.pixels
    facts = {
        "classes": labels.to_data(),
        "void": labels.void,
        "pixels": pixels and pixels.model_dump(),
        "working_size": predictor.working_size,
        "training_data": predictor.segmenter.provenance.seen,
    }
    whole.metadata_props.update({"labels": labels.name} | {key: json.dumps(value) for key, value in facts.items()})
    return ir.to_proto(whole)


def _agreement(path: Path, predictor: Predictor, pixels: Pixels, size: Size | None) -> float:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would report to its makers
    import onnxruntime

    sizes = [size] if size else _TEST_SIZES
    if not size and (side := predictor.working_size):
        sizes = [*sizes, (side * 3 // 2 + 1, side * 2)]
    pictures = [_test_picture(sides, pixels) for sides in sizes]
    try:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        found = [session.run(["ids"], {"images": picture[None]})[0].ravel() for picture in pictures]
    except Exception as error:  # onnxruntime's errors share no base class
        reason = " ".join(str(error).split())[:300]
        raise UnitaxError(f"onnxruntime cannot run the export: {reason}{'' if size else _FIX_THE_SIZE}") from error
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a test picture was reduced is no news to the user
        expected = [predictor(picture).mask.ravel() for picture in pictures]
    return float((np.concatenate(found) == np.concatenate(expected)).mean())


def _test_picture(size: Size, pixels: Pixels) -> np.ndarray:
    """Noisy patches, as stored values that fill the range of `pixels`."""
    random, bands = np.random.default_rng(0), max(pixels.bands, default=3)
    patches = np.dstack([cv2.resize(random.integers(0, 216, (6, 9), np.uint8), size[::-1]) for _ in range(bands)])
    picture = patches + random.integers(0, 40, patches.shape, np.uint8)
    if not pixels.low:
        return picture
    return (min(pixels.low) + picture / 255 * (max(pixels.high) - min(pixels.low))).astype(np.float32)
