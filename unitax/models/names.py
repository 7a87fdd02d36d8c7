"""The forms of a model's name. Reading this needs no torch."""

from importlib.util import find_spec

from unitax.core.errors import UnitaxError

# For each prefix, which is also the name of its extra: the module, and the distribution that holds it.
_LIBRARIES = {
    "smp": ("segmentation_models_pytorch", "segmentation-models-pytorch"),
    "hf": ("transformers", "transformers scipy"),
}


def library_of(name: str) -> str | None:
    """'smp' or 'hf' for a model of that library."""
    prefix, colon, _ = name.partition(":")
    return prefix if colon and prefix in _LIBRARIES else None


def needs_code(name: str) -> bool:
    """Whether this is 'package.module:function', a model of the user's own."""
    return ":" in name and not library_of(name)


def is_outside(name: str) -> bool:
    """Whether this is any model but ours."""
    return ":" in name


def require_library(name: str) -> None:
    if (library := library_of(name)) and not find_spec(_LIBRARIES[library][0]):
        raise UnitaxError(f"The model {name} needs the {library} extra. Run: pip install {_LIBRARIES[library][1]}")


def name_of(code: object) -> str:
    """'package.module:name' for a function, a class, or an instance of one."""
    if isinstance(code, str):
        return code
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"
