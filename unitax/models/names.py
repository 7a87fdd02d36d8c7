"""The forms of a model's name."""

_LIBRARIES = ("smp:", "hf:")


def needs_code(name: str) -> bool:
    """Whether this is 'package.module:function', a model of the user's own."""
    return ":" in name and not name.startswith(_LIBRARIES)


def name_of(code: object) -> str:
    """'package.module:name' for a function, a class, or an instance of one."""
    if isinstance(code, str):
        return code
    named = code if hasattr(code, "__qualname__") else type(code)
    return f"{named.__module__}:{named.__qualname__}"
