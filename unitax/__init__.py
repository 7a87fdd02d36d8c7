"""Train one semantic segmentation model on many datasets whose labels disagree."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unitax.api import evaluate as evaluate
    from unitax.api import train as train
    from unitax.core.errors import UnitaxError as UnitaxError
    from unitax.data.meanings import compile_taxonomy as compile_taxonomy
    from unitax.data.samples import Samples as Samples
    from unitax.data.space import LabelSpace as LabelSpace
    from unitax.inference.importing import import_model as import_model
    from unitax.inference.prediction import Prediction as Prediction
    from unitax.inference.segmenter import Segmenter as Segmenter
    from unitax.inference.segmenter import load as load
    from unitax.models.registry import create_model as create_model
    from unitax.ops.boundary import boundary_weights as boundary_weights
    from unitax.ops.decoding import decode as decode
    from unitax.ops.loss import nll_plus as nll_plus

__version__ = "0.2.0"

# Imported on first use: torch alone takes seconds, and most commands do without it.
_HOMES = {
    "LabelSpace": "data.space",
    "Prediction": "inference.prediction",
    "Samples": "data.samples",
    "Segmenter": "inference.segmenter",
    "UnitaxError": "core.errors",
    "boundary_weights": "ops.boundary",
    "compile_taxonomy": "data.meanings",
    "create_model": "models.registry",
    "decode": "ops.decoding",
    "evaluate": "api",
    "import_model": "inference.importing",
    "load": "inference.segmenter",
    "nll_plus": "ops.loss",
    "train": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unitax' has no attribute {name!r}")
    return getattr(import_module(f"unitax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
