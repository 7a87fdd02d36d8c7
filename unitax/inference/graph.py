"""What surrounds the network in an ONNX file: the value range, the working size and the decoding.

These are written as ONNX nodes, and not traced from PyTorch, so that they use only what all runtimes have. All sizes
are computed in integers, because a runtime may take floats to half precision.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from unitax.data.labels import Labels
from unitax.data.pixels import Pixels
from unitax.data.scaling import TOLERANCE

FLOAT = TensorProto.FLOAT
_LARGEST_EXPONENT = 60.0  # thousands of such terms still fit a float32


class Graph:
    """`graph.Add(a, 1.0)` appends a node and returns its output's name. Floats become float32, and integers int64."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __getattr__(self, operator: str) -> Callable[..., str]:
        def append(*inputs: Any, output: str = "", **attributes: Any) -> str:
            names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
            output = output or f"unitax_{operator}_{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, names, [output], f"{output}_node", **attributes))
            return output

        return append

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"unitax_constant_{len(self.constants)}"))
        return self.constants[-1].name

    def sides(self, tensor: str, first: int, last: int) -> str:
        return self.Gather(self.Shape(tensor), np.arange(first, last + 1))

    def scaled(self, length: Any, to: Any, of: Any) -> str:
        """length * to / of, rounded."""
        return self.Div(self.Add(self.Mul(self.Mul(length, to), [2]), of), self.Mul(of, [2]))


def to_levels(graph: Graph, stored: str, pixels: Pixels | None) -> str:
    """Float values [N, H, W, bands] as levels from 0 to 255, [N, 3, H, W], just as `Pixels.apply` gives them."""
    levels = graph.Transpose(stored, perm=[0, 3, 1, 2])
    if not pixels:
        return levels
    if pixels.bands:
        levels = graph.Gather(levels, pixels.indices(max(pixels.bands)), axis=1)
    else:  # one band three times, or three in their order
        levels = graph.Gather(levels, graph.Min([0, 1, 2], graph.Sub(graph.sides(stored, 3, 3), [1])), axis=1)
    if not pixels.low:
        return levels
    levels = graph.Mul(graph.Sub(levels, pixels.offset[:, None, None]), pixels.gain[:, None, None])
    positive = graph.Where(graph.Greater(levels, 0.0), levels, 0.0)  # unlike Clip, this also replaces NaN
    return graph.Floor(graph.Add(graph.Min(positive, 255.0), 0.5))


def to_working_size(graph: Graph, levels: str, working_size: int) -> str:
    """As `unitax.data.scaling.reduce`."""
    height, width = graph.sides(levels, 2, 2), graph.sides(levels, 3, 3)
    short = graph.Min(height, width)
    is_large = graph.Greater(short, [int(TOLERANCE * working_size)])
    target = graph.Where(is_large, [working_size], short)
    for length in (height, width):
        levels = _averaged_rows(graph, levels, length, graph.scaled(length, target, short))
        levels = graph.Transpose(levels, perm=[0, 1, 3, 2])  # whole rows are much quicker to gather than columns
    # OpenCV rounds a half to the even number, except that it rounds up where it averages 2x2 pixels.
    is_halved = graph.Equal(graph.Mul(target, [2]), short)
    return graph.Round(graph.Add(levels, graph.Where(is_halved, [1e-3], [0.0])))


def _averaged_rows(graph: Graph, levels: str, old: str, new: str) -> str:
    """Each new row is the mean of the area that it covers. ONNX's own Resize has no such filter.

    In units in which an old row is `new` high, a new row is `old` high.
    """
    taps = graph.Div(graph.Add(old, graph.Sub(new, [1])), new)
    taps = graph.Add(taps, graph.Min(graph.Sub(graph.Mul(taps, new), old), [1]))  # one more unless the ratio is whole
    starts = graph.Mul(graph.Range(0, graph.Squeeze(new, [0]), 1), old)
    rows = graph.Add(graph.Div(starts, new), graph.Unsqueeze(graph.Range(0, graph.Squeeze(taps, [0]), 1), [1]))
    tops = graph.Mul(rows, new)
    overlap = graph.Sub(graph.Min(graph.Add(tops, new), graph.Add(starts, old)), graph.Max(tops, starts))
    weights = graph.Div(graph.Cast(graph.Max(overlap, [0]), to=FLOAT), graph.Cast(old, to=FLOAT))
    gathered = graph.Gather(levels, graph.Min(rows, graph.Sub(old, [1])), axis=2)  # [N, 3, taps, new, W]
    return graph.ReduceSum(graph.Mul(gathered, graph.Unsqueeze(weights, [2])), [2], keepdims=0)


def decode(graph: Graph, logits: str, size: str, labels: Labels, open: bool) -> dict[str, str]:
    """As `unitax.decode`, but on logits that are upsampled to `size` [2]. Gives ids, confidence and ood, [N, H, W].

    A row's *level* is the log of its mass. A row of one class needs no exponential, since its level is its logit.
    """

    def upsampled(classes: np.ndarray) -> str:
        chosen = graph.Gather(logits, classes, axis=1)
        sizes = graph.Concat(graph.sides(logits, 0, 0), [len(classes)], size, axis=0)
        return graph.Resize(chosen, "", "", sizes, mode="linear", coordinate_transformation_mode="half_pixel")

    def level(values: str) -> str:
        top = graph.ReduceMax(values, [1])
        return graph.Add(graph.Log(graph.ReduceSum(graph.Exp(graph.Sub(values, top)), [1])), top)

    membership, counts = labels.membership, labels.membership.sum(1)
    single, joined = np.flatnonzero(counts == 1), np.flatnonzero(counts > 1)
    parts = [upsampled(membership[single].argmax(1))] if len(single) else []
    parts += [level(upsampled(np.flatnonzero(membership[row]))) for row in joined]
    levels = graph.Concat(*parts, axis=1) if len(parts) > 1 else parts[0]
    best = graph.ReduceMax(levels, [1])
    table = labels.id_table(open).astype(np.int32)
    ids = graph.Gather(table[[*single, *joined]], graph.ArgMax(levels, axis=1, keepdims=0))

    foreign = np.flatnonzero(~membership.any(0))
    ood = graph.Squeeze(graph.Greater(level(upsampled(foreign)) if len(foreign) else best, best), [1])
    relative = graph.Sub(upsampled(np.arange(membership.shape[1])), best)
    total = graph.ReduceSum(graph.Exp(graph.Min(relative, _LARGEST_EXPONENT)), [1], keepdims=0)
    return {
        "ids": graph.Where(ood, table[-1], ids) if open else ids,
        "confidence": graph.Min(graph.Div(1.0, total), 1.0),
        "ood": ood,
    }
